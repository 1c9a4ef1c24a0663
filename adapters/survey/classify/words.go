package classify

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"

	"scrim/pipeline/privacy/normalise"
)

// A sense is a set of the sections of words.txt.
type sense uint64

const (
	person   sense = 1 << iota
	clinical       // a table that has it is about patients
	staff          // works for the organisation, or tells of those who do
	anyone         // a table of people that other tables know by their roles
	either         // a person or a company
	credit         // named in public, as a rule
	organisation
	thing
	dealing
	payment
	addressed // what follows may be part of an address
	ledger
	encounter
	charge // its amounts are the business's, and not a person's

	credential
	special
	bodily // special when said of a person
	specialValue
	government
	bank
	card
	moneyOfPeople
	ip
	email
	phone
	postcode
	city
	province
	state // a place or a status
	country
	street
	house
	birth
	firstName
	lastName
	handle
	trait
	prose
	blurb
	second // marks the lesser of two fields of one namespace

	label
	title
	status
	statusValue // a step in an ordinary dealing with someone
	tier
	category
	rating
	flag
	consent
	qualifier
	quantity
	price
	sum
	stamp
	moment
	id
	code
	value
	above   // a row of the same table
	aboutIt // says something of a value, as in phone_type
	neutral

	anySense    = ^sense(0)
	nouns       = person | organisation | thing | dealing | ledger | encounter
	place       = postcode | city | province | country | street | house
	identifying = government | bank | card | ip | email | phone | place | birth | firstName | lastName | handle
	guarded     = identifying | credential | special | moneyOfPeople | trait
)

var sections = map[string]sense{
	"person": person, "clinical": clinical, "staff": staff, "anyone": anyone, "either": either, "payment": payment, "credit": credit,
	"organisation": organisation, "thing": thing, "dealing": dealing, "addressed": addressed, "ledger": ledger, "charge": charge,
	"blurb": blurb, "rating": rating, "flag": flag, "consent": consent, "qualifier": qualifier,
	"encounter": encounter, "credential": credential, "special": special, "bodily": bodily, "special-value": specialValue,
	"government": government, "bank": bank, "card": card, "money-of-people": moneyOfPeople, "ip": ip, "email": email, "phone": phone,
	"postcode": postcode, "city": city, "province": province, "state": state, "country": country, "street": street, "house": house,
	"birth": birth, "first-name": firstName, "last-name": lastName, "handle": handle, "trait": trait, "prose": prose, "second": second,
	"label": label, "title": title, "status": status, "status-value": statusValue, "tier": tier, "category": category, "quantity": quantity, "price": price,
	"sum": sum, "stamp": stamp, "time": moment, "id": id, "code": code, "value": value, "above": above, "about-it": aboutIt, "neutral": neutral,
}

//go:embed words.txt
var wordList string

var vocabulary = sync.OnceValue(func() map[string]sense {
	words := map[string]sense{}
	var current sense
	for line := range strings.Lines(wordList) {
		switch line[0] {
		case '#':
		case '[':
			current = 0
			for heading := range strings.FieldsSeq(strings.Trim(line, "[]\r\n")) {
				current |= sections[heading]
			}
		default:
			for text := range strings.FieldsSeq(line) {
				words[normalise.Fold(text)] |= current
			}
		}
	}
	return words
})

var wordPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\p{Lu}+)(\p{Lu}[\p{Ll}\pM]{2,})|\p{Lu}*[\p{Ll}\pM]+|[\p{Lu}\pM]+|[\pL\pM]+|\pN+`)
})

// Split cuts a name into words at punctuation, capitals and digits.
func Split(name string) (words []string) {
	for _, m := range wordPattern().FindAllStringSubmatch(name, -1) {
		if m[1] != "" { // IPAddress
			words = append(words, m[1], m[2])
		} else {
			words = append(words, m[0])
		}
	}
	return words
}

// A word is in its listed form, or has no sense.
type word struct {
	text  string
	sense sense
}

// A phrase is the words of a name.
type phrase []word

var plurals = [][2]string{{"s", ""}, {"es", ""}, {"ies", "y"}, {"es", "is"}, {"n", ""}, {"en", ""}, {"e", ""}, {"ed", ""}, {"ped", ""}, {"ren", ""}}

func lookUp(text string) word {
	if s := vocabulary()[text] &^ statusValue; s != 0 {
		return word{text, s}
	}
	for _, ending := range plurals {
		if stem, ok := strings.CutSuffix(text, ending[0]); ok && (len(stem) > 3 || ending[0] == "s" && len(stem) > 1) {
			if s := vocabulary()[stem+ending[1]] &^ statusValue; s != 0 {
				return word{stem + ending[1], s}
			}
		}
	}
	return word{text: text}
}

// read takes a name apart, joining "first name" and splitting "kundennummer".
func read(name string) (p phrase) {
	parts := Split(name)
	for i := range parts {
		parts[i] = normalise.Fold(parts[i])
	}
	for len(parts) > 0 {
		n := min(len(parts), 3)
		for n > 1 && lookUp(strings.Join(parts[:n], "")).sense == 0 {
			n--
		}
		w := lookUp(strings.Join(parts[:n], ""))
		if parts = parts[n:]; w.sense != 0 || len(w.text) > longestCompound {
			p = append(p, w)
		} else if pieces := segment(w.text); pieces != nil {
			p = append(p, pieces...)
		} else {
			p = append(p, partlyKnown(w.text)...)
		}
	}
	if len(p) > 1 && p[0].sense&id != 0 && counting().MatchString(name) {
		p[0].sense = quantity
	}
	return p
}

// counting matches number_employees and no_of_items, which count things and identify none.
var counting = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(number|num|nbr|nr|no)([_ .]*of.*|.*[^siu]s|.*(children|people).*)$`)
})

