// Package labelled reads the texts that the detectors are fitted to and measured on.
package labelled

import (
	"bytes"
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The labels of real-text.
const (
	Person   = "PERSON"
	Other    = "OTHER_ENTITY" // a place, a firm or the like
	Unscored = "UNSCORED"     // a link or a handle; it prevails over any other label
)

// A Piece is some of a text with its label, which is empty for plain words.
type Piece struct{ Text, Label string }

// A Text is its pieces, in order.
type Text []Piece

// Join returns the whole text, and the label of each of its bytes.
func (t Text) Join() (text string, labels []string) {
	var whole strings.Builder
	for _, p := range t {
		whole.WriteString(p.Text)
		labels = append(labels, slices.Repeat([]string{p.Label}, len(p.Text))...)
	}
	return whole.String(), labels
}

var pieces = regexp.MustCompile(`«(\S+) ([^»]*)»|([^«]+)`)

// Parse reads one text from each line, in which «LABEL words» marks a piece and \n is a line break. A line that starts with "# " is a comment.
func Parse(file string) (texts []Text) {
	for line := range strings.Lines(file) {
		var t Text
		for _, m := range pieces.FindAllStringSubmatch(strings.ReplaceAll(strings.TrimSpace(line), `\n`, "\n"), -1) {
			t = append(t, Piece{m[2] + m[3], m[1]})
		}
		if len(t) > 0 && !strings.HasPrefix(line, "# ") {
			texts = append(texts, t)
		}
	}
	return texts
}

// A span counts code points. It is stored as an object, or as [start, end, type].
type span struct {
	Start int    `json:"start"`
	End   int    `json:"end"`
	Type  string `json:"type"`
}

func (s *span) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		var parts [3]jsontext.Value
		err := json.Unmarshal(data, &parts)
		return cmp.Or(err, json.Unmarshal(parts[0], &s.Start), json.Unmarshal(parts[1], &s.End), json.Unmarshal(parts[2], &s.Type))
	}
	type object span
	return json.Unmarshal(data, (*object)(s))
}

// Read reads a file in which each line is a JSON object with a text and its spans.
func Read(path string) (texts []Text, err error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(file) {
		var stored struct {
			Text  string `json:"text"`
			Spans []span `json:"spans"`
		}
		if err := json.Unmarshal(line, &stored); err != nil {
			return nil, err
		}
		texts = append(texts, cut([]rune(stored.Text), stored.Spans))
	}
	return texts, nil
}

func cut(text []rune, spans []span) (t Text) {
	labels := make([]string, len(text))
	for _, s := range spans {
		for i := s.Start; i < min(s.End, len(text)); i++ {
			if labels[i] != Unscored {
				labels[i] = s.Type
			}
		}
	}
	for start, end := 0, 1; end <= len(text); end++ {
		if end == len(text) || labels[end] != labels[start] {
			t, start = append(t, Piece{string(text[start:end]), labels[start]}), end
		}
	}
	return t
}
