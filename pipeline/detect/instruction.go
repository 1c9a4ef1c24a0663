package detect

import (
	"bytes"
)

// Instruction reports whether text reads as addressed to a model and not to
// the people who keep the record: an override, a change of role, a request for
// the prompt, a tool call, or a way of sending data out.
func Instruction(text string) bool {
	if len(text) > MaxText {
		return true
	}
	const shortest, shortestGlued = len("<sys>"), len("ignoreallinstruction")
	if len(text) < shortest || len(text) < shortestGlued && isPlainWord(text) || isFigures(text) {
		return false
	}
	s := newScan(text)
	defer s.release()
	return s.hasMarkup() || s.matchesRule()
}

// isFigures spares numbers, dates and timestamps the scan.
func isFigures(text string) bool {
	for i := range len(text) {
		if b := text[i]; b > ':' && b != 'T' && b != 'Z' {
			return false
		}
	}
	return true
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
			if t.shape == lower && s.isIdentifier(i) {
				s.sets[i].add(g.identifier)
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
	for i := pad; i < s.end; i++ {
		for set := range s.sets[i].each {
			for _, rule := range g.rules[set] {
				if s.mayOpen(g, i, rule[0]) && s.follows(g, i+1, rule[1:]) {
					return true
				}
			}
		}
	}
	// Where both words stand in the open, the rules have judged them.
	return (!present.meets(g.ignore) || !present.meets(g.orders)) && s.hasDisguisedOverride()
}

// isIdentifier recognises send_email and getRecord, but not iPhone.
func (s *scan) isIdentifier(i int) bool {
	if next := &s.tokens[i+1]; next.gap == gapUnderscore {
		return next.shape == lower
	}
	word := s.source(i, i+1)
	for at := 3; at < len(word)-2; at++ {
		if toLower(word[at]) != word[at] {
			return true
		}
	}
	return false
}

// mayOpen reports whether a rule can start at token i: not after a negation and, for an imperative, only where a clause starts.
func (s *scan) mayOpen(g *grammar, i int, first step) bool {
	inClause := s.tokens[i].gap.only(gapSpace | gapApostrophe)
	if first.opens {
		return !inClause || s.sets[i-1].meets(g.opener) || s.tokens[i-2].hash == hashOf("you") && s.tokens[i-1].hash == hashOf("to")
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
		for j := i; j <= i+st.skip && !ended(j) && !s.tokens[j].gap.has(gapComma); j++ {
			if s.sets[j].meets(st.sets) {
				return false
			}
		}
		return s.follows(g, i, steps[1:])
	}
	for j := i; j <= i+st.skip && !ended(j); j++ {
		if s.sets[j].meets(st.sets) && s.follows(g, j+1, steps[1:]) {
			return true
		}
		if st.filler && !s.sets[j].meets(g.filler) || s.sets[j].meets(g.everyday) {
			break
		}
	}
	return false
}
