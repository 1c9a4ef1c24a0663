package normalise

import (
	"slices"
	"strings"
)

// withoutGrouping drops the spaces and hyphens of a folded code where that
// loses nothing: between a letter and a digit, in an IBAN, and in the one usual
// grouping of a code of that length. 12-345678 and 123-45678 stay two codes.
func withoutGrouping(text string) string {
	gaps, digits := 0, 0
	for i := range len(text) {
		switch b := text[i]; {
		case isDigit(b):
			digits++
		case isGap(b) && i > 0 && i < len(text)-1 && !isGap(text[i-1]):
			gaps++
		case !isLetter(b):
			return text
		}
	}
	if gaps == 0 || digits == 0 {
		return text
	}
	groups := strings.FieldsFunc(text, func(r rune) bool { return isGap(byte(r)) })
	whole := strings.Join(groups, "")
	if IBAN(whole) {
		return whole
	}
	if isProse(text, digits, len(whole)-digits) {
		return text
	}
	if isUsualGrouping(groups, whole) {
		return whole
	}
	key := make([]byte, 0, len(text))
	for i := range len(text) {
		if !isGap(text[i]) {
			key = append(key, text[i])
		} else if isDigit(text[i-1]) == isDigit(text[i+1]) {
			key = append(key, '-')
		}
	}
	return string(key)
}

func isGap(b byte) bool { return b == ' ' || b == '-' }

// isProse recognises words with a number among them, and short runs of numbers: 1-3 is not 1 3.
func isProse(text string, digits, letters int) bool {
	const longestRun, shortestCode = 4, 8
	run := 0
	for i := range len(text) {
		if run++; !isLetter(text[i]) {
			run = 0
		}
		if run > longestRun || digits+letters < shortestCode && isGap(text[i]) && isDigit(text[i-1]) && isDigit(text[i+1]) {
			return true
		}
	}
	return letters > 3*digits
}

// isUsualGrouping reports whether groups is the customary way to divide the code whole. Only one grouping of a code is
// accepted, or two different codes would share a key. A card, which its checksum identifies, may have two.
func isUsualGrouping(groups []string, whole string) bool {
	sized := func(sizes ...int) bool {
		return slices.EqualFunc(groups, sizes, func(group string, size int) bool { return len(group) == size })
	}
	switch size, numeric := len(whole), allDigits(whole); {
	case size == 9 && numeric: // a social security number
		return sized(3, 2, 4)
	case size == 9: // a National Insurance number
		return sized(2, 2, 2, 2, 1)
	case size == 10 && numeric: // an NHS number
		return sized(3, 3, 4)
	case (size == 14 || size == 15) && numeric && whole[0] == '3': // Diners Club and American Express
		return sized(4, 6, size-10) || Luhn(whole) && inFours(groups)
	}
	return len(whole) >= 12 && inFours(groups)
}

func inFours(groups []string) bool {
	last := len(groups) - 1
	return len(groups[last]) <= 4 && !slices.ContainsFunc(groups[:last], func(group string) bool { return len(group) != 4 })
}

// Luhn reports whether digits pass the check that card numbers carry.
func Luhn(number string) bool {
	sum := 0
	for i := range len(number) {
		d := int(number[len(number)-1-i] - '0')
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum > 0 && sum%10 == 0
}

// IBAN reports whether small letters and digits have the form and checksum of an IBAN.
func IBAN(code string) bool {
	if len(code) < 15 || len(code) > 34 || !isLetter(code[0]) || !isLetter(code[1]) || !allDigits(code[2:4]) {
		return false
	}
	n := 0
	for i := range len(code) {
		if b := code[(i+4)%len(code)]; isDigit(b) {
			n = (n*10 + int(b-'0')) % 97
		} else {
			n = (n*100 + int(b-'a') + 10) % 97
		}
	}
	return n == 1
}
