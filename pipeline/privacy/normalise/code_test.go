package normalise_test

import (
	"strings"
	"testing"

	"scrim/pipeline/privacy/normalise"
)

func TestCodesMatchInTheirUsualFormats(t *testing.T) {
	for _, spellings := range [][]string{
		{"123456789", "123-45-6789", "123 45 6789"},
		{"4111111111111111", "4111 1111 1111 1111", "4111-1111-1111-1111"},
		{"378282246310005", "3782 822463 10005", "3782 8224 6310 005"},
		{"30569309025904", "3056 930902 5904"},
		{"6205500000000000004", "6205 5000 0000 0000 004"},
		{"GB29NWBK60161331926819", "gb29 nwbk 6016 1331 9268 19", "GB29 NWBK 601613 31926819"},
		{"MT84MALT011000012345MTLCAST001S", "MT84 MALT 0110 0001 2345 MTLC AST0 01S"},
		{"QQ123456C", "QQ 12 34 56 C", "QQ 123456 C"},
		{"9434765919", "943 476 5919"},
		{"SW1A1AA", "sw1a 1aa"},
		{"INV-2024-000123", "inv 2024 000123", "INV2024-000123"},
	} {
		for _, other := range spellings[1:] {
			if got := normalise.Relate(spellings[0], form{}, other, form{}); got != normalise.Reformatted {
				t.Errorf("%s and %s are %s", spellings[0], other, got)
			}
		}
	}
}

func TestNoTwoGroupingsOfACodeShareAKey(t *testing.T) {
	for _, code := range []string{"12345678", "987654321", "9876543219", "987654321987", "38765432198765", "ABCD9876"} {
		seen := map[string]string{}
		for cuts := 1; cuts < 1<<(len(code)-1); cuts++ {
			var grouped strings.Builder
			for i := range len(code) {
				if grouped.WriteByte(code[i]); cuts>>i&1 == 1 || code[i] == 'D' {
					grouped.WriteByte('-')
				}
			}
			text := grouped.String()
			key := normalise.Key(text, form{})
			if other, ok := seen[key]; ok && other != text {
				t.Fatalf("%s and %s share the key %s", other, text, key)
			}
			seen[key] = text
		}
	}
}
