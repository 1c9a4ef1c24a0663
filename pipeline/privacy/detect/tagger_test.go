package detect

import (
	"bytes"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"scrim/test/testbed/must"
)

var (
	fitTo     = flag.String("fit", "", "rebuild the dictionary and the tagger from this `folder`, which holds real-text/train and names")
	wordLists = flag.String("dict", "/usr/share/dict", "the `folder` of Debian's word lists")
)

// A piece is some of a text, with its label: PERSON, "" for plain words, or another.
type piece struct{ text, label string }

// A sample is one word to learn from.
type sample struct {
	traits
	isName, weight float32
}

func realTexts() (texts [][]piece) {
	for _, name := range must.Get(filepath.Glob(filepath.Join(*fitTo, "real-text", "train", "*.jsonl"))) {
		for line := range bytes.Lines(must.Get(os.ReadFile(name))) {
			var stored struct {
				Text  string   `json:"text"`
				Spans [][3]any `json:"spans"`
			}
			if err := json.Unmarshal(line, &stored); err != nil {
				panic(err)
			}
			var pieces []piece
			runes, done := []rune(stored.Text), 0
			for _, span := range stored.Spans {
				if start, end := int(span[0].(float64)), int(span[1].(float64)); start >= done {
					pieces, done = append(pieces, piece{string(runes[done:start]), ""}, piece{string(runes[start:end]), span[2].(string)}), end
				}
			}
			texts = append(texts, append(pieces, piece{string(runes[done:]), ""}))
		}
	}
	return texts
}

func ownNotes() (texts [][]piece) {
	parts := regexp.MustCompile(`«(\S+) ([^»]*)»|[^«]+`)
	for line := range strings.Lines(string(must.Get(os.ReadFile("testdata/notes.txt")))) {
		var pieces []piece
		for _, m := range parts.FindAllStringSubmatch(strings.ReplaceAll(strings.TrimSpace(line), `\n`, "\n"), -1) {
			if m[1] == "" {
				m[2] = m[0]
			}
			pieces = append(pieces, piece{m[2], m[1]})
		}
		if !strings.HasPrefix(line, "# ") {
			texts = append(texts, pieces)
		}
	}
	return texts
}

// samples returns the words of a text that the tagger would be asked about. Places and firms
// count for less, since replacing one does little harm.
func samples(pieces []piece, weight float32) (found []sample) {
	var text strings.Builder
	var labels []string
	for _, p := range pieces {
		text.WriteString(p.text)
		labels = append(labels, slices.Repeat([]string{p.label}, len(p.text))...)
	}
	s := newScan(text.String())
	defer s.release()
	s.findAllButNames(new(Scanner), Personal, nil, 0)
	s.vote()
	for i := pad; i < s.end; i++ {
		label := labels[s.tokens[i].start]
		if share := map[string]float32{"": 1, "PERSON": 1, "OTHER_ENTITY": 0.3}[label]; share > 0 && s.isTagged(i) {
			found = append(found, sample{s.traits(i), float32(btoi(label == "PERSON")), share * weight})
		}
	}
	return found
}

// renamed gives a text other names of the same length and case, so that the tagger learns from what is around them.
func renamed(pieces []piece, random *rand.Rand, forenames, surnames []string) []piece {
	pieces = slices.Clone(pieces)
	for i, p := range pieces {
		words := strings.Fields(p.text)
		if p.label != "PERSON" || strings.ContainsAny(p.text, "@#.") {
			continue
		}
		for n, word := range words {
			from := forenames
			if n > 0 || len(words) == 1 && random.IntN(2) == 0 {
				from = surnames
			}
			switch words[n] = from[random.IntN(len(from))]; word {
			case strings.ToLower(word):
				words[n] = strings.ToLower(words[n])
			case strings.ToUpper(word):
				words[n] = strings.ToUpper(words[n])
			}
		}
		pieces[i].text = strings.Join(words, " ")
	}
	return pieces
}

// train fits the network by stochastic gradient descent. Traits of spelling are often left out, so that the others can stand alone.
func train(all []sample, random *rand.Rand) []byte {
	const rounds, rate, most = 10, 0.012, 127 * weightScale
	rows := make([][units]float32, traitRows+1)
	out := &rows[traitRows]
	for u := range out {
		out[u] = float32(u%2) - 0.5
	}
	for _, s := range all {
		for _, row := range s.traits[spelt:] {
			for u := range units {
				rows[row][u] = 0.1 * (random.Float32() - 0.45)
			}
		}
	}
	for step := range rounds * len(all) {
		s, unspelt := &all[random.IntN(len(all))], random.IntN(4) == 0
		kept := make([]uint16, 0, len(s.traits))
		var hidden [units]float32
		for n, row := range s.traits {
			if n >= spelt || !unspelt && random.IntN(4) > 0 {
				kept = append(kept, row)
				for u := range hidden {
					hidden[u] += rows[row][u]
				}
			}
		}
		var sum float32
		for u, h := range hidden {
			sum += max(h, 0) * out[u]
		}
		change := (s.isName - float32(1/(1+math.Exp(float64(-sum))))) * s.weight * rate * (1 - float32(step)/float32(rounds*len(all)))
		for u, h := range hidden {
			for _, row := range kept[:len(kept)*btoi(h > 0)] {
				rows[row][u] = min(max(rows[row][u]+change*out[u], -most), most)
			}
		}
	}
	var stored []byte
	for _, row := range rows {
		for _, weight := range row {
			stored = append(stored, byte(int8(math.Round(float64(weight/weightScale)))))
		}
	}
	return stored
}

// outsideSamples rebuilds the dictionary, and returns all that the shipped tagger learns from.
func outsideSamples(t *testing.T, random *rand.Rand) (all []sample) {
	filter := buildDictionary()
	must.OK(t, os.WriteFile("words/dictionary.bin", filter, 0o600))
	dictionary = string(filter)
	forenames, surnames := commonNames("forenames"), commonNames("surnames")
	for _, text := range realTexts() {
		all = append(all, samples(text, 1)...)
		all = append(all, samples(renamed(text, random, forenames, surnames), 0.5)...)
	}
	for _, note := range ownNotes() {
		for range 8 {
			all = append(append(all, samples(note, 1)...), samples(renamed(note, random, forenames, surnames), 1)...)
		}
	}
	return all
}

// TestFitTheTagger checks that training learns Scrim's own notes. With -fit it learns from the outside data too, and stores the result.
func TestFitTheTagger(t *testing.T) {
	random := rand.New(rand.NewPCG(22, 1))
	var all []sample
	if *fitTo != "" {
		all = outsideSamples(t, random)
	} else {
		for _, note := range ownNotes() {
			all = append(all, samples(note, 1)...)
		}
	}
	network, right := string(train(all, random)), 0
	for _, s := range all {
		right += btoi(odds(network, s.traits) > 0 == (s.isName > 0))
	}
	if right < len(all)*9/10 || len(all) < 100 {
		t.Fatalf("the network is right about %d of the %d words that it learned from", right, len(all))
	}
	if *fitTo != "" {
		must.OK(t, os.WriteFile("words/tagger.bin", []byte(network), 0o600))
	}
}
