package detect

import (
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"

	"scrim/pipeline/privacy/normalise"
)

// A token is a run of letters, a run of digits, or one character of a script
// that is written without spaces.
type token struct {
	hash       uint64 // the hash of its folded text
	start, end int32  // its bytes in the text
	at         int32  // where its folded text starts; it ends where the next token's starts
	gap        gap    // what stands between the previous token and this one
	class      class
	shape      shape
	claim      claim
}

// A gap is the set of kinds of character between two tokens; zero if they touch.
type gap uint32

const (
	gapSpace gap = 1 << iota
	gapLine      // a line break, a tab or an end of the text
	gapDot
	gapComma
	gapHyphen
	gapApostrophe
	gapColon
	gapAt
	gapSlash
	gapStop // ! ? ;
	gapOpen
	gapClose
	gapPlus
	gapUnderscore
	gapEquals
	gapQuote
	gapHash
	gapMoney
	gapAmpersand
	gapPercent
	gapAngle // < > |
	gapOther

	gapBlank = gapSpace | gapLine
)

// only reports whether g has nothing but the given kinds.
func (g gap) only(kinds gap) bool { return g&^kinds == 0 }

func (g gap) has(kinds gap) bool { return g&kinds != 0 }

// gaps is zero for letters, digits and the bytes of other characters.
var gaps = func() (table [256]gap) {
	for b := range utf8.RuneSelf {
		if !isAlnum(byte(b)) {
			table[b] = gapOther
		}
	}
	for i, chars := range [...]string{" ", "\n\r\t\v\f", ".", ",", "-", "'", ":", "@", "/", "!?;", "([", ")]", "+", "_", "=", "\"`", "#", "$", "&", "%", "<>|"} {
		for _, b := range chars {
			table[b] = 1 << i
		}
	}
	return table
}()

type shape uint8

const (
	blank       shape = iota // padding
	digits                   // 2024
	lower                    // murphy, iPhone
	capitalised              // Murphy, McCarthy, M
	upper                    // MURPHY
	caseless                 // a word of Arabic or Hebrew
	ideograph                // one character of Chinese, Japanese, Korean or Thai
)

// A claim says what a token has been found to be.
type claim uint8

const (
	taken    claim = 1 << iota // inside a span
	harmless                   // part of a date, a UUID or the like
	allowed                    // on the allow list
	ownPart                    // a part of a name on the owner's record
	named                      // part of a name whose extent is still open
	placed                     // part of an address
	tagged                     // part of a name, by the tagger

	settled = taken | harmless | allowed | placed
)

// pad is the number of blank tokens at each end, so that detectors can look
// that far around a token without checking bounds.
const pad = 8

// base is the multiplier of the polynomial hash of folded text.
const base = 0x9E3779B97F4A7C15

func hashOf[T string | []byte](text T) (h uint64) {
	for i := range len(text) {
		h = h*base + uint64(text[i])
	}
	return h
}

// tokenise fills s.tokens and s.folded. It reads ASCII itself, and leaves other characters to readUnicode.
func (s *scan) tokenise() {
	text := s.text
	const bytesPerToken = 4 // a little under that of prose, so a long text's tokens are not copied as they grow
	tokens, folded := slices.Grow(s.tokens[:0], len(text)/bytesPerToken), slices.Grow(s.folded[:0], len(text))
	for range pad {
		tokens = append(tokens, token{gap: gapLine})
	}
	g := gapLine
	for i := 0; i < len(text); {
		b := text[i]
		if kind := gaps[b]; kind != 0 {
			g |= kind
			i++
			continue
		}
		at, end, hash, form := len(folded), i, uint64(0), digits
		if isDigit(b) {
			for ; end < len(text) && isDigit(text[end]); end++ {
				hash, folded = hash*base+uint64(text[end]), append(folded, text[end])
			}
		} else {
			var small byte
			for ; end < len(text) && isLetter(text[end]); end++ {
				small |= text[end]
				hash, folded = hash*base+uint64(text[end]|0x20), append(folded, text[end]|0x20)
			}
			form = letterShape(b&0x20 == 0, small&0x20 != 0, end-i)
		}
		if end < len(text) && text[end] >= utf8.RuneSelf {
			var kind gap
			if folded, end, form, kind = readUnicode(text, i, folded[:at]); form == blank {
				g, i = g|kind, end
				continue
			}
			hash = hashOf(folded[at:])
		}
		tokens = append(tokens, token{})
		t := &tokens[len(tokens)-1] // filled in place, which is faster than copying it in
		t.hash, t.start, t.end, t.at, t.gap, t.shape = hash, int32(i), int32(end), int32(at), g, form
		g, i = 0, end
	}
	s.end = len(tokens)
	for range pad + 1 {
		tokens = append(tokens, token{start: int32(len(text)), end: int32(len(text)), at: int32(len(folded)), gap: g | gapLine})
	}
	s.tokens, s.folded = tokens, folded
}

