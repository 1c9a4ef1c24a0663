package normalise

import (
	"errors"
	"strconv"
	"strings"

	"github.com/nyaruka/phonenumbers"
)

// CheckRegion reports whether region is a two-letter country code with a known
// calling code, in either case. The empty region is valid and declares nothing.
func CheckRegion(region string) error {
	if region != "" && phonenumbers.GetCountryCodeForRegion(regionCode(region)) == 0 {
		return errors.New("not a known region; use a two-letter ISO 3166 code, such as IE, GB or US")
	}
	return nil
}

func regionCode(region string) string {
	if strings.EqualFold(region, "UK") {
		return "GB"
	}
	return strings.ToUpper(region)
}

// A PhoneNumber is a number taken apart.
type PhoneNumber struct {
	Country   string // the calling code; empty if neither the text nor a region gives it
	National  string // without the trunk prefix when Country is known, else as written
	Extension string
}

// ParsePhone reads a number in national or international form.
func ParsePhone(text string, f Form) (p PhoneNumber, ok bool) {
	digits, extension, ok := dialled(text)
	if !ok {
		return p, false
	}
	region := regionCode(f.Region)
	country, national, ok := parsePlain(digits, region)
	if ok {
		return PhoneNumber{country, national, extension}, true
	}
	p = PhoneNumber{National: digits, Extension: extension}
	number := parseDigits(digits, region)
	if number != nil {
		p.Country, p.National = strconv.Itoa(int(number.GetCountryCode())), phonenumbers.GetNationalSignificantNumber(number)
	}
	return p, p.National[0] != '+'
}

// dialled returns the digits of a text that is one number and nothing else, with
// its plus. The library would also take letters for digits, and the first of two
// numbers for the whole, which would make different values equal.
func dialled(text string) (digits, extension string, ok bool) {
	const fewest = 5
	text = strings.TrimPrefix(Fold(text), "tel:")
	if i := strings.IndexAny(text, "ex#;"); i > 0 {
		text, extension = text[:i], strings.TrimLeft(text[i:], "extnsio#;=.: ")
		if !allDigits(extension) {
			return "", "", false
		}
	}
	kept := make([]byte, 0, 24)
	for _, b := range []byte(text) {
		switch {
		case isDigit(b), b == '+' && len(kept) == 0:
			kept = append(kept, b)
		case strings.IndexByte(" ()-./,", b) < 0:
			return "", "", false
		}
	}
	return string(kept), extension, len(kept) >= fewest
}

// parseDigits returns nil if the country cannot be told.
func parseDigits(digits, region string) (number *phonenumbers.PhoneNumber) {
	if digits[0] == '+' || region != "" {
		number = parseOrNil(digits, region)
	}
	// Most countries dial abroad with 00, so people write it wherever they are.
	rest, abroad := strings.CutPrefix(digits, "00")
	if abroad && !whole(number) {
		foreign := parseOrNil("+"+rest, "")
		if whole(foreign) {
			return foreign
		}
	}
	return number
}

func parseOrNil(digits, region string) *phonenumbers.PhoneNumber {
	number, err := phonenumbers.Parse(digits, region)
	if err != nil {
		return nil
	}
	return number
}

// whole reports whether a number has a length that its country uses, area code included.
func whole(number *phonenumbers.PhoneNumber) bool {
	return number != nil && phonenumbers.IsPossibleNumberWithReason(number) == phonenumbers.IS_POSSIBLE
}

// key is the number in E.164 form. With no country it is the digits as written,
// which equal no number that has one: 612 345 678 rings in Spain and in Poland.
func (p PhoneNumber) key() string {
	key := p.National
	if p.Country != "" {
		key = "+" + p.Country + key
	}
	if p.Extension != "" {
		key += "x" + p.Extension
	}
	return key
}

// samePhone compares two values that are already known to be about one person, so
// unlike key it lets a number with no country take that of the other.
func samePhone(a string, fa Form, b string, fb Form) bool {
	p, okP := ParsePhone(a, fa)
	q, okQ := ParsePhone(b, fb)
	if !okP || !okQ {
		return Fold(a) == Fold(b)
	}
	return p == q || p.Extension == q.Extension && (p.completes(q, fb) || q.completes(p, fa))
}

// completes reports whether p is a fuller way to write bare.
func (p PhoneNumber) completes(bare PhoneNumber, f Form) bool {
	switch {
	case p.Country == "":
		return bare.Country == "" &&
			(f.Number && p.National == "0"+bare.National || len(bare.National) == 10 && p.National == "1"+bare.National)
	case bare.Country != "" && bare.Country != p.Country:
		return false
	case bare.National == p.Country+p.National: // the plus was left out
		return true
	case bare.Country != "":
		return false
	}
	code, _ := strconv.Atoi(p.Country) // written by ParsePhone
	there, _ := ParsePhone(bare.National, Form{Region: phonenumbers.GetRegionCodeForCountryCode(code)})
	return there.Country == p.Country && there.National == p.National
}
