package classify

import (
	"cmp"
	"slices"
	"strings"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
)

// A Verdict is how a field should be declared.
type Verdict struct {
	Spec policy.FieldSpec
	// Advice tells the operator how to open the field further. It holds no value.
	Advice string
	// Qualifiers counts the words that set the field apart from others of its
	// namespace: none for phone, one for work_phone. Lesser marks a fax or a middle name.
	Qualifiers int
	Lesser     bool
	// Prose marks text that is kept closed only until the operator chooses FREE_TEXT for it.
	Prose bool
}

// The namespaces that have no rules of their own.
const (
	City    normalise.Namespace = "CITY"
	Country normalise.Namespace = "COUNTRY"
)

// identifiers is in order of precedence: an email_address is no street.
var identifiers = []struct {
	sense     sense
	class     policy.Class
	namespace normalise.Namespace
}{
	{government, policy.GovernmentID, "GOVERNMENT_ID"},
	{card, policy.Financial, "CARD_NUMBER"},
	{bank, policy.Financial, "BANK_ACCOUNT"},
	{ip, policy.Contact, "IP_ADDRESS"},
	{email, policy.Contact, normalise.Email},
	{phone, policy.Contact, normalise.Phone},
	{postcode, policy.Address, "POSTCODE"},
	{city, policy.Address, City},
	{province, policy.Address, "STATE"},
	{country, policy.Address, Country},
	{house, policy.Address, "HOUSE_NUMBER"},
	{street, policy.Address, normalise.Address},
	{firstName, policy.PII, normalise.PersonFirstName},
	{lastName, policy.PII, normalise.PersonLastName},
	{birth, policy.PII, normalise.DateOfBirth},
	{handle, policy.PII, ""},
}

func classed(class policy.Class, advice string) Verdict {
	return Verdict{Spec: policy.FieldSpec{Class: class}, Advice: advice}
}

var (
	public   = classed(policy.Public, "")
	unsure   = classed(policy.Confidential, "unsure; write PUBLIC if it says nothing about a person")
	freeText = Verdict{
		Spec: policy.FieldSpec{Class: policy.Confidential}, Prose: true,
		Advice: "free text; write FREE_TEXT to release it with the personal data found in it replaced",
	}
	ofHealth = classed(policy.Confidential, "this may tell of someone's health or the like; write PUBLIC if it cannot")
)

// Unsure reports whether the field is closed for want of a reason to open it.
func (v Verdict) Unsure() bool { return v.Advice == unsure.Advice }

// Judge proposes a declaration for one of the table's fields.
func (t *Table) Judge(f *Field) Verdict {
	c := t.columns[f]
	s := t.subjectOf(c)
	impersonal := s == aThing || s == aDealing
	switch {
	case c.words.has(credential), c.sample.sense() == credential && !c.own.has(id|code):
		return classed(policy.Credential, "")
	case c.words.has(special) && !c.own.has(identifying), c.words.has(bodily) && !impersonal,
		s != aThing && c.sample.share(c.sample.telling, 30) && !c.words.has(identifying|label|prose|person|organisation):
		return classed(policy.SpecialCategory, "")
	case t.isFlag(c, s):
		return public
	}
	if v, ok := t.identifier(c, s); ok {
		return v
	}
	if v, ok := t.named(c, s); ok {
		return v
	}
	switch harmless := t.harmless(c, s); {
	case c.words.has(moneyOfPeople) && !t.isOutstanding(c, s):
		return classed(policy.Financial, "")
	case c.words.has(trait):
		return classed(policy.PII, "")
	case harmless && c.sample.personal() != "":
		return Suspect(c.sample.personal())
	case harmless:
		return Verdict{Spec: policy.FieldSpec{Class: policy.Public, Layout: layout(c.Values)}}
	}
	return t.closed(c, s)
}

// closed is the verdict on a field that is neither plainly personal nor plainly harmless.
func (t *Table) closed(c *column, s subject) Verdict {
	switch {
	case s == aSecret && !c.own.has(id):
		return classed(policy.Credential, "")
	case s == aCondition && (!c.own.has(id) || !c.own.has(nouns)):
		return classed(policy.SpecialCategory, "")
	case c.own.has(sum|price) && (s == aLedger || s == aPerson):
		return classed(policy.Financial, "write PUBLIC to release it, or add action: generalise for its order of size")
	case c.own.has(id) && c.sample.prose == 0:
		return Opaque(cmp.Or(Stem(c.Name()), t.name.without(neutral).String()))
	case !c.textual():
		return unsure
	case c.own.has(prose) || c.own.has(title) && s != aPerson || c.sample.share(c.sample.prose, 20):
		return t.prose(c, s)
	case t.clinical && c.own.has(thing|category|label):
		return ofHealth
	}
	return unsure
}

