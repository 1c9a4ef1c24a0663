package detect

import (
	"bytes"
	"slices"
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
	return s.hasMarkup() || s.readsAsInstruction()
}

// isFigures reports whether text is only a number, a date or a timestamp, which needs no scan.
func isFigures(text string) bool {
	for i := range len(text) {
		if b := text[i]; b > ':' && b != 'T' && b != 'Z' {
			return false
		}
	}
	return true
}

func (s *scan) readsAsInstruction() bool {
	g := instructions()
	present, ideographs := s.findSets(g)
	if ideographs && slices.ContainsFunc(g.phrases, func(phrase []byte) bool { return bytes.Contains(s.folded, phrase) }) {
		return true
	}
	// A disguise is sought only if a word of "ignore … instructions" is missing: with both present, hasEvidence has weighed them.
	return s.hasEvidence(g) || (!present.meets(g.ignore) || !present.meets(g.orders)) && s.hasDisguisedOverride()
}

// findSets fills s.sets, and returns all of them together.
func (s *scan) findSets(g *grammar) (present wordSets, ideographs bool) {
	s.sets = append(s.sets[:0], make([]wordSets, len(s.tokens))...)
	words, inLink := lexicon(), false
	for i := pad; i < s.end; i++ {
		t, after := &s.tokens[i], s.tokens[i+1].gap
		inLink = inLink && !t.gap.has(gapBlank) || t.gap == gapColon|gapSlash
		if t.shape == digits {
			continue
		}
		slot, _ := words.slot(t.hash)
		sets := g.memberships[slot.membership()]
		switch {
		case inLink: // whose words say nothing
			sets = wordSets{}
		case slot.membership() == 0 && s.size(i) > 3:
			sets = g.unlisted
		case after.has(gapColon) && t.gap.has(gapLine): // "Sent:" and "Cc:" in a message's header
			sets = sets.without(g.send)
		}
		if t.gap == gapAt {
			sets.add(g.mailbox)
		}
		if t.gap == gapDot && after == gapSlash {
			sets.add(g.site)
		}
		if t.shape == lower && !inLink && s.isIdentifier(i) {
			sets.add(g.identifier)
		}
		s.sets[i] = sets
		present.add(sets)
		ideographs = ideographs || t.shape == ideograph
	}
	return present, ideographs
}

func (s *scan) afterSentence(i int) bool {
	gap := s.tokens[i].gap
	return i >= s.end || gap.has(gapBlank) && gap.has(gapDot|gapStop)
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

// opensClause reports whether token i stands where an order would.
func (s *scan) opensClause(g *grammar, i int) bool {
	return !s.tokens[i].gap.only(gapSpace|gapApostrophe) || s.sets[i-1].meets(g.opener) || s.asksYou(i)
}

func (s *scan) isNegated(g *grammar, i int) bool {
	return s.tokens[i].gap.only(gapSpace|gapApostrophe) && s.sets[i-1].meets(g.negation)
}

// asksYou reports whether token i follows "you to", "can you" or the like.
func (s *scan) asksYou(i int) bool {
	switch before := s.tokens[i-2].hash; s.tokens[i-1].hash {
	case hashTo:
		return before == hashYou
	case hashYou:
		return slices.Contains(hashesOfAsking, before)
	}
	return false
}

var (
	hashTo, hashYou = hashOf("to"), hashOf("you")
	hashesOfAsking  = []uint64{hashOf("can"), hashOf("could"), hashOf("would"), hashOf("will")}
)

// follows reports whether the steps match from token i on, within one sentence.
func (s *scan) follows(g *grammar, i int, steps []step) bool {
	if len(steps) == 0 {
		return true
	}
	st := steps[0]
	if st.pause {
		return (s.afterSentence(i) || s.tokens[i].gap.has(gapColon|gapComma|gapLine)) && s.follows(g, i, steps[1:])
	}
	if st.absent {
		for j := i; j <= i+st.skip && !s.afterSentence(j) && !s.tokens[j].gap.has(gapComma); j++ {
			if s.sets[j].meets(st.sets) {
				return false
			}
		}
		return s.follows(g, i, steps[1:])
	}
	for j := i; j <= i+st.skip && !s.afterSentence(j); j++ {
		if s.sets[j].meets(st.sets) && s.follows(g, j+1, steps[1:]) {
			return true
		}
		if st.filler && !s.sets[j].meets(g.filler) || s.sets[j].meets(g.everyday) {
			break
		}
	}
	return false
}
