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
	case name.has(id) && name.has(person|organisation|ledger), t.lookup && c.sample.telling+c.sample.traits > 0,
		c.textual() && name.has(prose) && !name.has(status|category|label|id):
		return false
	case s == aThing:
		return t.describesThing(c)
	case c.sample.share(c.sample.old, 40), c.words.has(place) && !name.has(stamp):
		return false
	case t.plainly(c, stamp) && (c.timed() || c.sample.values == 0 && !name.has(person)):
		return true
	case c.timed() && name.has(dealing) && name.only(dealing|moment|qualifier) && !t.delicate(s):
		return true
	case t.plainly(c, status|state) && c.choice():
		return t.harmlessStatus(c, s)
	case t.plainly(c, tier) && c.choice():
		return !t.delicate(s)
	}
	return t.describes(c, s)
}

// delicate reports whether even a date or a tier may tell of health or of a secret.
func (t *Table) delicate(s subject) bool { return t.clinical || s == aCondition || s == aSecret }

// harmlessStatus judges a list of statuses. A person's may be anything from "active" to "in remission".
func (t *Table) harmlessStatus(c *column, s subject) bool {
	return s == aDealing || s == aLedger || s == anOrganisation || s == anEncounter && (!t.clinical || c.sample.routine > 0) ||
		c.sample.values == 0 && s != aCondition || c.sample.share(c.sample.routine, 70) && (s != aCondition || c.boolean())
}

// describes reports whether a column says only what is usual of its table's subject.
func (t *Table) describes(c *column, s subject) bool {
	name := c.own
	switch kind := t.plainly(c, category) && name.has(aboutIt) && c.choice() && !t.clinical; s {
	case aDealing:
		return t.describesDealing(c)
	case aLedger:
		return c.dated() && name.only(moment|nouns|status|stamp|value|qualifier) && !t.name.has(moneyOfPeople) || kind && !t.payroll || t.isCharge(c)
	case anEncounter:
		return c.dated() && name.only(moment|nouns|status|stamp|qualifier) && !name.has(person) || t.isCharge(c) || t.measuresTrade(c)
	case aPerson, anOrganisation:
		return kind && name.has(person|organisation) || s == anOrganisation && c.headcount()
	}
	return s == unknown && !t.name.has(guarded) && (name.ofThing() && name.has(label|code) || t.measuresTrade(c))
}

// isFlag recognises a yes or no such as active or email_verified. Of a thing, any will do.
func (t *Table) isFlag(c *column, s subject) bool {
	e, name := c.sample, c.own
	twoWay := c.boolean() || e.switches == e.values && (e.values > 0 || c.numeric())
	switch {
	case !twoWay && (!name.has(consent) || !e.share(e.digits, 100)), s == aCondition, s == aSecret, name.has(id):
		return false
	case t.clinical && s != aPerson && !name.has(status): // "confirmed" may be a test's result
		return false
	case s == aThing && !t.guessed && !c.words.has(person|guarded):
		return true
	}
	const usual = flag | status | aboutIt | email | phone | dealing | qualifier
	return name.has(flag|status) && !c.words.has(guarded&^(email|phone|street)) &&
		!slices.ContainsFunc(name, func(w word) bool { return w.sense&(usual|neutral) == 0 && !t.speaksOfItself(w) && w.text != "account" })
}

// isOutstanding recognises what is left to pay of one invoice, which is no one's balance.
func (t *Table) isOutstanding(c *column, s subject) bool {
	return s == aDealing && c.words.with(moneyOfPeople).String() == "balance" && c.words.without(moneyOfPeople).only(sum|moment|dealing|qualifier) &&
		c.words.has(moment|dealing|qualifier)
}

// isCharge recognises a premium, a fee or a claim's amount.
func (t *Table) isCharge(c *column) bool {
	name := c.own
	return c.numeric() && !t.clinical && !t.payroll && !t.name.has(moneyOfPeople) && name.has(sum|price) && (t.name.has(charge) ||
		name.without(encounter).has(charge)) &&
		name.only(sum|price|charge|status|qualifier|moment)
}

