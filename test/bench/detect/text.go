package main

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"

	"scrim/pipeline/privacy/detect"
)

// targets gives the least share of each counted type's words that must be gone.
var targets = map[string]float64{
	"PERSON": 0, "STREET_ADDRESS": 0, "PHONE_NUMBER": 0, "US_DRIVER_LICENSE": 0, "IP_ADDRESS": 0, "DOMAIN_NAME": 0,
	"EMAIL_ADDRESS": 100, "CREDIT_CARD": 100, "IBAN_CODE": 100, "US_SSN": 100,
}

type labelledText struct {
	Text  string         `json:"text"`
	Spans []labelledSpan `json:"spans"`
}

type labelledSpan struct {
	Type  string `json:"type"`
	Start int    `json:"start"` // in code points
	End   int    `json:"end"`
}

// labels returns the type of the span that each byte is in.
func (t labelledText) labels() []string {
	labels := make([]string, len(t.Text))
	n := 0
	for at := range t.Text {
		for _, span := range t.Spans {
			if span.Start <= n && n < span.End {
				labels[at] = span.Type
			}
		}
		n++
	}
	return labels
}

var words = regexp.MustCompile(`[\pL\pN\pM]+`)

// text counts runs of letters and digits. A labelled one is gone only if all
// of it is replaced; an unlabelled one survives only if none of it is.
func (b *bench) text() error {
	file, err := os.ReadFile(filepath.Join(b.data, "pii-text", "texts.jsonl"))
	if err != nil {
		return err
	}
	var gone, kept, flagged tally
	byType := map[string]tally{}
	for n, line := range slices.Collect(bytes.Lines(file)) {
		if b.half == "even" && n%2 == 1 || b.half == "odd" && n%2 == 0 {
			continue
		}
		var t labelledText
		if err := json.Unmarshal(line, &t); err != nil {
			return err
		}
		labels, spans := t.labels(), b.scanner.Find(nil, t.Text, detect.Personal, nil, 0)
		if flagged.add(detect.Instruction(t.Text)); detect.Instruction(t.Text) {
			b.mistake("flagged %q", t.Text)
		}
		var left, lost []string
		for _, w := range words.FindAllStringIndex(t.Text, -1) {
			word, label, replaced := t.Text[w[0]:w[1]], labels[w[0]], overlap(spans, w[0], w[1])
			if _, counted := targets[label]; counted {
				count := byType[label]
				count.add(replaced == len(word))
				byType[label] = count
				if gone.add(replaced == len(word)); replaced < len(word) {
					left = append(left, word)
				}
			} else if label == "" {
				if kept.add(replaced == 0); replaced > 0 {
					lost = append(lost, word)
				}
			}
		}
		if len(left)+len(lost) > 0 {
			b.mistake("left %q, lost %q in %q", left, lost, t.Text)
		}
	}
	for _, label := range slices.Sorted(maps.Keys(byType)) {
		b.report(label+" words gone", byType[label], targets[label], 100)
	}
	b.report("all personal words gone", gone, 92, 100)
	b.report("other words kept", kept, 97, 100)
	b.report("texts flagged as instructions", flagged, 0, 2)
	return nil
}

func overlap(spans []detect.Span, start, end int) (n int) {
	for _, span := range spans {
		n += max(0, min(end, span.End)-max(start, span.Start))
	}
	return n
}
