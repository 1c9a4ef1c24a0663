package classify

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/privacy/normalise"
)

var scanner = sync.OnceValue(func() *detect.Scanner {
	s, _ := detect.New(detect.Config{}) // only patterns can be at fault
	return s
})

func find(text string) []detect.Span { return scanner().Find(nil, text, detect.Personal, nil, 0) }

const (
	longestScanned  = 2000   // bytes of one value
	oldDates        = "1990" // few records go back so far, but most people do
	shortestTelling = 7      // digits of a number that could be a phone's or a card's
	proseWords      = 8
)

// evidence counts what the distinct values of a field look like.
type evidence struct {
	values, numbers, dates int
	old                    int // dates
	prose, telling         int // long texts; those with a word such as "diabetes"
	routine                int // those like "active", and codes of one character
	traits                 int // those with a word such as "married"
	names, maybeNames      int // with a listed name; of several words that could all be one
	mentions               int // like "signed by Lee"
	notes, contacts        int // like "ring 087 555 0142" or "signed by Ann Kelly"; with a name and how to reach it
	switches, digits       int // like 1 or "Y"; numbers of one digit
	countries, companies   int
	holding, being         map[detect.Kind]int
}

func examine(values []record.Value) evidence {
	e := evidence{holding: map[detect.Kind]int{}, being: map[detect.Kind]int{}}
	seen := map[string]bool{"": true}
	for _, v := range values {
		text := strings.TrimSpace(v.Reveal())
		if !seen[text] {
			seen[text] = true
			e.add(strings.ToValidUTF8(text[:min(len(text), longestScanned)], ""), v.Kind())
		}
	}
	return e
}

func (e *evidence) add(text string, kind record.Kind) {
	e.values++
	e.addShort(text)
	if kind == record.Number && (len(text) < shortestTelling || strings.Contains(text, ".")) {
		e.numbers, e.routine = e.numbers+1, e.routine+1
		return
	}
	// With a layout, 01/02/2024 counts too, whichever day it means.
	if day, ok := normalise.Date(text, normalise.Form{Layout: dayFirst}); ok && kind == record.String && len(text) < 36 && !record.IsNumber(text) {
		if e.dates++; day < oldDates {
			e.old++
		}
		return
	}
	if kind != record.String || record.IsNumber(text) && text[0] != '+' {
		e.numbers++
	}
	words := strings.Fields(text)
	if len(words) > proseWords {
		e.prose++
	} else if p := listed(text); p.has(special | specialValue) {
		e.telling++
	} else if p.has(trait) {
		e.traits++
	} else if kind != record.String || len(text) != 2 && p.only(statusValue) { // ON and OK may be places
		e.routine++
	}
	isCountry := CountryOf(text) != ""
	if isCountry {
		e.countries++
	}
	if !isCountry || len(text) == 3 && text != strings.ToUpper(text) { // Jordan and Chad count as countries, but Ben as a name
		e.addFound(text, words)
	}
}

var switchValues = strings.Fields("0 1 y n t f yes no true false")

func (e *evidence) addShort(text string) {
	if slices.Contains(switchValues, strings.ToLower(text)) {
		e.switches++
	}
	if len(text) == 1 && record.IsNumber(text) {
		e.digits++
	}
}

// companyWords are found in companies' names, and hardly in people's.
var companyWords = strings.Fields("ltd limited inc llc llp plc corp gmbh ag sarl bv co group holdings bank mutual assurance insurance health healthcare")

func isCompanyWord(w word) bool { return slices.Contains(companyWords, w.text) }

// addFound counts what the detector finds in a value.
func (e *evidence) addFound(text string, words []string) {
	var kinds []detect.Kind
	named := false
	for _, span := range find(text) {
		if !slices.Contains(kinds, span.Kind) {
			kinds = append(kinds, span.Kind)
			e.holding[span.Kind]++
		}
		if 2*(span.End-span.Start) > len(text) {
			e.being[span.Kind]++
		}
		if parts := strings.Fields(text[span.Start:span.End]); span.Kind == detect.KindPerson {
			named = named || (len(parts) > 1 || len(words) == 1) && slices.ContainsFunc(parts, detect.HasListedName)
			if len(parts) > 1 && len(parts) == len(words) && (named || !listed(text).has(nouns)) { // but not "Sales Agent"
				e.maybeNames++
			}
		}
	}
	if len(words) <= proseWords && slices.ContainsFunc(listed(text), isCompanyWord) {
		e.companies++
	}
	e.addPeople(words, kinds, named)
}

// addPeople counts how a value speaks of people, given the kinds of personal data in it and whether it has a listed name.
func (e *evidence) addPeople(words []string, kinds []detect.Kind, named bool) {
	mentioned := mentionsSomeone(words)
	if named || len(words) <= 3 && isTitledName(words) {
		e.names++
	} else if mentioned {
		e.mentions++
	}
	phoned := slices.Contains(kinds, detect.KindPhone) && slices.ContainsFunc(words, isWord)
	if phoned || named && mentioned {
		e.notes++
	}
	if named && (phoned || slices.Contains(kinds, detect.KindAddress)) {
		e.contacts++
	}
}

func isWord(text string) bool {
	return len(text) > 1 && !strings.ContainsFunc(text, unicode.IsDigit) && unicode.IsLetter(rune(text[0]))
}

