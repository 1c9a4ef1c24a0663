package detect

import (
	"slices"
	"strings"

	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
)

// A Value is a protected value of one of a call's records.
type Value struct {
	Text  string
	Form  normalise.Form
	Owner int  // the record that holds it
	Tag   int  // the caller's handle; values that are replaced alike should share one
	Key   bool // it is a subject's id, which matches only when distinctive

	// Sensitive makes Find seek the value in its owner's text at level Unmistakable too, if it has 8 or more bytes.
	Sensitive bool
}

// Known holds the protected values of one call. The zero value is ready. Find
// indexes it when a text first needs that, so it is not safe for concurrent use.
type Known struct {
	// Gather, if set, is called before each search for known values, and can Add
	// them then. Level Unmistakable needs only names, e-mail addresses and sensitive values.
	Gather func(Level)

	values  []Value
	indexes [scopes]*index

	// By owner, for sensitive values.
	probes    map[int][]probe
	sensitive map[int]*index
}

// Add remembers a value.
func (k *Known) Add(v Value) {
	if v.Text == "" || len(v.Text) > MaxText {
		return
	}
	if v.Sensitive && len(v.Text) >= minLiteral {
		if k.probes == nil {
			k.probes, k.sensitive = map[int][]probe{}, map[int]*index{}
		}
		k.probes[v.Owner] = append(k.probes[v.Owner], probe{value: int32(len(k.values))})
	}
	k.values = append(k.values, v)
}

// Grow makes room for n more values.
func (k *Known) Grow(n int) { k.values = slices.Grow(k.values, n) }

// An index holds the ways in which known values may be written.
type index struct {
	values   []Value // those indexed so far
	spelled  table   // folded letters and digits, whatever stands between them
	literals table   // exact text, ASCII case aside
	parts    table   // single words of names
	facts    table   // dates, short amounts, and the ends of phone numbers
	names    map[int32][]string

	firstNamed   int  // the first owner that has a name
	severalNamed bool // and whether there is another
}

// A use says what kind of spelling an entry is.
type use uint8

const (
	useWhole    use = iota
	useKey          // a subject's id
	useAmount       // digits that must be grouped as an amount is
	useFullName     // two or more whole words of a name
	useInitials     // a name with only one whole word
	useSurname      // a family name of several words: van der Berg
)

// Thresholds, in folded bytes.
const (
	minLiteral   = 8  // an owner's value of this length is always found: see Find
	minOwnWord   = 3  // an owner's word must be longer than this
	minOwnNumber = 4  // the shortest of an owner's numbers that is found
	minStranger  = 6  // the shortest key, or number of another record, that is found
	minGluedName = 10 // the shortest full name that is found when written as one word
	maxAmount    = 48 // a longer number is matched as text
	phoneTail    = 7  // the digits that all forms of a phone number share
)

// A scope is the values that an index holds.
type scope uint8

const (
	everything scope = iota
	fullNames
	emails
	scopes
)

func (k *Known) index(of scope) *index {
	x := k.indexes[of]
	if x == nil {
		x = &index{names: map[int32][]string{}}
		if of == everything {
			x.spelled.entries = make([]entry, 0, 3*len(k.values))
			x.literals.entries = make([]entry, 0, len(k.values))
		}
		k.indexes[of] = x
	}
	for i := len(x.values); i < len(k.values); i++ {
		v := k.values[i]
		e := entry{owner: v.Owner, value: int32(i), tag: v.Tag}
		switch {
		case of == everything:
			x.add(v, e)
		case of == fullNames && v.Form.Namespace == normalise.PersonName:
			x.addFullName(nameWords(v), e)
		case of == emails && v.Form.Namespace == normalise.Email:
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
	case !v.Key && len(v.Text) <= maxAmount && record.IsNumber(v.Text) && (v.Form.Number || !strings.ContainsAny(v.Text, "eE")):
		x.addAmount(v.Text, e)
		return
	}
	x.spell(squash(v.Text), e)
}
