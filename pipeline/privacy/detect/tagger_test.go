package detect

import (
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"scrim/test/testbed/labelled"
	"scrim/test/testbed/must"
)

var (
	fitTo  = flag.String("fit", "", "rebuild the dictionary and the tagger from this `folder`, which holds real-text/train and names")
	shared = flag.String("share", "/usr/share", "the `folder` under which Debian keeps the word lists")
)

// A lesson is a text to learn from. Lessons made from one text have the same origin.
type lesson struct {
	labelled.Text
	weight float32
	origin int
}

// A sample is one word to learn from.
type sample struct {
	rows                  []uint16
	prior, isName, weight float32
}

// samples returns the words of a lesson that the tagger would be asked about: in its first pass if there are
// no weights yet, else in its second. Places and firms count for less, since replacing one does little harm.
func (l lesson) samples(first network) (found []sample) {
	text, labels := l.Join()
	s := newScan(text)
	defer s.release()
	s.findAllButNames(new(Scanner), Personal, nil, 0)
	if s.choose(); first != "" {
		s.firstPass(first)
	}
	for _, i := range s.asked {
		label, odds := labels[s.tokens[i].start], s.guesses[i].odds
		share := map[string]float32{"": 1, labelled.Person: 1, labelled.Other: 0.1}[label]
		one := sample{prior: odds, isName: float32(btoi(label == labelled.Person)), weight: share * l.weight}
		switch {
		case share == 0 || odds <= unlikely || odds >= certain:
			continue
		case first == "":
			rows := s.firstTraits(i)
			one.rows = rows[:]
		default:
			rows := s.secondTraits(i)
			one.rows = rows[:]
		}
		found = append(found, one)
	}
	return found
}

// A draft is a network that is being fitted.
type draft [traitRows][units]float32

// train changes the rows that the samples use, unless they are frozen, by stochastic gradient descent.
// Traits are left out at random, the frail first ones most often, so that the others can stand alone.
func (d *draft) train(all []sample, rounds int, rate float32, frail int, frozen *[traitRows]bool, random *rand.Rand) {
	var kept []*[units]float32
	for step := range rounds * len(all) {
		s, omitted := &all[random.IntN(len(all))], omit(frail, random)
		var hidden [units]float32
		kept = kept[:0]
		for n, row := range s.rows {
			if omitted>>n&1 != 0 {
				continue
			}
			weights := &d[row]
			for u := range hidden {
				hidden[u] += weights[u]
			}
			if !frozen[row] {
				kept = append(kept, weights)
			}
		}
		odds := s.prior
		for u, h := range hidden {
			odds += max(h, 0) * (0.5 - float32(u%2))
		}
		miss := s.isName - float32(1/(1+math.Exp(float64(-odds))))
		if max(miss, -miss) < 0.002 {
			continue
		}
		change := miss * s.weight * rate * (1 - float32(step)/float32(rounds*len(all)))
		for u, h := range hidden {
			if by := change * (0.5 - float32(u%2)); h > 0 {
				for _, weights := range kept {
					weights[u] += by
				}
			}
		}
	}
}

// omit returns a bit for each trait to leave out: one in eight, but of the first few one in four, and now and then all of those.
func omit(frail int, random *rand.Rand) uint64 {
	half, first := random.Uint64, uint64(1)<<frail-1
	quarter := half()
	quarter &= half()
	return quarter&(first|half()) | first*bit(random.IntN(4) == 0)
}

func (d *draft) stored() network {
	stored := make([]byte, 0, traitRows*units)
	for _, row := range d {
		for _, weight := range row {
			stored = append(stored, byte(128+min(max(math.Round(float64(weight/weightScale)), -127), 127)))
		}
	}
	return network(stored)
}

// start gives small random weights to the rows of all but the first few traits.
func (d *draft) start(all []sample, frail int, random *rand.Rand) {
	for _, s := range all {
		for _, row := range s.rows[frail:] {
			if d[row] == [units]float32{} {
				for u := range units {
					d[row][u] = 0.15 * (random.Float32() - 0.45)
				}
			}
		}
	}
}

// fitTagger fits both passes. The second learns from what first passes make of the half of the texts that they have not seen.
func fitTagger(all []lesson, random *rand.Rand) network {
	const rounds, rate = 24, 0.014
	var halves [2][]sample
	for _, l := range all {
		halves[l.origin/4%2] = append(halves[l.origin/4%2], l.samples("")...)
	}
	var none, frozen [traitRows]bool
	var unseen [2]network
	for half, samples := range halves {
		d := new(draft)
		d.start(samples, spelt, random)
		d.train(samples, rounds/2, rate, spelt, &none, random)
		unseen[1-half] = d.stored()
	}
	var second []sample
	for _, l := range all {
		second = append(second, l.samples(unseen[l.origin/4%2])...)
	}
	d := new(draft)
	d.start(second, 0, random)
	d.train(second, 3, 0.01, 0, &none, random)
	for row := range d {
		frozen[row] = d[row] != [units]float32{} // so that the first pass, which shares the rows, leaves them as they are
	}
	first := slices.Concat(halves[0], halves[1])
	d.start(first, spelt, random)
	d.train(first, rounds, rate, spelt, &frozen, random)
	return d.stored()
}

// TestFitTheTagger checks that fitting to some of Scrim's own notes finds the names in the others.
// With -fit it learns from all of them and from the outside data, and stores the result.
func TestFitTheTagger(t *testing.T) {
	random, own := rand.New(rand.NewPCG(22, 1)), ownNotes()
	if *fitTo != "" {
		dictionary = string(buildDictionary(t))
		must.OK(t, os.WriteFile("words/dictionary.bin", []byte(dictionary), 0o600))
		must.OK(t, os.WriteFile("words/tagger.bin", []byte(fitTagger(lessons(realTexts(), own, random), random)), 0o600))
		return
	}
	var taught []lesson
	var unseen []sample
	for n, note := range own {
		if l := (lesson{note, 1, n}); n%5 == 0 {
			unseen = append(unseen, l.samples("")...)
		} else {
			taught = append(taught, l)
		}
	}
	weights := fitTagger(taught, random)
	var right, all [2]int // other words, and names
	for _, s := range unseen {
		all[int(s.isName)]++
		right[int(s.isName)] += btoi(weights.odds(s.rows) > 0 == (s.isName > 0))
	}
	if right[0] < all[0]*3/4 || right[1] < all[1]*3/4 || all[1] < 100 {
		t.Errorf("of %d other words and %d names, the first pass is right about %d and %d", all[0], all[1], right[0], right[1])
	}
}