func (t *Table) prose(c *column, s subject) Verdict {
	switch {
	case t.clinical:
		return classed(policy.Confidential, "free text; FREE_TEXT would replace the names in it, but not what it says of anyone's health")
	case s == aThing && !t.guessed && c.own.has(blurb) && c.own.only(blurb|thing|category) && c.sample.personal() == "":
		return classed(policy.FreeText, "")
	}
	return freeText
}

// Suspect is the verdict on a field whose name is harmless, but whose values hold some personal data.
func Suspect(what string) Verdict {
	return classed(policy.Confidential, "some rows seem to hold "+what+"; write FREE_TEXT to release it with those replaced")
}

// Opaque is the verdict on the identifier of something that is no entity here.
func Opaque(stem string) Verdict {
	namespace := normalise.Namespace(strings.ToUpper(strings.TrimPrefix(stem+"_id", "_")))
	return Verdict{
		Spec:   policy.FieldSpec{Class: policy.Confidential, Namespace: namespace, Action: policy.Tokenise},
		Advice: "an identifier; write {ref: ENTITY} if it is an entity's key",
	}
}

func (c *column) timed() bool {
	return c.Type == query.TypeDate || c.Type == query.TypeDateTime || c.sample.share(c.sample.dates, 100)
}

func (c *column) boolean() bool {
	return c.Type == query.TypeBoolean || len(c.Values) > 0 && c.Values[0].Kind() == record.Bool
}

func (c *column) numeric() bool {
	return c.Type == query.TypeInteger || c.Type == query.TypeNumber || c.sample.share(c.sample.numbers, 100)
}

func (c *column) textual() bool { return !c.timed() && !c.numeric() && !c.boolean() }

// identifierSense looks at the sample, then the column's own name, and for a
// name such as "number" at the objects and the table around it.
func (t *Table) identifierSense(c *column, s subject) sense {
	if sampled := c.sample.sense() & identifying; sampled != 0 && (sampled == email || !c.own.has(identifying)) &&
		(sampled&(email|bank) != 0 || s != aThing && !c.own.has(code|thing|dealing)) {
		return sampled
	}
	var found sense
	around := append([]phrase{t.name}, c.parents...)
	for p := c.own; ; p, around = around[len(around)-1], around[:len(around)-1] {
		for _, w := range p {
			if found |= w.sense & identifying; w.sense&state != 0 && t.stateIsPlace(c) {
				found |= province
			}
			if w.sense&(ledger|state) == ledger && c.own.has(id) && c.own.only(id) && len(around) > 0 && !strings.EqualFold(c.Name(), "id") {
				found |= bank // account.number
			}
		}
		generic := c.own.only(label|value|id|street) && !strings.EqualFold(c.Name(), "id")
		if found&^street != 0 || !generic || len(around) == 0 || t.lookup || len(c.parents) > 0 && len(around) == 1 {
			return found
		}
	}
}

// stateIsPlace takes "state" for part of an address unless it is evidently a status.
func (t *Table) stateIsPlace(c *column) bool {
	if c.sample.values == 0 || c.numeric() {
		return t.hasPlace || !c.own.only(state|id)
	}
	return !c.sample.share(c.sample.routine, 50)
}

func (t *Table) identifier(c *column, s subject) (Verdict, bool) {
	found := t.identifierSense(c, s)
	switch {
	case found == 0, !c.mayHold(found):
		return Verdict{}, false
	case c.isCountry(found, s):
		v := t.personal(c, s, policy.Public, Country)
		v.Spec.Action = ""
		return v, true
	}
	if c.own.has(aboutIt) && c.sample.sense() == 0 {
		return unsure, true
	}
	if s == aThing && found&^(city|province|country) == 0 && !c.words.has(person) {
		return public, true // of a shop or an airport
	}
	for _, kind := range identifiers {
		if found&kind.sense == 0 {
			continue
		}
		v := t.personal(c, s, kind.class, kind.namespace)
		switch kind.sense {
		case birth:
			v.Spec.Layout, v.Advice = layout(c.Values), "action: generalise gives the year"
		case handle:
			v.Spec.Namespace = normalise.Namespace(strings.ToUpper(c.words.with(handle).String()))
		}
		return v, true
	}
	return Verdict{}, false
}

// mayHold reports whether a column's type and values allow it to be what its name suggests.
func (c *column) mayHold(found sense) bool {
	switch {
	case c.boolean(), c.timed() && found&birth == 0:
		return false
	case found&^(place|email|phone) == 0 && c.own.endsInID() && c.numeric():
		return false
	case found&^street == email: // email_count, email_subject
		return !c.numeric() && !c.own.has(prose)
	}
	return true
}

// isCountry recognises where someone lives or something goes, but not where they were born or whose passport they hold.
func (c *column) isCountry(found sense, s subject) bool {
	known := c.words.only(country | province | street | nouns | addressed | id | label)
	if found&country == 0 || found&^(country|province|street) != 0 || !known && s != aDealing && s != aThing || c.words.has(trait) {
		return false
	}
	return c.sample.share(c.sample.countries, 50) && c.sample.personal() == "" || c.sample.values == 0 && found == country && c.textual()
}

