package classify

import (
	"slices"
	"strings"
)

// mostChoices is the longest list of statuses or kinds.
const mostChoices = 40

// harmless reports whether a column's name is impersonal in this kind of table.
// For text, every word of the name must be understood: occupant_name is no room's name.
func (t *Table) harmless(c *column, s subject) bool {
	name := c.own
	switch {
	case name.has(id) && name.has(person|organisation|ledger), c.textual() && name.has(prose) && !name.has(status|category|label|id):
		return false
	case s == aThing:
		return t.describesThing(c)
	case c.sample.share(c.sample.old, 40), c.words.has(place) && !name.has(stamp):
		return false
	case t.plainly(c, stamp) && (c.timed() || c.sample.values == 0 && !name.has(person)):
		return true
	case t.plainly(c, status|state) && c.choice():
		// A person's status may be anything from "active" to "in remission".
		return s == aDealing || s == aLedger || s == anEncounter && !t.clinical || s == anOrganisation ||
			c.sample.values == 0 && s != aCondition || c.sample.share(c.sample.routine, 70) && (s != aCondition || c.boolean()) || s == anEncounter && c.sample.routine > 0
	case t.plainly(c, tier) && c.choice():
		return s != aCondition && s != aSecret && !t.clinical
	}
	switch kind := t.plainly(c, category) && name.has(aboutIt) && c.choice() && !t.clinical; s {
	case aDealing:
		return t.describesDealing(c)
	case aLedger:
		return c.dated() && name.only(moment|nouns|status|stamp|value) && !t.name.has(moneyOfPeople) || kind && !t.payroll
	case anEncounter:
		return c.dated() && name.only(moment|nouns|status|stamp) && !name.has(person)
	case aPerson, anOrganisation:
		return kind && name.has(person|organisation)
	}
	return s == unknown && name.ofThing() && name.has(label|code) && !t.name.has(guarded)
}

func (t *Table) describesThing(c *column) bool {
	name := c.own
	understood := !slices.ContainsFunc(name, func(w word) bool { return w.sense == 0 && len(w.text) > 1 && !slices.Contains(t.name, w) })
	switch {
	case name.has(person):
		return false
	case name.has(id):
		return name.only(id|code|thing|dealing|category) || t.repeatsName(name)
	case t.guessed && name.has(label) && (c.sample.values < 3 || c.sample.names+c.sample.maybeNames > c.sample.values/4):
		return false
	case !c.textual():
		return c.timed() || name.has(anySense)
	}
	return understood && name.has(label|code|category|status|state|tier|quantity|price|thing) || c.sample.values == 0 && name.has(quantity|price|moment)
}

func (t *Table) describesDealing(c *column) bool {
	name := c.own
	switch {
	case name.has(person | ledger):
		return false
	case c.dated():
		return name.has(moment | stamp | status | dealing)
	case name.has(quantity | price | sum | bodily):
		return !c.textual() || c.sample.prose == 0 && name.only(price|sum|quantity|nouns|status|tier) || c.sample.values == 0 && !name.has(label)
	case c.words.has(addressed) && !name.has(aboutIt) && !t.repeatsName(name):
		return false
	case name.has(id) && name.only(id|dealing): // but a booking's reference or a door's code is as good as a password
		return !strings.Contains(name.String(), "ref") && (!strings.Contains(name.String(), "cod") || t.repeatsName(name))
	}
	return !t.clinical && (name.has(status|category|tier) && name.only(status|category|tier|thing|dealing|id) && c.choice() || name.ofThing() || name.has(code))
}

// ofThing recognises product_name and its like.
func (p phrase) ofThing() bool {
	return p.has(thing) && !p.has(person) && p.only(thing|label|category|id|code|dealing)
}

// plainly reports whether a name has a sense, and otherwise speaks only of its
// own table or of dealings: account_status, but not employment_status.
func (t *Table) plainly(c *column, s sense) bool {
	return c.own.has(s) && !slices.ContainsFunc(c.own, func(w word) bool {
		return w.sense&(s|thing|dealing|ledger|moment|id|neutral) == 0 && len(w.text) > 1 && !slices.Contains(t.name, w) && !slices.Contains(selves, w.text)
	})
}

// choice reports whether the values are a short list whose words name nobody, and say nothing of health or family.
func (c *column) choice() bool {
	return c.sample.prose == 0 && c.sample.values <= mostChoices && c.sample.telling+c.sample.traits+c.sample.mentions == 0
}

func (c *column) dated() bool {
	return c.timed() || c.own.has(moment) && (c.numeric() || c.sample.values == 0 || c.sample.share(c.sample.numbers+c.sample.dates, 90))
}

// repeatsName reports whether a name is the table's own with "id" added.
func (t *Table) repeatsName(name phrase) bool {
	return name.without(id|neutral).String() == t.name.without(id|neutral).String()
}