func letterShape(startsLarge, hasSmall bool, letters int) shape {
	switch {
	case !startsLarge:
		return lower
	case hasSmall || letters == 1:
		return capitalised
	}
	return upper
}

// A character is what the tokeniser makes of one.
type character struct {
	shape        shape // digits, lower (any letter that has case), caseless, ideograph or blank
	gap          gap   // if it is blank
	large, small bool
}

// readCharacter appends the folding of r, which is nothing for an accent or an invisible character.
func readCharacter(folded []byte, r rune) ([]byte, character) {
	before := len(folded)
	if folded = normalise.AppendFolded(folded, r); len(folded) == before {
		return folded, character{}
	}
	if 0x4E00 <= r && r <= 0x9FFF { // Han
		return folded, character{shape: ideograph}
	}
	c := character{large: unicode.IsUpper(r), small: r != 'ß' && unicode.IsLower(r)}
	if c.shape, c.gap = shapeOf(r, folded[before]); c.gap == gapOther && unicode.IsDigit(r) {
		return append(folded[:before], asciiDigit(r)), character{shape: digits}
	}
	return folded, c
}

type foldedCharacter struct {
	folded string
	character
}

// alphabets has readCharacter's results for Latin, Greek and Cyrillic.
var alphabets = sync.OnceValue(func() []foldedCharacter {
	table := make([]foldedCharacter, 0x500)
	for r := range table {
		folded, c := readCharacter(nil, rune(r))
		table[r] = foldedCharacter{string(folded), c}
	}
	return table
})

// readUnicode reads the token that starts at a byte of text or, with the shape blank, one
// character of a gap. Invisible characters do not end a token.
func readUnicode(text string, start int, folded []byte) (_ []byte, end int, form shape, kind gap) {
	var startsLarge, hasSmall bool
	letters, table := 0, alphabets()
	end = start
	for i := end; i < len(text) && form != ideograph; {
		r, size := utf8.DecodeRuneInString(text[i:])
		before := len(folded)
		var c character
		if int(r) < len(table) {
			c = table[r].character
			for n := range len(table[r].folded) {
				folded = append(folded, table[r].folded[n])
			}
		} else {
			folded, c = readCharacter(folded, r)
		}
		i += size
		if form == blank && c.shape == blank {
			return folded[:before], i, blank, c.gap
		}
		if len(folded) == before {
			if r < 0x2000 && r != 0xAD { // an accent belongs to its letter
				end = i
			}
			continue
		}
		if form != blank && c.shape != form {
			folded = folded[:before]
			break
		}
		form, end = c.shape, i
		startsLarge, hasSmall = startsLarge || letters == 0 && c.large, hasSmall || c.small
		letters++
	}
	if form == lower {
		form = letterShape(startsLarge, hasSmall, letters)
	}
	return folded, end, form, 0
}

// shapeOf sorts a character, given the first byte of its folding, into digits,
// lower (any letter that has case), caseless, ideograph, or blank and a gap.
func shapeOf(r rune, first byte) (shape, gap) {
	switch {
	case r == '™' || r == '№' || r == 'º' || r == 'ª':
		return blank, gapOther
	case isDigit(first):
		return digits, 0
	case isLetter(first):
		return lower, 0
	case first < utf8.RuneSelf:
		return blank, gaps[first]
	case unicode.Is(unicode.Sc, r):
		return blank, gapMoney
	case r == '。':
		return blank, gapStop
	case !unicode.IsLetter(r) && !unicode.IsMark(r):
		return blank, gapOther
	case unicode.Is(unicode.Georgian, r): // which has capitals, but gives none to names
		return caseless, 0
	case unicode.IsLower(r) || unicode.IsUpper(r):
		return lower, 0
	case r >= 0x2E80 && r < 0xFB00 || r >= 0xFF66 || r >= 0x0E00 && r < 0x1200:
		return ideograph, 0
	}
	return caseless, 0
}

// asciiDigit converts a digit of any script. Unicode keeps each script's digits together, from zero to nine.
func asciiDigit(r rune) byte {
	zero := r
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return '0' + byte((r-zero)%10)
}

func isDigit(b byte) bool { return b-'0' < 10 }

func isLetter(b byte) bool { return (b|0x20)-'a' < 26 }

func isAlnum(b byte) bool { return isDigit(b) || isLetter(b) }
