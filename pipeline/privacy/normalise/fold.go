package normalise

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Fold sets aside case, accents, character width, invisible characters and
// the amount of spacing. The result is for comparing, not for showing.
func Fold(text string) string {
	if isFolded(text) {
		return text
	}
	var room [128]byte
	out := room[:0]
	for _, r := range text {
		out = AppendFolded(out, r)
	}
	n := 0
	for _, b := range out {
		if b != ' ' || n > 0 && out[n-1] != ' ' {
			out[n] = b
			n++
		}
	}
	return strings.TrimSuffix(string(out[:n]), " ")
}

func isFolded(text string) bool {
	for i := range len(text) {
		switch b := text[i]; {
		case b < ' ' || b >= utf8.RuneSelf || 'A' <= b && b <= 'Z':
			return false
		case b == ' ' && (i == 0 || i == len(text)-1 || text[i-1] == ' '):
			return false
		}
	}
	return true
}

// AppendFolded appends what Fold makes of one character: nothing for an accent
// or an invisible character, and a space for any kind of space.
func AppendFolded(dst []byte, r rune) []byte {
	switch {
	case 'A' <= r && r <= 'Z':
		return append(dst, byte(r)+'a'-'A')
	case ' ' <= r && r < utf8.RuneSelf:
		return append(dst, byte(r))
	case 0 <= r && r < latinEnd:
		return append(dst, latin()[r]...)
	case 0x4E00 <= r && r <= 0x9FFF: // Han
		return utf8.AppendRune(dst, r)
	}
	return appendDecomposed(dst, r)
}

const latinEnd = 0x250

var latin = sync.OnceValue(func() (table *[latinEnd]string) {
	table = new([latinEnd]string)
	for r := range table {
		table[r] = string(appendDecomposed(nil, rune(r)))
	}
	return table
})

func appendDecomposed(dst []byte, r rune) []byte {
	var room [utf8.UTFMax]byte
	char := utf8.AppendRune(room[:0], r)
	if 0xAC00 <= r && r <= 0xD7A3 { // Hangul syllables have no table entry
		return append(dst, norm.NFD.String(string(r))...)
	}
	parts := norm.NFKD.Properties(char).Decomposition()
	// Some characters are not decomposed: 10² would become 102, and ´, which people type as an apostrophe, a space.
	if parts == nil || r == '´' || unicode.Is(unicode.No, r) {
		return appendPlain(dst, r)
	}
	for _, part := range string(parts) {
		dst = appendPlain(dst, part)
	}
	return dst
}

func appendPlain(dst []byte, r rune) []byte {
	r = unicode.ToLower(r)
	if plain := undecorated(r); plain != "" {
		return append(dst, plain...)
	}
	switch {
	case unicode.IsSpace(r):
		return append(dst, ' ')
	case unicode.Is(accents, r) || unicode.Is(unicode.Cf, r):
		return dst
	}
	return utf8.AppendRune(dst, r)
}

// accents are the marks that Fold drops, with variation selectors and blank fillers.
// Marks that make a different letter, such as Indic vowel signs, are not among them.
var accents = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x0300, Hi: 0x036F, Stride: 1}, {Lo: 0x0591, Hi: 0x05BD, Stride: 1}, {Lo: 0x064B, Hi: 0x0652, Stride: 1},
		{Lo: 0x115F, Hi: 0x1160, Stride: 1}, {Lo: 0x1AB0, Hi: 0x1AFF, Stride: 1}, {Lo: 0x1DC0, Hi: 0x1DFF, Stride: 1},
		{Lo: 0x20D0, Hi: 0x20FF, Stride: 1}, {Lo: 0xFE00, Hi: 0xFE0F, Stride: 1}, {Lo: 0xFE20, Hi: 0xFE2F, Stride: 1},
	},
	R32: []unicode.Range32{{Lo: 0xE0100, Hi: 0xE01EF, Stride: 1}},
}

// undecorated covers the letters and punctuation that Unicode does not decompose.
func undecorated(r rune) string {
	switch r {
	case 'ß':
		return "ss"
	case 'æ':
		return "ae"
	case 'œ':
		return "oe"
	case 'þ':
		return "th"
	case 'ø':
		return "o"
	case 'ł':
		return "l"
	case 'đ', 'ð':
		return "d"
	case 'ħ':
		return "h"
	case 'ı':
		return "i"
	case 'ŧ':
		return "t"
	case 'ς':
		return "σ"
	case '‘', '’', 'ʼ', '´':
		return "'"
	case '“', '”', '„':
		return `"`
	case '‐', '‒', '–', '—', '−':
		return "-"
	}
	return ""
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isLetter(b byte) bool { return 'a' <= b && b <= 'z' }

func allDigits(text string) bool {
	return text != "" && strings.Trim(text, "0123456789") == ""
}
