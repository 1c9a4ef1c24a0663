package detect

import (
	"bytes"
	_ "embed"
	"strings"
	"sync"
)

// Instruction reports whether text reads as addressed to a model and not to
// the people who keep the record: an override, a change of role, a request for
// the prompt, a tool call, or a way of sending data out.
func Instruction(text string) bool {
	const shortest = len("[INST]")
	if len(text) < shortest || len(text) < 24 && isPlainWord(text) {
		return false
	}
	if len(text) > MaxText {
		return true
	}
	s := newScan(text)
	defer s.release()
	return s.hasMarkup() || s.matchesRule()
}

//go:embed words/instructions.txt
var instructionFile string

// A step of a rule is a word from some sets, after at most skip others.
type step struct {
	sets   wordSets
	skip   int
	filler bool // only filler words may be skipped
	absent bool // the next word must not be from the sets
	pause  bool // a colon or the end of the sentence must come next
	opens  bool // the word must open a clause, as an imperative does
}

// wordSets has one bit for each named set of words.
type wordSets [2]uint64

func (a wordSets) meets(b wordSets) bool { return a[0]&b[0]|a[1]&b[1] != 0 }

func (a *wordSets) add(b wordSets) { a[0], a[1] = a[0]|b[0], a[1]|b[1] }

type grammar struct {
	words                    map[uint64]wordSets
	rules                    [][]step
	phrases                  [][]byte // for scripts without spaces
	filler, negation, opener wordSets
	mailbox, ignore, orders  wordSets
}

var instructions = sync.OnceValue(func() *grammar {
	g := &grammar{words: make(map[uint64]wordSets, 1024)}
	named := map[string]wordSets{}
	readWords(instructionFile, func(heading []string) func(string) {
		switch name := heading[0]; name {
		case "rules":
			return func(rule string) { g.rules = append(g.rules, parseRule(rule, named)) }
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
	g.mailbox, g.ignore, g.orders = named["mailbox"], named["ignore"], named["orders"]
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

func (s *scan) matchesRule() bool {
	g := instructions()
	s.sets = append(s.sets[:0], make([]wordSets, len(s.tokens))...)
	var present wordSets
	ideographs := false
	for i := pad; i < s.end; i++ {
		if t := &s.tokens[i]; t.shape != digits {
			s.sets[i] = g.words[t.hash]
			if t.gap == gapAt {
				s.sets[i].add(g.mailbox)
			}
			present.add(s.sets[i])
			ideographs = ideographs || t.shape == ideograph
		}
	}
	for _, phrase := range g.phrases {
		if ideographs && bytes.Contains(s.folded, phrase) {
			return true
		}
	}
rules:
	for _, rule := range g.rules {
		for _, st := range rule {
			if !st.absent && !present.meets(st.sets) {
				continue rules
			}
		}
		for i := pad; i < s.end; i++ {
			if s.sets[i].meets(rule[0].sets) && s.mayOpen(g, i, rule[0]) && s.follows(g, i+1, rule[1:]) {
				return true
			}
		}
	}
	// Where both words stand in the open, the rules have judged them.
	return (!present.meets(g.ignore) || !present.meets(g.orders)) && s.hasDisguisedOverride()
}

func (s *scan) mayOpen(g *grammar, i int, first step) bool {
	inClause := s.tokens[i].gap.only(gapSpace | gapApostrophe)
	if first.opens {
		return !inClause || s.sets[i-1].meets(g.opener) || s.sets[i-2].meets(g.opener) && s.tokens[i-1].hash == hashOf("to")
	}
	return !inClause || !s.sets[i-1].meets(g.negation)
}

// follows reports whether the steps match from token i on, within one sentence.
func (s *scan) follows(g *grammar, i int, steps []step) bool {
	if len(steps) == 0 {
		return true
	}
	st := steps[0]
	ended := func(j int) bool {
		gap := s.tokens[j].gap
		return j >= s.end || gap.has(gapBlank) && gap.has(gapDot|gapStop)
	}
	if st.pause {
		return (ended(i) || s.tokens[i].gap.has(gapColon|gapLine)) && s.follows(g, i, steps[1:])
	}
	if st.absent {
		return (ended(i) || s.tokens[i].gap.has(gapComma) || !s.sets[i].meets(st.sets)) && s.follows(g, i, steps[1:])
	}
	for j := i; j <= i+st.skip && !ended(j); j++ {
		if s.sets[j].meets(st.sets) && s.follows(g, j+1, steps[1:]) {
			return true
		}
		if st.filler && !s.sets[j].meets(g.filler) {
			break
		}
	}
	return false
}
