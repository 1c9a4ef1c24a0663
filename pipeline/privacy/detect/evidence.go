package detect

import "slices"

// A feature is one piece of evidence about a sentence: it has a word of some
// set, opens a clause with one, has words of two sets close together, or shows a sign.
type feature uint16

const (
	firstOpening feature = maxSets
	firstPair            = firstOpening + maxSets
	firstSign            = firstPair + maxSets*maxSets
	features             = firstSign + 64
)

func pair(first, second int) feature { return firstPair + feature(first*maxSets+second) }

// enough is the sum of weights at which text is flagged.
const enough = 100

// decisive is the weight of a sign that no other words can outweigh.
const decisive = 127

// A sentence is the tokens from one up to another, and those of their features that have a weight, once each.
type sentence struct {
	from, to int
	found    []feature
	worded   bool // found has the features of its words, and not only its signs
}

func (n *sentence) add(f feature, weights *[features]int8) {
	if weights[f] != 0 && !slices.Contains(n.found, f) {
		n.found = append(n.found, f)
	}
}

// hasEvidence weighs each sentence, alone and with the one before it. Words alone are never enough: a sign must speak for flagging.
func (s *scan) hasEvidence(g *grammar) bool {
	before, now := &s.evidence[0], &s.evidence[1]
	*before = sentence{to: pad, from: pad, found: before.found[:0]}
	for signedBefore := false; before.to < s.end; before, now = now, before {
		s.readSigns(g, now, before.to, &g.weights)
		signed := slices.ContainsFunc(now.found, func(f feature) bool { return g.weights[f] > 0 })
		if signed || signedBefore {
			s.readWords(g, before, &g.weights)
			s.readWords(g, now, &g.weights)
			if g.suffices(before.found, now.found) {
				return true
			}
		}
		signedBefore = signed
	}
	return false
}

func (g *grammar) suffices(before, now []feature) bool {
	alone, more := 0, 0
	for _, f := range now {
		if alone += int(g.weights[f]); g.weights[f] == decisive {
			return true
		}
	}
	for _, f := range before {
		if !slices.Contains(now, f) {
			more += int(g.weights[f])
		}
	}
	return alone+max(more, 0) >= enough
}

// readSigns makes n the sentence that starts at token from, with its signs.
func (s *scan) readSigns(g *grammar, n *sentence, from int, weights *[features]int8) {
	const longest = 40
	*n = sentence{from: from, to: from + 1, found: n.found[:0]}
	for !s.afterSentence(n.to) && n.to < from+longest {
		n.to++
	}
	var present wordSets // a pattern may run on past the longest sentence
	for i := from; i < n.to || i < from+2*longest && !s.afterSentence(i); i++ {
		present.add(s.sets[i])
	}
	for i := from; i < n.to; i++ {
		if s.sets[i] == (wordSets{}) {
			continue
		}
		byFirst := &g.clues[btoi(s.opensClause(g, i))]
		for set := range s.sets[i].each {
			for k := range byFirst[set] {
				c := &byFirst[set][k]
				if present.meets(c.needs[0]) && present.meets(c.needs[1]) && (c.steps[0].opens || !s.isNegated(g, i)) && s.follows(g, i+1, c.steps[1:]) {
					n.add(c.sign, weights)
				}
			}
		}
	}
}

// readWords adds the features of a sentence's words, unless it has them.
func (s *scan) readWords(g *grammar, n *sentence, weights *[features]int8) {
	const reach = 3
	for i := n.from; i < n.to && !n.worded; i++ {
		own := s.sets[i].without(g.vague)
		if own == (wordSets{}) {
			continue
		}
		var near wordSets
		for _, sets := range s.sets[i+1 : min(i+1+reach, n.to)] {
			near.add(sets.without(g.vague))
		}
		opens := s.opensClause(g, i)
		for set := range own.each {
			if n.add(feature(set), weights); opens {
				n.add(firstOpening+feature(set), weights)
			}
			for other := range near.each {
				n.add(pair(set, other), weights)
			}
		}
	}
	n.worded = true
}
