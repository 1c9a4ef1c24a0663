// Package classify proposes a class for each field of a table, from what the
// table is about, the field's name and a sample of its values.
//
// Any one of the three is enough to protect a field. To be PUBLIC, a field needs
// a name that is harmless in that kind of table, and a sample that agrees.
package classify

import (
	"slices"
	"strings"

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
	case len(p) > 1 && p[len(p)-1].sense&rating != 0: // product_ratings are someone's
		return anEncounter
	}
	return p.subjectOfLastNoun()
}

func (p phrase) subjectOfLastNoun() subject {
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
			case (noun.subject == aThing || noun.subject == aDealing) && !p[i+1:].only(^(prose | qualifier | flag | consent)) && !p.has(dealing):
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
	lookup   bool // it lists the kinds of something else, as contact_types does
	clinical bool // it speaks of patients, so what they were sold or booked for is health data
	payroll  bool // the only people in it are staff, so its money is their pay
	trade    bool // it speaks of a thing or a dealing
	hasPlace bool // so that "state" is one too
	hasFirst bool // so that "name" is the last name
	hasLast  bool // so that it is the first
}

// clues are what a table's columns say of it.
type clues struct {
	all       sense // of its columns
	own       sense // of those that speak of no one else
	linked    sense // of the ids in it, its own aside, and the tables that they lead to
	medical   phrase
	people    bool // by their names
	companies bool
	outsiders bool // it has someone who is not staff, or the sale that they are party to
}

// NewTable works out what a table is about.
func NewTable(name string, fields []*Field) *Table {
	t, _ := newTable(name, fields)
	return t
}

// NewView is NewTable for a view, whose name says less: one that lists people holds
// what is true of them, even if it is called sales_by_year.
func NewView(name string, fields []*Field) *Table {
	t, found := newTable(name, fields)
	if (t.subject == aThing || t.subject == aDealing) && (found.people || found.own&(firstName|lastName) != 0 || t.payroll) {
		t.subject = aPerson
	}
	return t
}

func newTable(name string, fields []*Field) (*Table, clues) {
	t := &Table{name: read(name), columns: map[*Field]*column{}}
	for _, f := range fields {
		t.columns[f] = newColumn(f)
	}
	t.completeNames()
	found := clues{medical: t.name.with(clinical)}
	for _, c := range t.columns {
		found.add(t, c)
	}
	t.subject = t.name.subject()
	// A hospital's catalogue is nobody's data, but its sales are.
	t.clinical = found.medical.has(person|identifying) || len(found.medical) > 0 && t.subject != aThing
	t.payroll = found.all&staff != 0 && !found.outsiders || t.name.has(staff) && (!found.outsiders || t.subject != aDealing)
	t.trade = found.linked&(thing|dealing) != 0 || t.name.has(thing|dealing)
	t.hasPlace = found.all&place != 0 || t.name.has(place)
	t.hasFirst, t.hasLast = found.all&firstName != 0, found.all&lastName != 0
	t.lookup = t.subject != aThing && !t.clinical && t.listsKinds(found)
	t.subject = t.settle(found)
	return t, found
}

// bareNames are the parts of a name, in a table that has both "first" and "last".
var bareNames = map[string]string{"first": "firstname", "middle": "middlename", "last": "lastname", "maiden": "maidenname"}

func (t *Table) completeNames() {
	bare := map[string]*column{}
	for _, c := range t.columns {
		if name := strings.ToLower(c.Path.String()); bareNames[name] != "" && c.textual() {
			bare[name] = c
		}
	}
	if bare["first"] == nil || bare["last"] == nil {
		return
	}
	for name, c := range bare {
		c.own = phrase{lookUp(bareNames[name])}
		c.words = c.own
	}
}

func (found *clues) add(t *Table, c *column) {
	words := slices.Concat(c.words, read(c.Refers))
	senses := words.senses()
	found.all, found.medical = found.all|senses, append(found.medical, words.with(clinical)...)
	link := c.Refers != "" || c.own.has(id) && !t.repeatsName(c.own)
	if link {
		found.linked |= senses
	}
	party := senses&(person|organisation) != 0 && senses&(staff|stamp|above) == 0 && !c.own.has(status) && (link || c.own.has(id|label))
	sale := link && senses&dealing != 0 && senses&(payment|staff) == 0
	found.outsiders = found.outsiders || party || sale
	if len(c.Path) == 1 && !c.words.has(nouns) && (link || !c.own.endsInID()) {
		found.own |= c.words.senses() | c.sample.sense()
		found.people = found.people || c.words.has(label) && c.sample.people()
		found.companies = found.companies || c.words.only(label) && c.words.has(label) && c.sample.ofCompanies()
	}
}

