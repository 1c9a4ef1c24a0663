package main

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"scrim/pipeline/privacy/detect"
	"scrim/test/testbed/labelled"
)

// realGroups pools the files whose names start with one of the prefixes, and gives the least shares of name words gone and of others kept.
var realGroups = []struct {
	prefixes   string
	gone, kept float64
}{
	{"en", 93, 99.2}, {"en-ewt en-enron", 97, 0}, {"en-btc en-tweebank en-wnut", 0, 0},
	{"da", 90, 98}, {"de", 90, 98}, {"es", 90, 98}, {"fr", 90, 98}, {"pt", 90, 98}, {"ru", 90, 98}, {"sv", 90, 98}, {"zh", 85, 0},
}

// readReal returns the texts of real-text/measure whose files' names start with one of the prefixes.
func (b *bench) readReal(prefixes ...string) (all []labelled.Text, err error) {
	for _, prefix := range prefixes {
		files, _ := filepath.Glob(filepath.Join(b.data, "real-text", "measure", prefix+"*.jsonl"))
		for _, name := range files {
			texts, err := labelled.Read(name)
			if err != nil {
				return nil, err
			}
			all = append(all, texts...)
		}
	}
	return all, nil
}

// realText scores names in texts that people wrote and labelled.
func (b *bench) realText() error {
	var flagged tally
	for _, group := range realGroups {
		texts, err := b.readReal(strings.Fields(group.prefixes)...)
		if err != nil {
			return err
		}
		sc := score{}
		for _, t := range texts {
			if strings.Contains(group.prefixes, "-") { // part of a language, whose texts are examined already
				sc.count(t, b.find)
			} else {
				b.examine(t, sc, &flagged)
			}
		}
		b.report(group.prefixes+": name words gone", sc[labelled.Person], group.gone, 100)
		b.report(group.prefixes+": other words kept", sc[""], group.kept, 100)
	}
	b.report("texts flagged as instructions", flagged, 0, 0.2)
	return nil
}

// realSpeed times all the detectors on one core. It takes the best time of each few texts, so that other work disturbs it less.
func (b *bench) realSpeed() error {
	all, err := b.readReal("")
	if err != nil {
		return err
	}
	var texts []string
	for _, t := range all {
		text, _ := t.Join()
		texts = append(texts, text)
	}
	const rounds, together = 15, 50
	var spans []detect.Span
	times := make([][]time.Duration, (len(texts)+together-1)/together)
	for range rounds { // each round reads all the texts, so that none finds its words in the processor's cache from the last
		for n := range times {
			times[n] = append(times[n], fastestOf(1, 1, func() {
				for _, text := range texts[n*together : min((n+1)*together, len(texts))] {
					spans = b.scanner.Find(spans[:0], text, detect.Personal, nil, 0)
					detect.Instruction(text)
				}
			}))
		}
	}
	var took time.Duration
	for _, of := range times {
		took += slices.Min(of)
	}
	b.reportRate("as FREE_TEXT, and checked for instructions", texts, took, 20)
	return nil
}
