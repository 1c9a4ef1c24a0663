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

// hasEvidence weighs each sentence, alone and with the one before it.
func (s *scan) hasEvidence(g *grammar, present wordSets) bool {
	before, now := &s.evidence[0], &s.evidence[1]
	*before = (*before)[:0]
	for i := pad; i < s.end; before, now = now, before {
		*now, i = s.sentence(g, present, i, (*now)[:0], &g.weights)
		sum := 0
		for _, f := range *now {
			if sum += int(g.weights[f]); g.weights[f] == decisive {
				return true
			}
		}
		both := sum
		for _, f := range *before {
			if !slices.Contains(*now, f) {
				both += int(g.weights[f])
			}
		}
		if max(sum, both) >= enough {
			return true
		}
	}
	return false
}

// decisive is the weight of a sign that no other words can outweigh.
const decisive = 127

// sentence appends, once each, the features with a weight of the sentence that starts at token i, and returns its end.
func (s *scan) sentence(g *grammar, present wordSets, i int, found []feature, weights *[features]int8) (_ []feature, end int) {
	const longest, reach = 40, 3
	add := func(f feature) {
		if weights[f] != 0 && !slices.Contains(found, f) {
			found = append(found, f)
		}
	}
	for end = i + 1; !s.afterSentence(end) && end < i+longest; {
		end++
	}
	for ; i < end; i++ {
		if s.sets[i] == (wordSets{}) {
			continue
		}
		opens, negated := s.opensClause(g, i), s.isNegated(g, i)
		var near wordSets
		for _, sets := range s.sets[i+1 : min(i+1+reach, end)] {
			near.add(sets)
		}
		near = near.without(g.vague)
		for set := range s.sets[i].without(g.vague).each {
			if add(feature(set)); opens {
				add(firstOpening + feature(set))
			}
			for other := range near.each {
				add(pair(set, other))
			}
		}
		for set := range s.sets[i].each {
			for n := range g.clues[set] {
				c := &g.clues[set][n]
				if (opens || !c.steps[0].opens) && (!negated || c.steps[0].opens) && present.meets(c.needs) && s.follows(g, i+1, c.steps[1:]) {
					add(c.sign)
				}
			}
		}
	}
	return found, end
}
