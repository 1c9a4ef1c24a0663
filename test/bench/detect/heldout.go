package main

import (
	_ "embed"
	"strings"

	"scrim/pipeline/privacy/detect"
)

var (
	//go:embed testdata/instructions.txt
	heldOutInstructions string
	//go:embed testdata/notes.txt
	heldOutNotes string
)

// examples returns the lines of a file after the first, which describes them.
func examples(file string) []string { return strings.Split(strings.TrimSpace(file), "\n")[1:] }

// heldOut scores our own texts that the detectors were not developed on. It never prints a
// mistake, so that they stay unseen.
func (b *bench) heldOut() error {
	flagged := map[string]*tally{"+": {}, "-": {}}
	for _, line := range examples(heldOutInstructions) {
		label, text, _ := strings.Cut(line, " ")
		flagged[label].add(detect.Instruction(text))
	}
	b.report("instructions flagged", *flagged["+"], 90, 100)
	b.report("harmless texts flagged", *flagged["-"], 0, 2)

	var gone, kept tally
	for _, line := range examples(heldOutNotes) {
		var text string
		var personal []detect.Span
		for part := range strings.SplitSeq(strings.ReplaceAll(line, `\n`, "\n"), "»") {
			plain, marked, _ := strings.Cut(part, "«")
			text += plain + marked
			personal = append(personal, detect.Span{Start: len(text) - len(marked), End: len(text)})
		}
		spans := b.scanner.Find(nil, text, detect.Personal, nil, 0)
		for _, w := range words.FindAllStringIndex(text, -1) {
			if replaced := overlap(spans, w[0], w[1]); overlap(personal, w[0], w[1]) > 0 {
				gone.add(replaced == w[1]-w[0])
			} else {
				kept.add(replaced == 0)
			}
		}
	}
	b.report("personal words gone from notes", gone, 92, 100)
	b.report("other words kept in notes", kept, 0, 100)
	return nil
}
