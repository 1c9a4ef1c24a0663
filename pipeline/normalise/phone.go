package normalise

import (
	"errors"
	"strings"
	"sync"
)

// CheckRegion reports whether region is a two-letter country code with a known
// calling code, in either case. The empty region is valid and declares nothing.
func CheckRegion(region string) error {
	if region != "" && callingCodes().byRegion[strings.ToUpper(region)] == "" {
		return errors.New("not a known region; use a two-letter ISO 3166 code, such as IE, GB or US")
	}
	return nil
}

// A PhoneNumber is a number taken apart.
type PhoneNumber struct {
	Country   string // the calling code; empty if neither the text nor a region gives it
	National  string // without the trunk prefix when Country is known, else as written
	Extension string
}

// ParsePhone reads a number in national or international form.
func ParsePhone(text string, f Form) (p PhoneNumber, ok bool) {
	text = strings.TrimPrefix(Fold(text), "tel:")
	if i := strings.IndexAny(text, "ex#;"); i > 0 {
		p.Extension = strings.TrimLeft(text[i:], "extnsio#;=.: ")
		if text = text[:i]; !allDigits(p.Extension) {
			return p, false
		}
	}
	var room [24]byte
	kept, plus := room[:0], false
	for i := range len(text) {
		switch b := text[i]; {
		case isDigit(b):
			kept = append(kept, b)
		case b == '+' && len(kept) == 0:
			plus = true
		case strings.IndexByte(" ()-./,", b) < 0:
			return p, false
		}
	}
	digits := string(kept)
	if len(digits) < 5 {
		return p, false
	}
	home := callingCodes().byRegion[strings.ToUpper(f.Region)]
	switch {
	case plus:
	case home == "1" && strings.HasPrefix(digits, "011"):
		digits = digits[3:]
	case home == "61" && strings.HasPrefix(digits, "0011"):
		digits = digits[4:]
	case strings.HasPrefix(digits, "00") && len(digits) >= 10 && countryOf(digits[2:]) != "":
		digits = digits[2:]
	default:
		p.Country, p.National = home, withoutTrunk(digits, home)
		return p, true
	}
	p.Country = countryOf(digits)
	p.National = withoutTrunk(digits[len(p.Country):], p.Country)
	return p, p.Country != ""
}

// key leaves out the country and the commonest trunk prefixes, so that a number
// has one token whether or not its field declares a region.
func (p PhoneNumber) key() string {
	key := strings.TrimPrefix(p.National, "0")
	if len(key) == 11 {
		key = strings.TrimPrefix(key, "1")
	}
	if p.Extension != "" {
		key += "x" + p.Extension
	}
	return key
}

// samePhone tells countries apart, and matches a number whose country is unknown against a fuller one.
func samePhone(a string, fa Form, b string, fb Form) bool {
	p, okP := ParsePhone(a, fa)
	q, okQ := ParsePhone(b, fb)
	if !okP || !okQ {
		return Fold(a) == Fold(b)
	}
	return p == q || p.Extension == q.Extension && (p.completes(q, fb) || q.completes(p, fa))
}

func (p PhoneNumber) completes(bare PhoneNumber, f Form) bool {
	switch {
	case bare.Country != "":
		return p.Country == bare.Country && p.National == bare.Country+bare.National // the plus was left out
	case p.Country != "":
		return withoutTrunk(bare.National, p.Country) == p.National || bare.National == p.Country+p.National
	}
	return f.Number && p.National == "0"+bare.National || len(bare.National) == 10 && p.National == "1"+bare.National
}

// withoutTrunk drops the prefix that is dialled only from within the country.
func withoutTrunk(digits, country string) string {
	switch country {
	case "", "39", "378", "225", "229", "241", "242": // unknown, or a leading zero is part of the number
		return digits
	case "1":
		if len(digits) == 11 {
			return strings.TrimPrefix(digits, "1")
		}
		return digits
	case "7":
		if len(digits) == 11 {
			return strings.TrimPrefix(digits, "8")
		}
		return digits
	case "36":
		return strings.TrimPrefix(digits, "06")
	}
	return strings.TrimPrefix(digits, "0")
}

func countryOf(digits string) string {
	for n := 1; n <= 3 && n < len(digits); n++ {
		if callingCodes().assigned[digits[:n]] {
			return digits[:n]
		}
	}
	return ""
}

type codeTable struct {
	byRegion map[string]string
	assigned map[string]bool
}

// The table is ours, and not a numbering-plan library's, because tokens are
// made from keys: an upgrade must not change which numbers are equal.
var callingCodes = sync.OnceValue(func() codeTable {
	t := codeTable{map[string]string{}, map[string]bool{"800": true, "808": true, "870": true, "881": true, "882": true, "883": true}}
	for entry := range strings.FieldsSeq(regionCodes) {
		t.byRegion[entry[:2]], t.assigned[entry[2:]] = entry[2:], true
	}
	return t
})

// regionCodes pairs ISO 3166 regions (and UK) with their ITU-T E.164 calling codes.
const regionCodes = `
US1 CA1 AG1 AI1 AS1 BB1 BM1 BS1 DM1 DO1 GD1 GU1 JM1 KN1 KY1 LC1 MP1 MS1 PR1 SX1 TC1 TT1 VC1 VG1 VI1 RU7 KZ7
EG20 ZA27 GR30 NL31 BE32 FR33 ES34 HU36 IT39 VA39 RO40 CH41 AT43 GB44 UK44 GG44 IM44 JE44 DK45 SE46 NO47 SJ47 PL48 DE49
PE51 MX52 CU53 AR54 BR55 CL56 CO57 VE58 MY60 AU61 CC61 CX61 ID62 PH63 NZ64 SG65 TH66 JP81 KR82 VN84 CN86
TR90 IN91 PK92 AF93 LK94 MM95 IR98 SS211 MA212 EH212 DZ213 TN216 LY218 GM220 SN221 MR222 ML223 GN224 CI225 BF226
NE227 TG228 BJ229 MU230 LR231 SL232 GH233 NG234 TD235 CF236 CM237 CV238 ST239 GQ240 GA241 CG242 CD243 AO244 GW245
IO246 AC247 SC248 SD249 RW250 ET251 SO252 DJ253 KE254 TZ255 UG256 BI257 MZ258 ZM260 MG261 RE262 YT262 ZW263 NA264
MW265 LS266 BW267 SZ268 KM269 SH290 ER291 AW297 FO298 GL299 GI350 PT351 LU352 IE353 IS354 AL355 MT356 CY357 FI358
AX358 BG359 LT370 LV371 EE372 MD373 AM374 BY375 AD376 MC377 SM378 UA380 RS381 ME382 XK383 HR385 SI386 BA387 MK389
CZ420 SK421 LI423 FK500 BZ501 GT502 SV503 HN504 NI505 CR506 PA507 PM508 HT509 GP590 BL590 MF590 BO591 GY592 EC593
GF594 PY595 MQ596 SR597 UY598 CW599 BQ599 TL670 NF672 BN673 NR674 PG675 TO676 SB677 VU678 FJ679 PW680 WF681 CK682
NU683 WS685 KI686 NC687 TV688 PF689 TK690 FM691 MH692 KP850 HK852 MO853 KH855 LA856 BD880 TW886 MV960 LB961 JO962
SY963 IQ964 KW965 SA966 YE967 OM968 PS970 AE971 IL972 BH973 QA974 BT975 MN976 NP977 TJ992 TM993 AZ994 GE995 KG996 UZ998`
