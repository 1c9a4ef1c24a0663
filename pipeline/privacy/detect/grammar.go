package detect

import (
	_ "embed"
	"math/bits"
	"strings"
	"sync"
)

var (
	//go:embed words/instructions.txt
	instructionFile string
	//go:embed words/signs.txt
	signFile string
	//go:embed words/weights.txt
	weightFile string
)

// A step of a pattern is a word from some sets, after at most skip others.
type step struct {
	sets   wordSets
	skip   int
	filler bool // only filler words may be skipped
	absent bool // no word within skip may be from the sets
	pause  bool // a colon, a comma or the end of the sentence must come next
	opens  bool // the word must open a clause, as an imperative does
}

const maxSets = 128

// wordSets has one bit for each named set of words.
type wordSets [maxSets / 64]uint64

func (a wordSets) meets(b wordSets) bool { return a[0]&b[0]|a[1]&b[1] != 0 }

func (a *wordSets) add(b wordSets) { a[0], a[1] = a[0]|b[0], a[1]|b[1] }

func (a wordSets) without(b wordSets) wordSets { return wordSets{a[0] &^ b[0], a[1] &^ b[1]} }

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

// A clue is a pattern, and the sign that it shows.
type clue struct {
	steps []step
	sign  feature
	needs wordSets // the text must have a word of one of these
}

// A grammar is the three files about instructions, ready to match.
type grammar struct {
	words   map[uint64]wordSets
	sets    map[string]wordSets
	clues   [maxSets][]clue // by the sets of their first step
	phrases [][]byte        // for scripts without spaces

	named   map[string]feature // every feature but the pairs
	weights [features]int8

	// The sets that the matcher itself needs.
	filler, negation, opener, everyday, mailbox, site, identifier, unlisted, ignore, orders wordSets

	vague wordSets // filler and unlisted words, which are no evidence
}

var instructions = sync.OnceValue(func() *grammar {
	g := &grammar{words: make(map[uint64]wordSets, 2048), sets: map[string]wordSets{}, named: map[string]feature{}}
	readWords(instructionFile, g.readSet)
	readWords(signFile, g.readSign)
	readWords(weightFile, g.readWeight)
	g.filler, g.negation, g.opener = g.sets["filler"], g.sets["not"], g.sets["opener"]
	g.negation.add(g.sets["subject"])
	g.mailbox, g.site, g.identifier, g.unlisted = g.sets["mailbox"], g.sets["site"], g.sets["identifier"], g.sets["unlisted"]
	g.ignore, g.orders, g.everyday = g.sets["ignore"], g.sets["orders"], g.sets["everyday"]
	g.vague = g.filler
	g.vague.add(g.unlisted)
	return g
})

func (g *grammar) readSet(heading []string) func(string) {
	name, set := heading[0], len(g.sets)
	if name == "phrases" {
		return func(phrase string) { g.phrases = append(g.phrases, []byte(squash(phrase))) }
	}
	var bit wordSets
	bit[set/64] = 1 << (set % 64)
	g.sets[name], g.named[name], g.named["^"+name] = bit, feature(set), firstOpening+feature(set)
	return func(word string) {
		sets := g.words[hashOf(word)]
		sets.add(bit)
		g.words[hashOf(word)] = sets
	}
}

func (g *grammar) readSign(heading []string) func(string) {
	sign := firstSign + feature(len(g.named)-2*len(g.sets))
	g.named["sign:"+heading[1]] = sign
	return func(text string) {
		steps := parsePattern(text, g.sets)
		c := clue{steps: steps, sign: sign}
		for _, st := range steps {
			if !st.absent {
				c.needs = st.sets
			}
		}
		for set := range steps[0].sets.each {
			g.clues[set] = append(g.clues[set], c)
		}
	}
}

func (g *grammar) readWeight(heading []string) func(string) {
	weight := atoi(heading[0][1:])
	if heading[0][0] == '-' {
		weight = -weight
	}
	return func(name string) {
		f := g.named[name]
		if first, second, ok := strings.Cut(name, ">"); ok {
			f = pair(int(g.named[first]), int(g.named[second]))
		}
		g.weights[f] = int8(weight)
	}
}

// parsePattern reads the notation that words/signs.txt describes.
func parsePattern(text string, named map[string]wordSets) (steps []step) {
	var next step
	for part := range strings.SplitSeq(text, ",") {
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