const longestCompound = 48 // bytes

// segment spells text with listed words, or returns nil.
func segment(text string) phrase {
	from := make([]phrase, len(text)+1)
	from[len(text)] = phrase{}
	for i := len(text) - 2; i >= 0; i-- {
		for end := len(text); end >= i+2 && from[i] == nil; end-- {
			w := lookUp(text[i:end])
			if from[end] != nil && w.fitsCompound(end == len(text)) {
				from[i] = append(phrase{w}, from[end]...)
			}
		}
	}
	return from[0]
}

// fitsCompound rules out most short words, which turn up inside others by chance.
func (w word) fitsCompound(last bool) bool {
	switch len(w.text) {
	case 2:
		return last && w.sense&id != 0 || w.text == "is" || w.text == "of"
	case 3:
		return w.sense&(id|person|quantity|sum|moneyOfPeople|moment|qualifier) != 0 || w.text == "job"
	}
	return w.sense != 0
}

// partlyKnown finds a reason for care anywhere in an unlisted word, and a measure
// or a date at its end.
func partlyKnown(text string) phrase {
	var inside sense
	var last phrase
	stem := text
	for i := range len(text) {
		for end := i + 5; end <= len(text); end++ {
			inside |= vocabulary()[text[i:end]] & guarded
		}
		if s := vocabulary()[text[i:]]; last == nil && i > 2 && len(text)-i > 3 && s&(price|sum|quantity|moment) != 0 {
			stem, last = text[:i], phrase{{text[i:], s}}
		}
	}
	return append(phrase{{stem, inside}}, last...)
}

func (p phrase) has(s sense) bool {
	return slices.ContainsFunc(p, func(w word) bool { return w.sense&s != 0 })
}

func (p phrase) senses() (all sense) {
	for _, w := range p {
		all |= w.sense
	}
	return all
}

// only reports whether every word has one of the senses, or none to speak of.
func (p phrase) only(s sense) bool {
	return !slices.ContainsFunc(p, func(w word) bool { return w.sense&(s|neutral) == 0 && len(w.text) > 1 })
}

func (p phrase) without(s sense) phrase {
	return slices.DeleteFunc(slices.Clone(p), func(w word) bool { return w.sense&s != 0 })
}

func (p phrase) with(s sense) phrase {
	return slices.DeleteFunc(slices.Clone(p), func(w word) bool { return w.sense&s == 0 })
}

func (p phrase) String() string {
	texts := make([]string, len(p))
	for i, w := range p {
		texts[i] = w.text
	}
	return strings.Join(texts, "_")
}

// Stem returns what a name is about, in a form that is the same for customer_id,
// idCustomer and tbl_Customers. It is "" for a bare id.
func Stem(name string) string { return read(name).without(id | neutral).String() }

// IsID reports whether a name is that of an identifier.
func IsID(name string) bool {
	p := read(name)
	return p.has(id|code) && !p.has(phone|place) || p.endsInID()
}

// endsInID tells address_id, which numbers a row, from phone_number and postal_code.
func (p phrase) endsInID() bool { return len(p) > 0 && p[len(p)-1].text == "id" }

// IsAbove reports whether a name, such as manager_id, is that of another row of its own table.
func IsAbove(name string) bool {
	p := read(name)
	return p.has(above) && p.only(above|id)
}

// IsRole reports whether a name, such as assignee_id or created_by, is that of one person
// who has a part in the row, and whether such a person works for the organisation.
func IsRole(name string) (role, ofStaff bool) {
	p := read(name)
	return p.has(person) && p.only(person|id|stamp|status|qualifier|flag), p.has(staff | stamp | qualifier)
}

// IsStamp reports whether a name says only when a row was made or changed.
func IsStamp(name string) bool {
	p := read(name)
	return p.has(stamp) && p.only(stamp|moment)
}

// IsLabel reports whether a name is just "name" or "title", perhaps with whose.
func IsLabel(name string) bool {
	p := read(name)
	return p.has(label) && p.only(label|nouns)
}

// IsMeasure reports whether a name is that of a quantity or an amount.
func IsMeasure(name string) bool { return read(name).has(quantity | price | sum) }
