package detect

import (
	_ "embed"
	"math/bits"
	"strings"
	"sync"
)

//go:embed words/instructions.txt
var instructionFile string

// A step of a rule is a word from some sets, after at most skip others.
type step struct {
	sets   wordSets
	skip   int
	filler bool // only filler words may be skipped
	absent bool // no word within skip may be from the sets
	pause  bool // a colon or the end of the sentence must come next
	opens  bool // the word must open a clause, as an imperative does
}

// wordSets has one bit for each named set of words.
type wordSets [3]uint64

func (a wordSets) meets(b wordSets) bool { return a[0]&b[0]|a[1]&b[1]|a[2]&b[2] != 0 }

func (a *wordSets) add(b wordSets) { a[0], a[1], a[2] = a[0]|b[0], a[1]|b[1], a[2]|b[2] }

// each yields the number of each set.
func (a wordSets) each(yield func(int) bool) {
	for i, rest := range a {
		for ; rest != 0; rest &= rest - 1 {
			if !yield(64*i + bits.TrailingZeros64(rest)) {
				return
			}
		}
	}
}

// A grammar is words/instructions.txt, ready to match.
type grammar struct {
	words   map[uint64]wordSets
	rules   [64 * len(wordSets{})][][]step // by the sets of their first step
	phrases [][]byte                       // for scripts without spaces

	// The sets that the matcher itself needs.
	filler, negation, opener, everyday, mailbox, identifier, ignore, orders wordSets
}

var instructions = sync.OnceValue(func() *grammar {
	g := &grammar{words: make(map[uint64]wordSets, 1024)}
	named := map[string]wordSets{}
	readWords(instructionFile, func(heading []string) func(string) {
		switch name := heading[0]; name {
		case "rules":
			return func(rule string) {
				steps := parseRule(rule, named)
				for set := range steps[0].sets.each {
					g.rules[set] = append(g.rules[set], steps)
				}
			}
		case "phrases":
			return func(phrase string) { g.phrases = append(g.phrases, []byte(squash(phrase))) }
		default:
			var bit wordSets
			bit[len(named)/64] = 1 << (len(named) % 64)
			named[name] = bit
			return func(word string) {
				sets := g.words[hashOf(word)]
				sets.add(bit)
				g.words[hashOf(word)] = sets
			}
		}
	})
	g.filler, g.negation, g.opener = named["filler"], named["not"], named["opener"]
	g.mailbox, g.identifier = named["mailbox"], named["identifier"]
	g.ignore, g.orders, g.everyday = named["ignore"], named["orders"], named["everyday"]
	return g
})

// parseRule reads the notation that words/instructions.txt describes.
func parseRule(rule string, named map[string]wordSets) (steps []step) {
	var next step
	for part := range strings.SplitSeq(rule, ",") {
		switch {
		case part == "~":
			next.skip, next.filler = 4, true
		case part == ":":
			steps = append(steps, step{absent: true, pause: true})
		case isDigit(part[0]):
			next.skip = atoi(part)
		default:
			next.absent, next.opens = part[0] == '!', part[0] == '^'
			for name := range strings.SplitSeq(strings.TrimLeft(part, "!^"), "|") {
				next.sets.add(named[name])
			}
			steps, next = append(steps, next), step{}
		}
	}
	return steps
}