// listsKinds reports whether the table only names the types or statuses that other rows can have.
func (t *Table) listsKinds(found clues) bool {
	last := len(t.name) - 1
	if last < 0 || found.linked&nouns != 0 || found.own&guarded != 0 || found.own&(label|prose) == 0 {
		return false
	}
	of := t.name[:last]
	if t.name[last].text == "reason" {
		return of.has(dealing) && of.only(dealing)
	}
	kind := t.name[last].sense
	return t.name.String() == "group" || kind&(status|aboutIt) != 0 && kind&(status|category) != 0 &&
		of.only(person|organisation|thing|dealing|charge|email|phone|street|id)
}

// settle corrects what the table's name suggests by what its columns show.
func (t *Table) settle(found clues) subject {
	s, own := t.subject, found.own
	switch {
	case t.lookup, s == aDealing && t.servesDealings(found):
		return aThing
	case found.showPeople(s):
		return aPerson
	case s == aPerson && t.name.has(either) && found.companies && own&(firstName|lastName|birth) == 0:
		return anOrganisation
	case s == aDealing && t.payroll && t.name.has(payment|staff):
		return aLedger
	case t.clinical && (s == aThing || s == unknown):
		return anEncounter
	case (s == anEncounter || s == aLedger) && t.onlyOfGoods(found):
		return aDealing
	case s != unknown || own&guarded != 0 || t.name.has(guarded):
		return s
	}
	return t.guessSubject(found)
}

// guessSubject goes by the prices, codes and amounts of a table whose name says nothing.
func (t *Table) guessSubject(found clues) subject {
	switch {
	case found.all&(person|dealing) == 0 && found.all&(price|code) != 0:
		t.guessed = found.all&(code|quantity) == 0
		return aThing
	case !t.payroll && (found.all&price != 0 || found.all&dealing != 0 && found.all&(sum|quantity) != 0), t.onlyOfGoods(found):
		return aDealing
	}
	return unknown
}

// servesDealings tells sales_territories, which are things, from order_items, which belong to an order.
func (t *Table) servesDealings(found clues) bool {
	return t.name[len(t.name)-1].sense&thing != 0 && !t.clinical &&
		found.linked&(nouns&^thing) == 0 && found.all&(person|quantity|guarded&^place) == 0
}

func (found *clues) showPeople(s subject) bool {
	own := found.own
	return (s == unknown || s == aThing) && own&(firstName|lastName|birth|government) != 0 ||
		s == unknown && (found.people || own&label != 0 && own&(email|phone) != 0) ||
		s == aThing && found.people && own&(email|phone|trait|moneyOfPeople) != 0
}

// onlyOfGoods recognises a history of stock or prices, or a list of tax rates: it has measures, and leads to nobody.
func (t *Table) onlyOfGoods(found clues) bool {
	nobody := (found.all|t.name.senses())&(person|organisation|guarded&^place) == 0 && found.linked&(ledger|encounter) == 0
	goods := found.linked&thing != 0 && found.all&(quantity|price) != 0 || t.name.has(sum|price) && t.name.only(sum|price)
	return nobody && goods && !t.clinical
}

// People reports whether the table's rows are people.
func (t *Table) People() bool { return t.subject == aPerson }

// Anyone reports whether the table lists the people who take roles in other tables, and whether they are all staff.
func (t *Table) Anyone() (anyRole, ofStaff bool) {
	named := t.name.without(neutral)
	return t.People() && len(named) > 0 && named[len(named)-1].sense&anyone != 0, t.People() && t.name.has(staff)
}

// Things reports whether the table's rows are nobody's data.
func (t *Table) Things() bool { return t.subject == aThing }

// Dealings reports whether the table's rows are orders, invoices or the like.
func (t *Table) Dealings() bool { return t.subject == aDealing }

// Conditions reports whether the table is of health or another special category.
func (t *Table) Conditions() bool { return t.subject == aCondition }

// Clinical reports whether the table speaks of patients.
func (t *Table) Clinical() bool { return t.clinical }

// MakeClinical has later verdicts take the table to speak of patients, as one does that their records lead to.
func (t *Table) MakeClinical() {
	if t.clinical = true; t.subject == aThing || t.subject == unknown {
		t.subject = anEncounter
	}
}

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
