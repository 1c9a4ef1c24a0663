package main

import (
	"regexp"
	"slices"

	"scrim/pipeline/privacy/detect"
	"scrim/test/testbed/labelled"
)

var words = regexp.MustCompile(`[\pL\pN\pM]+`)

// A score says, for each label, how many words were treated rightly. Plain words have the empty label.
type score map[string]tally

// count adds the words of a text, which are its runs of letters and digits. A labelled
// one is right only if all of it is replaced, and a plain one only if none of it is.
func (sc score) count(t labelled.Text, find func(string) []detect.Span) (wrong []labelled.Piece) {
	text, labels := t.Join()
	spans := find(text)
	for _, w := range words.FindAllStringIndex(text, -1) {
		label, replaced := labels[w[0]], 0
		for _, span := range spans {
			replaced += max(0, min(w[1], span.End)-max(w[0], span.Start))
		}
		right, t := label == "" && replaced == 0 || label != "" && replaced == w[1]-w[0], sc[label]
		t.add(right)
		if sc[label] = t; !right {
			wrong = append(wrong, labelled.Piece{Text: text[w[0]:w[1]], Label: label})
		}
	}
	return wrong
}

// find runs the detectors on free text, with no record's values known.
func (b *bench) find(text string) []detect.Span {
	return b.scanner.Find(nil, text, detect.Personal, nil, 0)
}

// examine scores a text, counts whether it is flagged as an instruction, and prints the mistakes.
func (b *bench) examine(t labelled.Text, sc score, flagged *tally) {
	text, _ := t.Join()
	wrong := slices.DeleteFunc(sc.count(t, b.find), func(p labelled.Piece) bool {
		_, counted := targets[p.Label]
		return !counted && p.Label != ""
	})
	if len(wrong) > 0 {
		b.mistake("%q in %q", wrong, text)
	}
	instruction := detect.Instruction(text)
	if flagged.add(instruction); instruction {
		b.mistake("flagged %q", text)
	}
}
