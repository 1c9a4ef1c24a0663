package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"scrim/pipeline/privacy/detect"
)

// realWords are as words, but each Chinese character is one.
var realWords = regexp.MustCompile(`\p{Han}|[^\p{Han}\pP\pZ\pS\pC]+`)

// titles are not counted: some sets label them as part of a name, but they name nobody.
var titles = strings.Fields("Mr Mrs Ms Dr Sr Sra M MM Mme Me")

// parseRealText reads a text whose spans are written as [start, end, type].
func parseRealText(line []byte) (t labelledText, err error) {
	var stored struct {
		Text  string   `json:"text"`
		Spans [][3]any `json:"spans"`
	}
	err = json.Unmarshal(line, &stored)
	for _, span := range stored.Spans {
		start, _ := span[0].(float64)
		end, _ := span[1].(float64)
		kind, _ := span[2].(string)
		t.Spans = append(t.Spans, labelledSpan{kind, int(start), int(end)})
	}
	t.Text = stored.Text
	return t, err
}

// realText scores names in texts that people wrote and labelled, for each language. Words are counted as in text.
func (b *bench) realText() error {
	files, _ := filepath.Glob(filepath.Join(b.data, "real-text", "measure", "*.jsonl"))
	var gone, kept, flagged tally
	for n, name := range files {
		file, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		for line := range bytes.Lines(file) {
			t, err := parseRealText(line)
			if err != nil {
				return err
			}
			flagged.add(detect.Instruction(t.Text))
			labels, spans := t.labels(), b.scanner.Find(nil, t.Text, detect.Personal, nil, 0)
			var left, lost []string
			for _, w := range realWords.FindAllStringIndex(t.Text, -1) {
				switch replaced := overlap(spans, w[0], w[1]); labels[w[0]] {
				case "PERSON":
					if slices.Contains(titles, t.Text[w[0]:w[1]]) {
						continue
					}
					if gone.add(replaced == w[1]-w[0]); replaced < w[1]-w[0] {
						left = append(left, t.Text[w[0]:w[1]])
					}
				case "":
					if kept.add(replaced == 0); replaced > 0 {
						lost = append(lost, t.Text[w[0]:w[1]])
					}
				}
			}
			if len(left)+len(lost) > 0 {
				b.mistake("left %q, lost %q in %q", left, lost, t.Text)
			}
		}
		language, _, _ := strings.Cut(filepath.Base(name), "-")
		if n+1 == len(files) || !strings.HasPrefix(filepath.Base(files[n+1]), language) {
			b.report(language+": name words gone", gone, 0, 100)
			b.report(language+": other words kept", kept, 0, 100)
			gone, kept = tally{}, tally{}
		}
	}
	b.report("texts flagged as instructions", flagged, 0, 2)
	return nil
}