// personal tokenises a value, or pseudonymises a name, and says whose it is.
func (t *Table) personal(c *column, s subject, class policy.Class, namespace normalise.Namespace) Verdict {
	v := Verdict{Spec: policy.FieldSpec{Class: class, Namespace: namespace, Action: policy.Tokenise}, Lesser: c.own.has(second)}
	v.Qualifiers = len(c.words.without(identifying | state | label | id | value | neutral | moment | nouns))
	// In a table of customers, customer_name and contact.email are the customer's own.
	others := slices.DeleteFunc(c.words.with(person), func(w word) bool {
		return slices.Contains(t.name, w) || t.subject == aPerson && slices.Contains(selves, w.text)
	})
	if len(others) > 0 {
		v.Spec.About = c.words.without(identifying | state | label | id | value | neutral | moment).String()
	}
	if namespace.Person() {
		v.Spec.Action = ""
		if t.subject != aPerson && v.Spec.About == "" {
			v.Spec.About = cmp.Or(c.words.without(identifying|label|neutral).String(), "person")
		} else if v.Qualifiers > 0 && v.Spec.About == "" && c.words.has(label|firstName|lastName) && s == aPerson && t.hasOwnName(c) {
			v.Spec.About = c.words.without(identifying | label | neutral).String()
		}
	}
	return v
}

// selves are the words by which a table of people speaks of its own subject.
var selves = strings.Fields("person customer cust client contact user usr employee emp member patient student holder accountholder profile")

// hasOwnName reports whether a column other than c plainly names the table's subject.
func (t *Table) hasOwnName(c *column) bool {
	for _, other := range t.columns {
		if other != c && other.words.has(label|firstName|lastName) && !other.words.has(title) && other.words.only(label|firstName|lastName) {
			return true
		}
	}
	return false
}

func (t *Table) namesOrganisations(c *column) bool {
	return c.own.has(organisation) && c.own.only(organisation|label|person) && (t.subject != anOrganisation || !c.own.has(person)) ||
		c.own.has(either) && c.own.only(either|label) && c.sample.ofCompanies()
}

// namesPeople goes by a column's name or by its values. labelled says that it is called a name.
func (t *Table) namesPeople(c *column, s subject, labelled bool) bool {
	return labelled && (c.own.has(person) && !t.lookup || s == aPerson && !c.own.has(thing|category|tier)) ||
		c.own.has(person) && c.own.only(person|stamp) && (c.sample.values == 0 || c.sample.names+c.sample.maybeNames > 0) ||
		c.sample.people() && c.sample.share(c.sample.names, 50) && (s != aThing || c.sample.share(c.sample.maybeNames, 60))
}

// named recognises the names of people and organisations.
func (t *Table) named(c *column, s subject) (Verdict, bool) {
	labelled := c.own.has(label) && !c.own.has(title) || c.own.only(value) && c.words.has(label)
	bare := c.words.only(label | value)
	switch {
	case !c.textual() || c.own.has(id|code|prose) || c.sample.share(c.sample.prose, 20):
	case t.namesOrganisations(c), labelled && c.own.only(label) && (s == anOrganisation || s == aLedger && bare && !c.sample.people()):
		return t.personal(c, s, policy.PII, normalise.OrganisationName), true
	case labelled && s == aPerson && bare && t.hasFirst != t.hasLast:
		if t.hasFirst { // prénom and nom
			return t.personal(c, s, policy.PII, normalise.PersonLastName), true
		}
		return t.personal(c, s, policy.PII, normalise.PersonFirstName), true
	case t.namesPeople(c, s, labelled):
		if s == aThing || t.name.has(credit) {
			return classed(policy.Confidential, "may name people; write PUBLIC if these are published credits or no names at all"), true
		}
		return t.personal(c, s, policy.PII, normalise.PersonName), true
	}
	return Verdict{}, false
}

const dayFirst, monthFirst = "DD/MM/YYYY", "MM/DD/YYYY"

// layout returns the order of day and month, if the sample settles it and some value needs it.
func layout(values []record.Value) string {
	var orders []string
	needed := false
	for _, v := range values {
		parts := strings.Split(v.Reveal(), "/")
		if len(parts) != 3 || len(parts[0]) > 2 {
			continue
		}
		switch day, ok := normalise.Date(v.Reveal(), normalise.Form{}); {
		case !ok:
			needed = true
		case day[5:7] == day[8:]:
		case strings.TrimLeft(day[8:], "0") == strings.TrimLeft(parts[0], "0"):
			orders = append(orders, dayFirst)
		default:
			orders = append(orders, monthFirst)
		}
	}
	if orders = slices.Compact(orders); needed && len(orders) == 1 {
		return orders[0]
	}
	return ""
}
