package detect

import (
	"sort"
	"strings"
	"sync"
	"unicode/utf8"
)

// A scan is the working state for one text.
type scan struct {
	text   string
	tokens []token // the text's tokens are those from pad up to end; the others are blank
	end    int
	folded []byte // the folded tokens, with nothing between them
	flat   string // folded, as a string

	scanner *Scanner
	level   Level
	known   *index // nil without known values
	owner   int
	style   style

	sums    sums // the prefix hashes of folded
	literal sums // the prefix hashes of the text in lower case
	found   []candidate

	guesses  []guess            // for the tagger: one for each token,
	asked    []int              // the tokens that may be names,
	bestOdds map[uint64]float32 // and the best odds of each likely word, by its hash

	sets     []wordSets  // for Instruction: the sets that each token is in
	evidence [2]sentence // and two sentences in a row
}

var scans = sync.Pool{New: func() any { return new(scan) }}

func newScan(text string) *scan {
	s := scans.Get().(*scan)
	s.text = text
	s.tokenise()
	return s
}

func (s *scan) release() {
	const worthKeeping = 1 << 20
	if len(s.text) <= worthKeeping {
		clear(s.bestOdds)
		*s = scan{
			tokens: s.tokens, folded: s.folded, sums: s.sums[:0], literal: s.literal[:0],
			guesses: s.guesses, asked: s.asked[:0], bestOdds: s.bestOdds, found: s.found[:0], sets: s.sets, evidence: s.evidence,
		}
		scans.Put(s)
	}
}

// squash returns the folded letters and digits of text.
func squash(text string) string {
	var room [64]byte
	letters := room[:0]
	for i := range len(text) {
		if b := text[i]; isAlnum(b) {
			letters = append(letters, toLower(b))
		} else if b >= utf8.RuneSelf {
			s := newScan(text)
			defer s.release()
			return string(s.folded)
		}
	}
	return string(letters)
}

// word returns the folded text of token i.
func (s *scan) word(i int) string { return s.words(i, i+1) }

// words returns the folded tokens from i up to j, with nothing between them.
func (s *scan) words(i, j int) string { return s.flat[s.tokens[i].at:s.tokens[j].at] }

// size returns the length of token i in folded bytes.
func (s *scan) size(i int) int { return int(s.tokens[i+1].at - s.tokens[i].at) }

// source returns the tokens from i up to j as they are written.
func (s *scan) source(i, j int) string { return s.text[s.tokens[i].start:s.tokens[j-1].end] }

func (s *scan) is(i int, c class) bool { return s.tokens[i].class&c != 0 }

func (s *scan) isNumber(i int) bool { return s.tokens[i].shape == digits }

func (s *scan) isCapital(i int) bool {
	return s.tokens[i].shape == capitalised || s.tokens[i].shape == upper
}

func (s *scan) hasLetters(i int) bool { return s.tokens[i].shape >= lower }

func (s *scan) free(i int) bool { return s.tokens[i].claim&settled == 0 && s.tokens[i].shape != blank }

// spaced reports whether only spaces stand between token i and the one before it.
func (s *scan) spaced(i int) bool { return s.tokens[i].gap == gapSpace }

// hasTellingCapital reports whether token i starts with a capital in a text that uses both cases.
func (s *scan) hasTellingCapital(i int) bool { return s.isCapital(i) && !s.style.uncased }

// glued reports whether token i continues a code such as AB12.
func (s *scan) glued(i int) bool {
	return s.tokens[i].gap == 0 && s.tokens[i].shape != ideograph && s.tokens[i-1].shape != ideograph
}

// cued reports whether a word of class c is among the few before token i, in its sentence.
func (s *scan) cued(i int, c class, reach int) bool { return s.cue(i, c, reach) != 0 }

// cue returns the nearest word of class c among the reach tokens before token i, in its sentence, or 0.
func (s *scan) cue(i int, c class, reach int) int {
	for j := i - 1; j >= i-reach; j-- {
		if s.is(j, c) {
			return j
		}
		if s.endsSentence(j + 1) {
			break
		}
	}
	return 0
}

// endsSentence reports whether a sentence ends just before token i.
func (s *scan) endsSentence(i int) bool {
	g := s.tokens[i].gap
	if !g.has(gapDot) || !g.has(gapBlank) || g.has(gapStop) {
		return g.has(gapStop)
	}
	return !s.is(i-1, abbreviation) && (s.size(i-1) > 1 || s.isNumber(i-1)) && !strings.HasSuffix(s.word(i-1), "str")
}

// tokensIn returns the tokens that lie wholly within the given bytes.
func (s *scan) tokensIn(start, end int) (from, to int) {
	own := s.tokens[pad:s.end]
	from = sort.Search(len(own), func(i int) bool { return int(own[i].start) >= start })
	to = sort.Search(len(own), func(i int) bool { return int(own[i].end) > end })
	return pad + from, pad + max(from, to)
}

func (s *scan) claim(i, j int, c claim) {
	for ; i < j; i++ {
		s.tokens[i].claim |= c
	}
}

// span returns the bytes of the tokens from i up to j, with the plus sign and
// opening bracket of a number that has them.
func (s *scan) span(i, j int, kind Kind, tag int) Span {
	start, end := int(s.tokens[i].start), int(s.tokens[j-1].end)
	if s.isNumber(i) && s.tokens[i].gap.has(gapPlus|gapOpen) {
		before := s.text[s.tokens[i-1].end:start]
		for _, lead := range [...]string{"+", "+ ", "＋", "(", "+"} {
			if lead != "(" || i+1 < j && s.tokens[i+1].gap.has(gapClose) {
				before = strings.TrimSuffix(before, lead)
			}
		}
		start = int(s.tokens[i-1].end) + len(before)
	}
	return Span{start, end, kind, tag}
}

// report records the tokens from i up to j as a span, unless they are allowed, and returns j.
func (s *scan) report(i, j int, kind Kind) int {
	if !s.allowed(i, j) {
		s.claim(i, j, taken)
		s.found = append(s.found, candidate{s.span(i, j, kind, -1), rankShape})
	}
	return j
}

// reportBytes is report for a span that does not end with its last token.
func (s *scan) reportBytes(start, end int, kind Kind) int {
	from, to := s.tokensIn(start, end)
	if from == to || !s.allowed(from, to) {
		s.claim(from, to, taken)
		s.found = append(s.found, candidate{Span{start, end, kind, -1}, rankShape})
	}
	return to
}
