package detect

import (
	"slices"
	"strings"
	"unicode/utf8"

	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
)

// nameWords returns the folded words of a name, given names first, without titles.
func nameWords(v Value) []string {
	words := strings.Fields(normalise.Key(v.Text, v.Form))
	for i, word := range words {
		if !isPlainWord(word) {
			words[i] = squash(word)
		}
	}
	several := len(words) > 1
	return slices.DeleteFunc(words, func(word string) bool {
		return word == "" || several && (normalise.Title(word) || normalise.NameSuffix(word))
	})
}

func (x *index) addName(v Value, e entry) {
	words := nameWords(v)
	if len(x.names) == 0 {
		x.firstNamed = v.Owner
	}
	x.severalNamed = x.severalNamed || v.Owner != x.firstNamed
	x.names[e.value] = slices.Clip(words[:min(len(words), 2*maxName)])
	x.addFullName(words, e)
	x.addParts(words, e)
	if plain := normalise.Transliterate(v.Text); plain != v.Text {
		v.Text = plain
		respelled := nameWords(v)
		x.names[e.value] = append(x.names[e.value], respelled[:min(len(respelled), 2*maxName)]...)
		x.addFullName(respelled, e)
		x.addParts(respelled, e)
	}
}

func (x *index) addParts(words []string, e entry) {
	for i, word := range words {
		switch particle := normalise.Particle(word) && i < len(words)-1; {
		case particle && (i == 0 || !normalise.Particle(words[i-1])) && len(words) <= maxName: // van der Berg, Vanderberg
			surname := strings.Join(words[i:], "")
			x.names[e.value] = append(x.names[e.value], surname)
			x.parts.put(hashOf(surname), e)
			x.spell(surname, entry{owner: e.owner, value: e.value, tag: e.tag, use: useSurname})
		case particle || len(word) < 2:
		case isIdeographic(word) && len(word) > len("字"):
			x.spell(word, e)
		default:
			x.parts.put(hashOf(word), e)
		}
	}
}

func isIdeographic(word string) bool {
	r, _ := utf8.DecodeRuneInString(word)
	kind, _ := shapeOf(r, word[0])
	return kind == ideograph
}

// addFullName adds a name as written, with the family name first, and without middle names.
func (x *index) addFullName(words []string, e entry) {
	whole := 0
	for _, word := range words {
		if len(word) > 1 {
			whole++
		}
	}
	if len(words) == 1 && isIdeographic(words[0]) && len(words[0]) > len("字") {
		x.spell(words[0], e)
	}
	if len(words) < 2 || whole == 0 {
		return
	}
	if e.use = useFullName; whole == 1 {
		e.use = useInitials
	}
	last := len(words) - 1
	joined, cut := strings.Join(words, ""), 0
	for _, word := range words[:min(len(words), maxName)] {
		e.reversed = cut > 0
		x.spell(joined[cut:]+joined[:cut], e)
		cut += len(word)
	}
	if last > 1 && len(words[0]) > 1 && len(words[last]) > 1 {
		e.reversed = false
		x.spell(words[0]+words[last], e)
		e.reversed = true
		x.spell(words[last]+words[0], e)
	}
}

func (x *index) addPhone(v Value, e entry) {
	p, ok := normalise.ParsePhone(v.Text, v.Form)
	if !ok || len(p.National) < phoneTail {
		return
	}
	national := strings.TrimPrefix(p.National, "0")
	x.spell(national, e)
	x.spell("0"+national, e)
	if p.Country != "" {
		x.spell(p.Country+p.National, e)
	}
	x.facts.put(hashOf(p.National[len(p.National)-phoneTail:]), e)
}

// addAddress adds each line of several words, and its other spellings.
func (x *index) addAddress(v Value, e entry) {
	for line := range strings.FieldsFuncSeq(v.Text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if line = strings.TrimSpace(line); strings.Contains(line, " ") && len(line) >= minLiteral {
			x.spell(squash(line), e)
			x.spell(squash(normalise.Key(line, v.Form)), e)
			if v.Sensitive { // public text has no other detector of addresses
				x.spell(squash(normalise.UnabbreviatedStreet(line)), e)
			}
		}
	}
}

// addOrganisation adds the name without its legal form.
func (x *index) addOrganisation(v Value, e entry) {
	words := strings.Fields(normalise.Key(v.Text, v.Form))
	for n := len(words); n > 0; n-- {
		x.spell(squash(strings.Join(words[:n], "")), e)
		if !normalise.LegalForm(words[n-1]) || n < len(words)-2 {
			break
		}
	}
}

// addDate adds a date, in both readings if nothing says which is meant.
func (x *index) addDate(v Value, e entry) (added bool) {
	if v.Form.Layout == "" && v.Form.Namespace != normalise.DateOfBirth && strings.IndexAny(v.Text, "-/. ") <= 0 {
		return false
	}
	for i, layout := range [...]string{v.Form.Layout, "D/M/YYYY", "M/D/YYYY"} {
		iso, ok := normalise.Date(v.Text, normalise.Form{Layout: layout})
		if !ok {
			continue
		}
		year, month, day := iso[:4], iso[5:7], iso[8:]
		x.facts.put(dateHash(atoi(year), atoi(month), atoi(day)), e)
		x.facts.put(dateHash(atoi(year)%100, atoi(month), atoi(day)), e)
		x.spell(year+month+day, e)
		x.spell(day+month+year, e)
		x.spell(month+day+year, e)
		if added = true; i == 0 {
			break
		}
	}
	return added
}

func dateHash(year, month, day int) uint64 { return uint64(year*10000 + month*100 + day) }

// addAmount adds a number as it is, without trailing zeros, and with two decimals.
func (x *index) addAmount(number string, e entry) {
	number = strings.TrimPrefix(number, "-")
	if !strings.Contains(number, ".") && len(number) >= minStranger {
		x.spell(squash(number), e) // perhaps an account number, which is grouped in any way
	}
	e.use = useAmount
	reduced := record.Reduce(number)
	if whole, _, _ := strings.Cut(reduced, "."); len(whole) <= minOwnNumber {
		x.facts.put(amountHash(number), e)
	}
	padded := reduced
	if _, fraction, ok := strings.Cut(reduced, "."); !ok && len(reduced) >= minOwnNumber {
		padded += ".00"
	} else if len(fraction) == 1 {
		padded += "0"
	}
	for _, spelling := range [...]string{number, reduced, padded} {
		whole, fraction, _ := strings.Cut(spelling, ".")
		if len(reduced) >= minOwnNumber && len(spelling) <= maxAmount {
			e.decimals = int8(len(fraction))
			x.spell(squash(whole+fraction), e)
		}
	}
}

// atoi reads a few digits.
func atoi(text string) (n int) {
	for i := range len(text) {
		n = n*10 + int(text[i]-'0')
	}
	return n
}