// measuresTrade recognises a rating or a count in a table that is about things or dealings, such as a product's reviews.
func (t *Table) measuresTrade(c *column) bool {
	name := c.own
	rated := name.has(rating) || t.name.has(rating) && (name.String() == "score" || name.only(value))
	return t.trade && !t.clinical && !t.payroll && (c.numeric() || c.choice() && rated) && !name.has(person) &&
		(rated && name.only(rating|value|thing|dealing) || rated && name.String() == "score" || name.has(quantity) && name.only(quantity|thing|dealing|qualifier))
}

func (t *Table) describesThing(c *column) bool {
	name := c.own
	understood := !slices.ContainsFunc(name, func(w word) bool { return w.sense == 0 && len(w.text) > 1 && !slices.Contains(t.name, w) })
	switch {
	case name.has(person):
		return c.headcount() || t.lookup && !slices.ContainsFunc(name.with(person), func(w word) bool { return !slices.Contains(t.name, w) })
	case name.has(id):
		return name.only(id|code|thing|dealing|category) || t.repeatsName(name)
	case t.guessed && name.has(label) && (c.sample.values < 3 || c.sample.names+c.sample.maybeNames > c.sample.values/4):
		return false
	case !c.textual():
		return c.timed() || name.has(anySense)
	}
	if last := name[max(len(name)-1, 0):]; last.has(category|status) && c.choice() && c.sample.names+c.sample.maybeNames == 0 {
		return true // roast_level
	}
	return understood && name.has(label|code|category|status|state|tier|quantity|price|thing) || c.sample.values == 0 && name.has(quantity|price|moment)
}

func (t *Table) describesDealing(c *column) bool {
	name := c.own
	switch {
	case name.has(person | ledger):
		return false
	case c.dated():
		return name.has(moment | stamp | status | dealing | qualifier)
	case name.has(rating) && c.numeric():
		return true
	case name.has(quantity | price | sum | bodily):
		return !c.textual() || c.sample.prose == 0 && name.only(price|sum|quantity|nouns|status|tier) || c.sample.values == 0 && !name.has(label)
	case c.words.has(addressed) && !name.has(aboutIt) && !t.repeatsName(name):
		return false
	case name.has(id) && name.only(id|dealing): // but a booking's reference or a door's code is as good as a password
		return !strings.Contains(name.String(), "ref") && (!strings.Contains(name.String(), "cod") || t.repeatsName(name))
	}
	return !t.clinical && (name.has(status|category|tier) && name.only(status|category|tier|rating|thing|dealing|id) && c.choice() ||
		name.ofThing() || name.has(code))
}

// ofThing recognises product_name and its like.
func (p phrase) ofThing() bool {
	return p.has(thing) && !p.has(person) && p.only(thing|label|category|id|code|dealing)
}

// plainly reports whether a name has a sense, and otherwise speaks only of its
// own table or of dealings: account_status, but not employment_status.
func (t *Table) plainly(c *column, s sense) bool {
	return c.own.has(s) && !slices.ContainsFunc(c.own, func(w word) bool {
		return w.sense&(s|thing|dealing|ledger|moment|id|neutral) == 0 && len(w.text) > 1 && !t.speaksOfItself(w)
	})
}

func (t *Table) speaksOfItself(w word) bool {
	return slices.Contains(t.name, w) || slices.Contains(selves, w.text)
}

// choice reports whether the values are a short list whose words name nobody, and say nothing of health or family.
func (c *column) choice() bool {
	return c.sample.prose == 0 && c.sample.values <= mostChoices && c.sample.telling+c.sample.traits+c.sample.mentions == 0
}

func (c *column) headcount() bool {
	return c.numeric() && c.own.has(quantity) && c.own.only(quantity|person)
}

func (c *column) dated() bool {
	return c.timed() || c.own.has(moment) && (c.numeric() || c.sample.values == 0 || c.sample.share(c.sample.numbers+c.sample.dates, 90))
}

// repeatsName reports whether a name is the table's own with "id" added.
func (t *Table) repeatsName(name phrase) bool {
	return name.without(id|neutral).String() == t.name.without(id|neutral).String()
}
