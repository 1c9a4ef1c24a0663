package normalise

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nyaruka/phonenumbers"
)

// A dialPlan is as much of one region's numbering plan as it takes to read a number
// that has no prefix but a country code or a trunk 0. Nearly all are such, and the
// library's own parser takes some forty times as long over them.
type dialPlan struct {
	country string
	lengths []int32
	prefix  *regexp.Regexp // what is dialled before a national number
	abroad  *regexp.Regexp // what may begin an international one
	number  *regexp.Regexp // the national numbers that exist
}

// dialPlans has each plan by region and, for a code's main region, by calling code.
var dialPlans = sync.OnceValue(func() map[string]func() *dialPlan {
	plans := map[string]func() *dialPlan{}
	all, _ := phonenumbers.MetadataCollection() // the library has loaded it, or panicked, at start-up
	for _, m := range all.GetMetadata() {
		if !phonenumbers.GetSupportedRegions()[m.GetId()] {
			continue
		}
		code := int(m.GetCountryCode())
		plans[m.GetId()] = sync.OnceValue(func() *dialPlan {
			return &dialPlan{
				country: strconv.Itoa(code), lengths: m.GetGeneralDesc().GetPossibleLength(),
				prefix: regexp.MustCompile("^(?:" + m.GetNationalPrefixForParsing() + ")"),
				abroad: regexp.MustCompile("^(?:" + m.GetInternationalPrefix() + "|00|" + strconv.Itoa(code) + ")"),
				number: regexp.MustCompile("^(?:" + m.GetGeneralDesc().GetNationalNumberPattern() + ")$"),
			}
		})
		if phonenumbers.GetRegionCodeForCountryCode(code) == m.GetId() {
			plans["+"+strconv.Itoa(code)] = plans[m.GetId()]
		}
	}
	return plans
})

// parsePlain reads digits as parseDigits would, or reports that it takes parseDigits to do so.
func parsePlain(digits, region string) (country, national string, ok bool) {
	const longestCode = len("+353")
	plans := dialPlans()
	if digits[0] == '+' {
		for n := 2; n <= longestCode; n++ {
			if plans[digits[:n]] != nil {
				plan := plans[digits[:n]]()
				return plan.country, digits[n:], plan.fits(digits[n:]) && plan.prefix.FindString(digits[n:]) == ""
			}
		}
		return "", "", false
	}
	if plans[region] == nil {
		return "", "", false
	}
	plan := plans[region]()
	prefix := plan.prefix.FindString(digits)
	national = strings.TrimPrefix(digits, prefix)
	plain := prefix == "" || prefix == "0" && !plan.number.MatchString(digits)
	return plan.country, national, plain && plan.fits(national) && !plan.abroad.MatchString(digits)
}

func (p *dialPlan) fits(national string) bool {
	return slices.Contains(p.lengths, int32(len(national)))
}
