package detect

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// vendorPrefixes start the keys and tokens of common services; eyJ starts a JWT.
var vendorPrefixes = []string{
	"AKIA", "ASIA", "AIza", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "sk_live_", "sk_test_",
	"rk_live_", "whsec_", "sk-", "xoxb-", "xoxp-", "xoxa-", "xapp-", "npm_", "pypi-", "hf_", "shpat_", "SG.", "ya29.", "eyJ",
}

// keyAt returns the run of key characters that starts at token i, if it is long enough to be a key.
func (s *scan) keyAt(i int, punctuation string) string {
	const shortest = 20
	rest := s.text[s.tokens[i].start:]
	n := 0
	for n < len(rest) && (isAlnum(rest[n]) || strings.IndexByte(punctuation, rest[n]) >= 0) {
		n++
	}
	if n < shortest {
		return ""
	}
	return strings.TrimRight(rest[:n], ".")
}

func (s *scan) vendorKey(i int) int {
	start := int(s.tokens[i].start)
	if s.isNumber(i) || s.tokens[i].gap.only(gapHyphen|gapUnderscore|gapDot) {
		return 0
	}
	for _, prefix := range vendorPrefixes {
		if prefix[0] != s.text[start] || !strings.HasPrefix(s.text[start:], prefix) {
			continue
		}
		key := s.keyAt(i, "_-.")
		if prefix == "AKIA" || prefix == "ASIA" {
			if key = s.keyAt(i, ""); len(key) != 20 || key != strings.ToUpper(key) {
				return 0
			}
		} else if key == strings.ToLower(key) && len(key) < 32 {
			return 0 // sk-ii-facial-essence-75
		}
		if prefix == "AKIA" || strings.ContainsAny(key, "0123456789") || changesCase(key) > 8 {
			return s.reportBytes(start, start+len(key), KindSecret)
		}
	}
	return 0
}

// changesCase counts the changes between capitals, small letters and digits.
func changesCase(text string) (changes int) {
	for i := 1; i < len(text); i++ {
		if isAlnum(text[i]) && isAlnum(text[i-1]) && text[i]>>5 != text[i-1]>>5 {
			changes++
		}
	}
	return changes
}

// randomKey finds a long run that mixes capitals, small letters and digits as no word or reference does.
func (s *scan) randomKey(i int) int {
	if s.tokens[i].gap.only(gapHyphen | gapUnderscore | gapPlus | gapSlash) {
		return 0
	}
	key := s.keyAt(i, "_-+/")
	if len(key) < 24 || changesCase(key)*5 < len(key)*2 || key == strings.ToUpper(key) || key == strings.ToLower(key) || !strings.ContainsAny(key, "0123456789") {
		return 0
	}
	start := int(s.tokens[i].start)
	return s.reportBytes(start, len(s.text)-len(strings.TrimLeft(s.text[start+len(key):], "=")), KindSecret)
}

// privateKey finds a PEM block, to the end of the text if it is not closed.
func (s *scan) privateKey(i int) int {
	const begin, end = "-----BEGIN ", "PRIVATE KEY"
	start := int(s.tokens[i].start) - len("-----")
	if start < 0 || !strings.HasPrefix(s.text[start:], begin) {
		return 0
	}
	header := strings.Index(s.text[start:min(start+48, len(s.text))], end)
	if header < 0 {
		return 0
	}
	_, rest, _ := strings.Cut(s.text[start+header+len(end):], end)
	return s.reportBytes(start, len(s.text)-len(strings.TrimLeft(strings.TrimPrefix(rest, " BLOCK"), "-")), KindSecret)
}

// labelledSecret finds the value in "password: x", "PIN is 1234" or "Bearer x".
func (s *scan) labelledSecret(i int) int {
	if !s.is(i, secretCue) {
		return 0
	}
	weak, v := slices.Contains(weakSecretLabels, s.word(i)), i+1
	for v < i+4 && s.spaced(v) && s.tokens[v+1].gap.has(gapBlank) && isLinkWord(s.word(v)) {
		v++
	}
	if !weak {
		if to := s.symbolSecret(v, v > i+1); to != 0 {
			return to
		}
	}
	g := s.tokens[v].gap
	if s.tokens[v].shape == blank || !g.has(gapSpace|gapColon|gapEquals) || g.has(gapDot|gapComma|gapLine) && !g.has(gapColon) {
		return 0
	}
	before := s.text[s.tokens[v-1].end:s.tokens[v].start]
	start := int(s.tokens[v].start) - len(unquoted(before[strings.LastIndexAny(before, " \t\n:=")+1:]))
	if phrase := s.quotedPhrase(start); phrase != "" && !weak && g.has(gapColon|gapEquals) && !g.has(gapComma) {
		return s.reportBytes(start, start+len(phrase), KindSecret)
	}
	if value := s.secretAt(start); s.isSecret(i, v, value, start+len(value)) {
		return s.reportBytes(start, start+len(value), KindSecret)
	}
	return 0
}

// weakSecretLabels have everyday meanings too, so what follows them must look like a secret.
var weakSecretLabels = strings.Fields("key token secret bearer code")

