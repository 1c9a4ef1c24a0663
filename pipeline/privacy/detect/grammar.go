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
	needs [2]wordSets // the sentence must have a word of each of these
}

// A grammar is the three files about instructions, ready to match.
type grammar struct {
	words       map[string]int // for the lexicon: an index into memberships
	memberships []wordSets     // each combination of sets that some word is in; the first is empty
	sets        map[string]wordSets
	clues       [2][maxSets][]clue // by whether the word opens a clause, and by the sets of their first step
	phrases     [][]byte           // for scripts without spaces

	named   map[string]feature // every feature but the pairs
	weights [features]int8

	// The sets that the matcher itself needs.
	filler, negation, opener, everyday, mailbox, site, identifier, unlisted, ignore, orders, send wordSets

	vague wordSets // filler and unlisted words, which are no evidence
}

var instructions = sync.OnceValue(func() *grammar {
	g := &grammar{sets: map[string]wordSets{}, named: map[string]feature{}}
	g.readSets()
	readWords(signFile, g.readSign)
	readWords(weightFile, g.readWeight)
	g.filler, g.negation, g.opener = g.sets["filler"], g.sets["not"], g.sets["opener"]
	g.negation.add(g.sets["subject"])
	g.mailbox, g.site, g.identifier, g.unlisted = g.sets["mailbox"], g.sets["site"], g.sets["identifier"], g.sets["unlisted"]
	g.ignore, g.orders, g.everyday, g.send = g.sets["ignore"], g.sets["orders"], g.sets["everyday"], g.sets["send"]
	g.vague = g.filler
	g.vague.add(g.unlisted)
	return g
})

func (g *grammar) readSets() {
	setsOf := make(map[string]wordSets, 4096)
	readWords(instructionFile, func(heading []string) func(string) {
		name, set := heading[0], len(g.sets)
		if name == "phrases" {
			return func(phrase string) { g.phrases = append(g.phrases, []byte(squash(phrase))) }
		}
		var bit wordSets
		bit[set/64] = 1 << (set % 64)
		g.sets[name], g.named[name], g.named["^"+name] = bit, feature(set), firstOpening+feature(set)
		return func(word string) {
			sets := setsOf[word]
			sets.add(bit)
			setsOf[word] = sets
		}
	})
	g.words, g.memberships = make(map[string]int, len(setsOf)), []wordSets{{}}
	index := map[wordSets]int{}
	for word, sets := range setsOf {
		if index[sets] == 0 {
			index[sets], g.memberships = len(g.memberships), append(g.memberships, sets)
		}
		g.words[word] = index[sets]
	}
}

func (g *grammar) readSign(heading []string) func(string) {
	sign := firstSign + feature(len(g.named)-2*len(g.sets))
	g.named["sign:"+heading[1]] = sign
	return func(text string) {
		steps := parsePattern(text, g.sets)
		c := clue{steps: steps, sign: sign, needs: [2]wordSets{steps[0].sets, steps[0].sets}}
		for _, st := range steps {
			if !st.absent {
				c.needs = [2]wordSets{st.sets, c.needs[0]}
			}
		}
		for set := range steps[0].sets.each {
			for opens := btoi(steps[0].opens); opens < len(g.clues); opens++ {
				g.clues[opens][set] = append(g.clues[opens][set], c)
			}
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
