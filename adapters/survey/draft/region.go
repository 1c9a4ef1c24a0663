package draft

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nyaruka/phonenumbers"

	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
)

var northAmerican = regexp.MustCompile(`^(1[ -])?(\([2-9]\d\d\) ?|[2-9]\d\d-)\d{3}-\d{4}$`)

// A phoneColumn is what one field shows of the country of its numbers that have no country code.
type phoneColumn struct {
	*field
	national []record.Value
	beside   tally // the countries in the rows of those
	coded    tally // the codes of its other numbers
}

// A tally counts votes for calling codes.
type tally map[int]int

func nearlyAll(n, of int) bool { return 10*n >= 9*of }

// winner returns the code with nearly all the votes, or 0.
func (t tally) winner() int {
	total := 0
	for _, n := range t {
		total += n
	}
	for code, n := range t {
		if nearlyAll(n, total) {
			return code
		}
	}
	return 0
}

// settleRegions gives a region to each field that has numbers with no country code, if
// the data tell it, and returns it instead if all agree. A wrong one would give a
// number a stranger's token, so a field in doubt gets none.
func (d *draft) settleRegions() (shared string) {
	var columns []*phoneColumn
	everywhere := tally{}
	for _, t := range d.tables {
		for _, f := range t.fields {
			if f.Spec.Namespace == normalise.Phone {
				columns = append(columns, t.phoneColumn(f, everywhere))
			}
		}
	}
	var regions []string
	for _, c := range columns {
		switch {
		case c.national != nil:
			c.Spec.Region = c.region(everywhere)
			regions, shared = append(regions, c.Spec.Region), c.Spec.Region
			if shared == "" {
				c.Advice = "if its numbers with no country code are of one country, give it that region, such as IE"
			}
		case len(c.coded) > 0: // a number that comes later without a code may be of any of these countries
			regions = append(regions, phonenumbers.GetRegionCodeForCountryCode(c.coded.winner()))
		}
	}
	if len(slices.Compact(regions)) != 1 {
		return ""
	}
	for _, c := range columns {
		c.Spec.Region = ""
	}
	return shared
}

// phoneColumn reads a field, and adds the codes of its numbers to everywhere.
func (t *table) phoneColumn(f *field, everywhere tally) *phoneColumn {
	c := &phoneColumn{field: f, beside: tally{}, coded: tally{}}
	isNational := func(v record.Value) bool {
		number, ok := normalise.ParsePhone(v.Reveal(), normalise.Form{})
		return ok && number.Country == ""
	}
	for _, v := range f.Values {
		number, _ := normalise.ParsePhone(v.Reveal(), normalise.Form{})
		code, err := strconv.Atoi(number.Country)
		if err == nil {
			c.coded[code]++
			everywhere[code]++
		} else if isNational(v) {
			c.national = append(c.national, v)
		}
	}
	rows := slices.DeleteFunc(slices.Clone(t.rows), func(row record.Value) bool {
		return descend(row, f.Path, func(v record.Value) bool { return !isNational(v) })
	})
	for _, country := range t.fields {
		if country.Spec.Namespace != classify.Country {
			continue
		}
		for v := range valuesOf(slices.Values(rows), country.Path) {
			c.beside[phonenumbers.GetCountryCodeForRegion(classify.CountryOf(v.Reveal()))]++
		}
	}
	delete(c.beside, 0)
	return c
}

// region goes by the nearest evidence that there is, and needs the numbers to fit the answer.
func (c *phoneColumn) region(everywhere tally) string {
	if len(c.beside) > 1 {
		return ""
	}
	for _, votes := range []tally{c.beside, c.coded, everywhere} {
		region := phonenumbers.GetRegionCodeForCountryCode(votes.winner())
		if c.mostly(func(v record.Value) bool { return fits(v, region, phonenumbers.IsPossibleNumber) }) {
			return region
		}
	}
	if len(c.beside) > 0 {
		return ""
	}
	if c.mostly(func(v record.Value) bool { return northAmerican.MatchString(v.Reveal()) }) {
		return "US"
	}
	return c.onlyPlan()
}

// onlyPlan returns the region whose numbering plan has the numbers, if just one does.
func (c *phoneColumn) onlyPlan() (found string) {
	for code := range phonenumbers.GetSupportedCallingCodes() {
		region := phonenumbers.GetRegionCodeForCountryCode(code)
		if !c.mostly(func(v record.Value) bool { return fits(v, region, phonenumbers.IsValidNumber) }) {
			continue
		}
		if found != "" {
			return ""
		}
		found = region
	}
	return found
}

func (c *phoneColumn) mostly(test func(record.Value) bool) bool {
	passed := len(c.national)
	for _, v := range c.national {
		if !test(v) {
			passed--
		}
		if !nearlyAll(passed, len(c.national)) {
			return false
		}
	}
	return true
}

// fits reports whether a number passes a test as one of a region's, and has a leading
// zero just if people write one there: 612 345 678 is not how the French write theirs.
func fits(v record.Value, region string, test func(*phonenumbers.PhoneNumber) bool) bool {
	number, err := phonenumbers.Parse(v.Reveal(), region)
	if err != nil || !test(number) {
		return false
	}
	zero := func(text string) bool { return strings.HasPrefix(phonenumbers.NormalizeDigitsOnly(text), "0") }
	if !phonenumbers.IsValidNumber(number) { // then the library writes it with no prefix
		number = phonenumbers.GetExampleNumberForType(region, phonenumbers.MOBILE)
	}
	return number != nil && (v.Kind() == record.Number || zero(v.Reveal()) == zero(phonenumbers.Format(number, phonenumbers.NATIONAL)))
}