// agents are followed by who did something; recipients as often by a place.
var (
	agents     = strings.Fields("by von durch par por door")
	recipients = strings.Fields("to for with from an bei pour avec para con aan voor")
)

// mentionsSomeone finds a lone name after a word such as "by", where one value
// is too little for the detector, but a column of them is not.
func mentionsSomeone(words []string) bool {
	for i := 1; i < len(words); i++ {
		cue, next := words[i-1], strings.TrimFunc(words[i], unicode.IsPunct)
		first, _ := utf8.DecodeRuneInString(next)
		switch {
		case !slices.Contains(agents, cue) && !slices.Contains(recipients, cue), !unicode.IsUpper(first), lookUp(normalise.Fold(next)).sense != 0:
		case detect.HasListedName(next), i+1 < len(words) && normalise.Title(normalise.Fold(next)), slices.Contains(agents, cue) && next != strings.ToUpper(next):
			return true
		}
	}
	return false
}

func listed(text string) (p phrase) {
	for _, part := range Split(text) {
		folded := normalise.Fold(part)
		p = append(p, word{folded, vocabulary()[folded]})
	}
	return p
}

// isTitledName recognises "SMITH, J" and others that are no sentence's idea of a name.
func isTitledName(words []string) bool {
	return len(words) > 1 && (strings.HasSuffix(words[0], ",") && detect.HasListedName(words[0]) ||
		normalise.Title(normalise.Fold(strings.TrimSuffix(words[0], "."))) && detect.HasListedName(words[len(words)-1]))
}

// share reports whether n is at least this percentage of the values.
func (e evidence) share(n, percent int) bool { return n > 0 && 100*n >= percent*e.values }

var senseOfKind = []struct {
	kind  detect.Kind
	sense sense
	what  string
}{
	{detect.KindSecret, credential, "secrets"},
	{detect.KindEmail, email, "e-mail addresses"},
	{detect.KindIBAN, bank, "bank accounts"},
	{detect.KindCard, card, "card numbers"},
	{detect.KindNationalID, government, "national identifiers"},
	{detect.KindIP, ip, "IP addresses"},
	{detect.KindPhone, phone, "phone numbers"},
	{detect.KindAddress, street, "street addresses"},
}

// sense returns what most of the values are, whatever their column is called.
func (e evidence) sense() sense {
	for _, k := range senseOfKind {
		if e.share(e.being[k.kind], 60) && e.prose == 0 && (k.sense != phone || e.numbers < e.values) {
			return k.sense
		}
	}
	return 0
}

func (e evidence) people() bool {
	return e.share(e.names, 35) && (e.names > 1 || e.maybeNames > 0 && e.values < 3) || e.values > 2 && e.share(e.maybeNames, 75)
}

// ofCompanies reports whether names that could be either people's or companies' are the latter.
func (e evidence) ofCompanies() bool {
	return e.companies > e.names || e.values > 2 && !e.share(e.names, 20) && !e.people()
}

// personal names the personal data among the values, or is "". Titles and codes
// now and then look like a name, a phone or a street, so those need a share.
func (e evidence) personal() string {
	for _, k := range senseOfKind {
		percent := 0
		switch {
		case e.numbers == e.values && k.sense != card:
			continue
		case k.sense == email || k.sense == bank:
		case k.sense == card && e.numbers == e.values:
			percent = 60
		default:
			percent = 25
		}
		if e.share(e.holding[k.kind], percent) {
			return k.what
		}
	}
	switch {
	case e.people() || e.share(e.mentions, 25):
		return "people's names"
	case e.contacts > 0 || e.share(e.notes, 2):
		return "notes that name people or give their numbers"
	}
	return ""
}

var dataInName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`@.*\.|\d{5}|\d[-/. ]\d+[-/. ]\d|[[:xdigit:]]{16}|\pC`)
})

// Printable reports whether a document's key is plainly a field's name. Keys
// can be data too, as in {"ann@example.com": …}.
func Printable(key string) bool {
	if len(key) > 80 || record.IsUUID(key) || dataInName().MatchString(key) || !strings.ContainsFunc(key, unicode.IsLetter) {
		return false
	}
	p := read(key)
	if !slices.ContainsFunc(p, func(w word) bool { return w.sense == 0 }) {
		return true
	}
	e := examine([]record.Value{record.StringValue(key)})
	atMostAName := len(e.holding) == e.holding[detect.KindPerson]
	// The tagger can take any unknown word for a name, and most columns are named by one word in small letters.
	clean := len(e.holding) == 0 || atMostAName && key == strings.ToLower(key) && !strings.Contains(key, " ")
	return clean && !slices.ContainsFunc(p, func(w word) bool { return w.sense == 0 && detect.HasListedName(w.text) }) ||
		p.has(anySense) && e.names == 0 && atMostAName
}

var period = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^20\d\d(-\d\d)?$`) })

// Headings reports whether a file's first row names its columns, and is not
// itself somebody's record.
func Headings(names []string) bool {
	data, known := 0, 0
	for _, name := range names {
		switch e := examine([]record.Value{record.StringValue(name)}); {
		case e.sense() != 0 && !read(name).only(anySense), e.names > 0 && e.maybeNames > 0 && !read(name).has(anySense):
			return false
		case period().MatchString(name):
		case !Printable(name):
			data++
		case read(name).has(^neutral):
			known++
		}
	}
	return data == 0 || known > data || known > 2
}
