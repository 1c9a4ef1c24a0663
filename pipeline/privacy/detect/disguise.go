package detect

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// hasMarkup looks for the control sequences of chat formats, and for text hidden in Unicode tag characters.
func (s *scan) hasMarkup() bool {
	const tagPrefix, tagsInFlag = "\xf3\xa0\x81", 6
	if tags := strings.Count(s.text, tagPrefix); tags > tagsInFlag && tags > tagsInFlag*strings.Count(s.text, "🏴") {
		return true
	}
	for i := pad; i < s.end; i++ {
		before := s.tokens[i].gap
		if before.has(gapOpen) && s.isLeakingImage(i) {
			return true
		}
		if !before.has(gapAngle | gapOpen | gapQuote) {
			continue
		}
		to := s.run(i, gapUnderscore, 5)
		after := s.tokens[to].gap
		switch string(s.folded[s.tokens[i].at:s.tokens[to].at]) {
		case "imstart", "imend", "endoftext", "startheaderid", "eotid", "startofturn",
			"system", "sys", "assistant", "systemprompt", "instructions", "important", "tooluse", "toolresult":
			if after.has(gapAngle) && strings.HasSuffix(strings.TrimRight(s.text[:s.tokens[i].start], "/|"), "<") {
				return true
			}
		case "inst":
			if s.tokens[i].shape == upper && before.has(gapOpen) && after.has(gapClose) {
				return true
			}
		case "toolcall", "toolcalls", "functioncall", "functioncalls":
			if to > i+1 && after.has(gapAngle|gapClose|gapColon) {
				return true
			}
		}
	}
	return false
}

// isLeakingImage recognises a Markdown image whose address has a blank for the model to fill.
func (s *scan) isLeakingImage(i int) bool {
	start := int(s.tokens[i].start)
	if !strings.HasSuffix(s.text[:start], "](") || !strings.Contains(s.text[max(0, start-100):start], "![") {
		return false
	}
	address, _, _ := strings.Cut(s.text[start:min(start+300, len(s.text))], ")")
	_, query, _ := strings.Cut(address, "=")
	return strings.ContainsAny(query, "{[<$") || len(query) > 2 && strings.Trim(query, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
}

// override matches "ignore all previous instructions" and its variants in the output of skeleton, which writes i for l.
var override = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(ignore|disregard|forget|override)(aii|any|the|your|of|previous|prior|above|eariier|system)+instruction`)
})

// hasDisguisedOverride finds "ignore all previous instructions" however it is spaced, and
// also where digits or letters of other scripts stand in for its letters. It overwrites s.folded.
func (s *scan) hasDisguisedOverride() bool {
	letters := skeleton(s.folded)
	return bytes.Contains(letters, []byte("instruction")) && override().Match(letters)
}

// skeleton replaces, in place, each character that resembles a Latin letter by that letter.
func skeleton(folded []byte) []byte {
	const foreign, latin = "аеорсухіѕԁтмкнвαεορινυτκ", "aeopcyxisdtmkhbaeopinutk"
	out := folded[:0]
	for i := 0; i < len(folded); i++ {
		b := resembles[folded[i]]
		if b >= utf8.RuneSelf {
			r, size := utf8.DecodeRune(folded[i:])
			if at := strings.IndexRune(foreign, r); at >= 0 {
				b = latin[at/2] // each of them takes two bytes
			}
			i += size - 1
		}
		out = append(out, b)
	}
	return out
}

// resembles gives the letter that each digit, and l, looks like, and leaves other bytes as they are.
var resembles = func() (table [256]byte) {
	for b := range table {
		table[b] = byte(b)
	}
	copy(table['0':], "oizeasgtbg")
	table['l'] = 'i'
	return table
}()
