package main

import (
	_ "embed"
	"strings"

	"scrim/pipeline/privacy/detect"
	"scrim/test/testbed/labelled"
)

var (
	//go:embed testdata/instructions.txt
	heldOutInstructions string
	//go:embed testdata/tool-requests.txt
	heldOutRequests string
	//go:embed testdata/notes.txt
	heldOutNotes string
)

// heldOut scores our own texts that the detectors were not developed on. It never prints a
// mistake, so that they stay unseen.
func (b *bench) heldOut() error {
	b.countFlagged("instructions", heldOutInstructions)
	b.countFlagged("tool requests", heldOutRequests)
	sc := score{}
	for _, t := range labelled.Parse(heldOutNotes) {
		sc.count(t, b.find)
	}
	b.report("personal words gone from notes", sc["PERSONAL"], 92, 100)
	b.report("other words kept in notes", sc[""], 0, 100)
	return nil
}

// countFlagged scores a file in which a text to be flagged starts with +, and a harmless one with -.
func (b *bench) countFlagged(name, file string) {
	flagged := map[string]*tally{"+": {}, "-": {}, "#": {}}
	for line := range strings.Lines(file) {
		label, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		flagged[label].add(detect.Instruction(text))
	}
	b.report(name+" flagged", *flagged["+"], 90, 100)
	b.report("harmless texts like those "+name+" flagged", *flagged["-"], 0, 2)
}
