// Package classify proposes a class for each field of a table, from what the
// table is about, the field's name and a sample of its values.
//
// Any one of the three is enough to protect a field. To be PUBLIC, a field needs
// a name that is harmless in that kind of table, and a sample that agrees.
package classify

import (
	"slices"

	"scrim/pipeline/model/policy"
)

// A subject is what one row, or one object in a document, stands for.
type subject uint8

const (
	unknown subject = iota
	aPerson
	anOrganisation
	aThing      // a product, a course: nobody's data
	aDealing    // an order, an invoice
	aLedger     // somebody's money
	anEncounter // an appointment, an enrolment
	aCondition  // health, and the other special categories
	aSecret
)

var subjectOfNoun = []struct {
	sense   sense
	subject subject
}{{person, aPerson}, {organisation, anOrganisation}, {dealing, aDealing}, {ledger, aLedger}, {encounter, anEncounter}, {thing, aThing}}

// subject goes by the last noun, as in customer_orders, unless another word
// calls for more care, as in patient_notes or employee_jobs.
func (p phrase) subject() subject {
	switch {
	case p.has(credential):
		return aSecret
	case p.has(special) || len(p) > 0 && p[len(p)-1].sense&bodily != 0:
		return aCondition
	case p.has(moneyOfPeople | bank | card):
		return aLedger
	case p.has(identifying | trait):
		return unknown
	}
	for i, w := range slices.Backward(p) {
		for _, noun := range subjectOfNoun {
			switch before := p[:i]; {
			case w.sense&noun.sense == 0:
			case noun.subject == aThing && before.has(dealing):
				return aDealing
			case (noun.subject == aThing || w.sense&value != 0) && before.has(ledger): // payslip_lines
				return aLedger
			case noun.subject == aThing && before.has(person|encounter), noun.subject == aDealing && before.has(clinical):
				return anEncounter
			case (noun.subject == aThing || noun.subject == aDealing) && !p[i+1:].only(^prose) && !p.has(dealing):
				return unknown // product_notes
			case p[i+1:].has(status|category) && noun.subject != anEncounter && !p.has(person):
				return aThing // account_types
			default:
				return noun.subject
			}
		}
	}
	return unknown
}

// A Table is the fields of one table, sheet or kind of document.
type Table struct {
	name     phrase
	subject  subject
	columns  map[*Field]*column
	guessed  bool // to be of things only because they have a price, as people's services do too
	clinical bool // it speaks of patients, so what they were sold or booked for is health data
	payroll  bool // the only people in it are staff, so its money is their pay
	hasPlace bool // so that "state" is one too
	hasFirst bool // so that "name" is the last name
	hasLast  bool // so that it is the first
}

// NewTable works out what a table is about.
func NewTable(name string, fields []*Field) *Table {
	t := &Table{name: read(name), columns: map[*Field]*column{}}
	var all, own sense // of its columns; of those that speak of no one else
	medical := t.name.with(clinical)
	peopleByName, outsiders := false, false
	for _, f := range fields {
		c := newColumn(f)
		t.columns[f], medical = c, append(medical, c.words.with(clinical)...)
		outsiders = outsiders || c.words.has(person|organisation) && !c.words.has(staff|stamp|above) && !c.own.has(status) && c.own.has(id|label)
		for _, w := range c.words {
			if all |= w.sense; len(f.Path) == 1 && !c.words.has(nouns) {
				own |= w.sense
			}
		}
		if len(f.Path) == 1 && !c.words.has(nouns) {
			own |= c.sample.sense()
			peopleByName = peopleByName || c.words.has(label) && c.sample.people()
		}
	}
	t.subject = t.name.subject()
	// A hospital's catalogue is nobody's data, but its sales are.
	t.clinical = medical.has(person|identifying) || len(medical) > 0 && t.subject != aThing
	t.payroll = (all&staff != 0 || t.name.has(staff)) && !outsiders
	t.hasPlace = all&place != 0 || t.name.has(place)
	t.hasFirst, t.hasLast = all&firstName != 0, all&lastName != 0
	switch {
	case (t.subject == unknown || t.subject == aThing) && own&(firstName|lastName|birth|government) != 0,
		t.subject == unknown && (peopleByName || own&label != 0 && own&(email|phone) != 0),
		t.subject == aThing && peopleByName && own&(email|phone|trait|moneyOfPeople) != 0:
		t.subject = aPerson
	case t.subject == aDealing && t.payroll && t.name.has(payment):
		t.subject = aLedger
	case t.clinical && (t.subject == aThing || t.subject == unknown):
		t.subject = anEncounter
	case t.subject != unknown || own&guarded != 0 || t.name.has(guarded):
	case all&(person|dealing) == 0 && all&(price|code) != 0:
		t.subject, t.guessed = aThing, all&(code|quantity) == 0
	case all&price != 0 || all&dealing != 0 && all&(sum|quantity) != 0:
		t.subject = aDealing
	}
	return t
}

// People reports whether the table's rows are people.
func (t *Table) People() bool { return t.subject == aPerson }

// A column is a field with its name read and its sample examined.
type column struct {
	*Field
	own     phrase   // its last name
	parents []phrase // the names above that, outermost first
	words   phrase   // all of them
	sample  evidence
}

func newColumn(f *Field) *column {
	c := &column{Field: f, sample: examine(f.Values)}
	for _, step := range f.Path {
		if step != policy.Each {
			c.parents = append(c.parents, read(step))
		}
	}
	last := len(c.parents) - 1
	c.own, c.parents = slices.Concat(c.parents[last], read(f.Hint)), c.parents[:last]
	if above := c.parents[max(last-1, 0):]; len(above) > 0 && len(above[0]) > 0 && len(c.own) == 1 {
		if joined := lookUp(above[0][len(above[0])-1].text + c.own[0].text); joined.sense&identifying != 0 { // name.first, card.number
			c.own = phrase{joined}
		}
	}
	c.words = append(slices.Concat(c.parents...), c.own...)
	return c
}

// subjectOf returns what the object that holds a column stands for.
func (t *Table) subjectOf(c *column) subject {
	s := t.subject
	for _, parent := range c.parents {
		switch inner := parent.subject(); {
		case s == aCondition || s == aSecret:
		case inner == aThing && s != aThing && s != aDealing && !parent.has(price|code) && s != unknown:
			s = anEncounter // a person's courses or jobs
		case inner != unknown:
			s = inner
		case !parent.only(sum|price|quantity|status|category) && s != aThing:
			s = unknown
		}
	}
	return s
}