// quotedPhrase returns the text from start up to its closing quote, if a quote opens it and it is several words on one line.
func (s *scan) quotedPhrase(start int) string {
	value, quote := s.text[start:min(start+longestSecret, len(s.text))], s.text[start-1]
	if quote != '"' && quote != '\'' {
		return ""
	}
	n := s.closingQuote(start, value, quote)
	if n < 0 {
		n = strings.IndexByte(value, quote)
	}
	if n < 0 || !strings.Contains(value[:n], " ") || strings.Contains(value[:n], "\n") {
		return ""
	}
	return value[:n]
}

// isSecret judges the value that follows the label at token i. It starts at token v and ends at byte end.
func (s *scan) isSecret(i, v int, value string, end int) bool {
	label, g := s.word(i), s.tokens[v].gap
	hasDigit, oneWord := strings.ContainsAny(value, "0123456789"), int(s.tokens[v+1].start) >= end
	switch {
	case len(value) < 3, s.dateAt(v).to != 0, label == "code" && !slices.Contains(secretCodes, s.word(i-1)):
		return false
	case label != "code" && slices.Contains(weakSecretLabels, label) && (len(value) < 12 || !hasDigit && changesCase(value) < 4):
		return false
	case hasDigit:
		return true
	case oneWord && s.is(v, ordinary) && (!g.has(gapColon|gapEquals|gapQuote|gapApostrophe) || s.spaced(v+1) && !g.has(gapEquals)):
		return false // password reset, PIN is blocked
	}
	prose := v == i+1 || s.is(v, rare) && hasEnding(s.word(v), 3, adjectiveEndings) || !oneWord && s.is(v, ordinary)
	return !prose || g.has(gapColon|gapEquals|gapQuote)
}

const longestSecret = 512

// symbolSecret finds a password without letters or digits in the gap before token v.
// It takes two different symbols, since one repeated is a mask or a blank to fill.
func (s *scan) symbolSecret(v int, linked bool) int {
	const shortest, symbols = 4, "!#$%&*+-/:=?@^_|~"
	end := int(s.tokens[v].start)
	rest := strings.TrimLeft(s.text[s.tokens[v-1].end:end], "\"' \t")
	if len(rest) < shortest {
		return 0
	}
	if rest[0] == ':' || rest[0] == '=' {
		rest = strings.TrimLeft(strings.TrimLeft(rest[1:], " \t"), `"'`)
	} else if !linked {
		return 0
	}
	start := end - len(rest)
	value := s.secretAt(start)
	first := strings.IndexAny(value, symbols)
	if len(value) < shortest || len(value) > len(rest) || first < 0 || !strings.ContainsAny(strings.ReplaceAll(value, value[first:first+1], ""), symbols) {
		return 0
	}
	return s.reportBytes(start, start+len(value), KindSecret)
}

// unquoted drops the quote that opens a value, and any brackets before it, from the symbols that lead the value.
func unquoted(lead string) string {
	opening := len(lead) - len(strings.TrimLeft(lead, `"'\[({<>`))
	return lead[strings.LastIndexAny(lead[:opening], `"'`)+1:]
}

// secretAt returns the text from start up to a blank or a closing quote, without its sentence's punctuation.
func (s *scan) secretAt(start int) string {
	value := s.text[start:min(start+longestSecret, len(s.text))]
	if n := strings.IndexAny(value, " \t\r\n"); n >= 0 {
		value = value[:n]
	}
	if n := s.closingQuote(start, value, '"'); n >= 0 {
		value = value[:n]
	} else if len(value) == longestSecret {
		return ""
	}
	bare := strings.TrimRight(value, ".,;)'")
	if strings.Contains(bare, "(") && strings.HasPrefix(value[len(bare):], ")") {
		return value[:len(bare)+1]
	}
	return bare
}

// closingQuote returns the place of the quote that ends a value, which is the text from start, or -1.
// A quote is part of the value if the value goes on after it, or if it is escaped and the opening one is not.
func (s *scan) closingQuote(start int, value string, quote byte) int {
	escapes := s.text[start-1] == quote && !strings.HasSuffix(s.text[:start-1], `\`)
	for n := 0; n < len(value); n++ {
		if escapes && value[n] == '\\' {
			n++
		} else if value[n] == quote && (n+1 == len(value) || value[n+1] >= utf8.RuneSelf || strings.IndexByte(" \t\r\n.,;:?)]}<>/", value[n+1]) >= 0) {
			return n
		}
	}
	return -1
}

// isLinkWord reports whether a word can stand between a label and its value: "PIN was changed to 1234".
func isLinkWord(word string) bool { return slices.Contains(linkWords, word) }

var (
	linkWords   = strings.Fields("is was to now set reset changed number code ist est es lautet")
	secretCodes = strings.Fields("security access door gate alarm verification safe entry") // the kinds of "code" that are secret
)

// adjectiveEndings tell "the password is expired" from "the password is sunshine".
var adjectiveEndings = strings.Fields("ed ing able ible ive less ous ful")
