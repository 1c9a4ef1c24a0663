package detect

import (
	"slices"
	"strings"
	"unicode/utf8"

	"scrim/pipeline/normalise"
	"scrim/pipeline/record"
)

// A Value is a protected value of one of a call's records.
type Value struct {
	Text  string
	Form  normalise.Form
	Owner int  // the record that holds it
	Tag   int  // the caller's handle; values that are replaced alike should share one
	Key   bool // it is a subject's id, which matches only when distinctive
}

// Known holds the protected values of one call. The zero value is ready. Find
// indexes it when a text first needs that, so it is not safe for concurrent use.
type Known struct {
	values  []Value
	indexes [2]*index // by level
}

// Add remembers a value.
func (k *Known) Add(v Value) {
	if v.Text != "" && len(v.Text) <= MaxText {
		k.values = append(k.values, v)
	}
}

// An index holds the ways in which known values may be written.
type index struct {
	values   []Value // those indexed so far
	spelled  table   // folded letters and digits, whatever stands between them
	literals table   // exact text, ASCII case aside
	parts    table   // single words of names
	facts    table   // dates, and the ends of phone numbers
	names    map[int32][]string

	firstNamed   int  // the first owner that has a name
	severalNamed bool // and whether there is another
}

// A use says what kind of spelling an entry is.
type use uint8

const (
	useWhole    use = iota
	useKey          // of a subject
	useAmount       // digits that must be grouped as an amount is
	useFullName     // two or more whole words of a name
	useInitials     // a name with only one whole word
	useSurname      // one of several words
)

// Thresholds, in folded bytes.
const (
	minLiteral   = 8  // the guarantee of Find
	minOwnWord   = 3  // letters
	minOwnNumber = 4  // digits
	minStranger  = 6  // a key, or another record's number
	minGluedName = 10 // a full name that is written as one word
	phoneTail    = 7  // the digits that all forms of a phone number share
)

func (k *Known) indexFor(level Level) *index {
	x := k.indexes[level]
	if x == nil {
		x = &index{names: map[int32][]string{}}
		x.spelled.entries = make([]entry, 0, 2*len(k.values))
		if level == Personal {
			x.literals.entries = make([]entry, 0, len(k.values))
		}
		k.indexes[level] = x
	}
	for i := len(x.values); i < len(k.values); i++ {
		v := k.values[i]
		e := entry{owner: v.Owner, value: int32(i), tag: v.Tag}
		switch {
		case level == Personal:
			x.add(v, e)
		case v.Form.Namespace == normalise.PersonName:
			x.addFullName(nameWords(v), e)
		case v.Form.Namespace == normalise.Email && strings.Contains(v.Text, "@"):
			x.spell(squash(v.Text), e)
		}
	}
	x.values = k.values
	return x
}

func (x *index) spell(letters string, e entry) {
	if len(letters) >= minOwnWord {
		x.spelled.add(letters, e)
	}
}

func (x *index) add(v Value, e entry) {
	if v.Key {
		e.use = useKey
	} else if len(v.Text) >= minLiteral {
		lowered := []byte(v.Text)
		for i, b := range lowered {
			lowered[i] = toLower(b)
		}
		x.literals.add(string(lowered), e)
	}
	switch namespace := v.Form.Namespace; {
	case namespace.Person():
		x.addName(v, e)
		return
	case namespace == normalise.Phone:
		x.addPhone(v, e)
	case namespace == normalise.Address:
		x.addAddress(v, e)
	case namespace == normalise.OrganisationName:
		x.addOrganisation(v, e)
	case namespace == normalise.Email:
	case x.addDate(v, e):
	case !v.Key && record.IsNumber(v.Text) && (v.Form.Number || !strings.ContainsAny(v.Text, "eE")):
		x.addAmount(v.Text, e)
		return
	}
	x.spell(squash(v.Text), e)
}

// nameWords returns the folded words of a name, given names first, without titles.
func nameWords(v Value) []string {
	words := strings.Fields(normalise.Key(v.Text, v.Form))
	for i, word := range words {
		if !isPlainWord(word) {
			words[i] = squash(word)
		}
	}
	several := len(words) > 1
	return slices.DeleteFunc(words, func(word string) bool {
		return word == "" || several && (normalise.Title(word) || normalise.NameSuffix(word))
	})
}

func (x *index) addName(v Value, e entry) {
	words := nameWords(v)
	if len(x.names) == 0 {
		x.firstNamed = v.Owner
	}
	x.severalNamed = x.severalNamed || v.Owner != x.firstNamed
	x.names[e.value] = words
	x.addFullName(words, e)
	x.addParts(words, e)
	if plain := normalise.Transliterate(v.Text); plain != v.Text {
		v.Text = plain
		respelled := nameWords(v)
		x.names[e.value] = slices.Concat(x.names[e.value], respelled)
		x.addFullName(respelled, e)
		x.addParts(respelled, e)
	}
}

func (x *index) addParts(words []string, e entry) {
	for i, word := range words {
		switch particle := normalise.Particle(word) && i < len(words)-1; {
		case particle && (i == 0 || !normalise.Particle(words[i-1])) && len(words) <= maxName: // van der Berg, Vanderberg
			surname := strings.Join(words[i:], "")
			x.names[e.value] = append(x.names[e.value], surname)
			x.parts.put(hashOf(surname), e)
			x.spell(surname, entry{owner: e.owner, value: e.value, tag: e.tag, use: useSurname})
		case particle || len(word) < 2:
		case isIdeographic(word) && len(word) > len("字"):
			x.spell(word, e)
		default:
			x.parts.put(hashOf(word), e)
		}
	}
}

func isIdeographic(word string) bool {
	r, _ := utf8.DecodeRuneInString(word)
	kind, _ := shapeOf(r, word[0])
	return kind == ideograph
}

// addFullName adds a name as written, with the family name first, and without middle names.
func (x *index) addFullName(words []string, e entry) {
	whole := 0
	for _, word := range words {
		if len(word) > 1 {
			whole++
		}
	}
	if len(words) == 1 && isIdeographic(words[0]) && len(words[0]) > len("字") {
		x.spell(words[0], e)
	}
	if len(words) < 2 || whole == 0 {
		return
	}
	if e.use = useFullName; whole == 1 {
		e.use = useInitials
	}
	last := len(words) - 1
	joined, cut := strings.Join(words, ""), 0
	for _, word := range words[:min(len(words), maxName)] {
		x.spell(joined[cut:]+joined[:cut], e)
		cut += len(word)
	}
	if last > 1 && len(words[0]) > 1 && len(words[last]) > 1 {
		x.spell(words[0]+words[last], e)
		x.spell(words[last]+words[0], e)
	}
}

func (x *index) addPhone(v Value, e entry) {
	p, ok := normalise.ParsePhone(v.Text, v.Form)
	if !ok || len(p.National) < phoneTail {
		return
	}
	national := strings.TrimPrefix(p.National, "0")
	x.spell(national, e)
	x.spell("0"+national, e)
	if p.Country != "" {
		x.spell(p.Country+p.National, e)
	}
	x.facts.put(hashOf(p.National[len(p.National)-phoneTail:]), e)
}

// addAddress adds each line of several words, and the abbreviated spelling.
func (x *index) addAddress(v Value, e entry) {
	for line := range strings.FieldsFuncSeq(v.Text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if line = strings.TrimSpace(line); strings.Contains(line, " ") && len(line) >= minLiteral {
			x.spell(squash(line), e)
			x.spell(squash(normalise.Key(line, v.Form)), e)
		}
	}
}

// addOrganisation adds the name without its legal form.
func (x *index) addOrganisation(v Value, e entry) {
	words := strings.Fields(normalise.Key(v.Text, v.Form))
	for n := len(words); n > 0; n-- {
		x.spell(squash(strings.Join(words[:n], "")), e)
		if !normalise.LegalForm(words[n-1]) || n < len(words)-2 {
			break
		}
	}
}

// addDate adds a date, in both readings if nothing says which is meant.
func (x *index) addDate(v Value, e entry) (added bool) {
	if v.Form.Layout == "" && v.Form.Namespace != normalise.DateOfBirth && strings.IndexAny(v.Text, "-/. ") <= 0 {
		return false
	}
	for i, layout := range [...]string{v.Form.Layout, "D/M/YYYY", "M/D/YYYY"} {
		iso, ok := normalise.Date(v.Text, normalise.Form{Layout: layout})
		if !ok {
			continue
		}
		year, month, day := iso[:4], iso[5:7], iso[8:]
		x.facts.put(dateHash(atoi(year), atoi(month), atoi(day)), e)
		x.facts.put(dateHash(atoi(year)%100, atoi(month), atoi(day)), e)
		x.spell(year+month+day, e)
		x.spell(day+month+year, e)
		x.spell(month+day+year, e)
		if added = true; i == 0 {
			break
		}
	}
	return added
}

func dateHash(year, month, day int) uint64 { return uint64(year*10000 + month*100 + day) }

// addAmount adds a number as it is, without trailing zeros, and with two decimals.
func (x *index) addAmount(number string, e entry) {
	number = strings.TrimPrefix(number, "-")
	if !strings.Contains(number, ".") && len(number) >= minStranger {
		x.spell(squash(number), e) // perhaps an account number, which is grouped in any way
	}
	e.use = useAmount
	reduced := record.Reduce(number)
	padded := reduced
	if _, fraction, ok := strings.Cut(reduced, "."); !ok && len(reduced) >= minOwnNumber {
		padded += ".00"
	} else if len(fraction) == 1 {
		padded += "0"
	}
	for _, spelling := range [...]string{number, reduced, padded} {
		whole, fraction, _ := strings.Cut(spelling, ".")
		if len(reduced) >= minOwnNumber && len(fraction) < 100 {
			e.decimals = int8(len(fraction))
			x.spell(squash(whole+fraction), e)
		}
	}
}

// atoi reads a few digits.
func atoi(text string) (n int) {
	for i := range len(text) {
		n = n*10 + int(text[i]-'0')
	}
	return n
}
