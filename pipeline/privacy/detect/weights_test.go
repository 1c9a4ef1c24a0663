package detect

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write words/weights.txt from the examples in testdata")

// An example is the features of each sentence of a text, and of each two in a row.
type example struct {
	windows     [][]feature
	instruction bool
}

func readExamples(t *testing.T, g *grammar, name string, instruction bool) (examples []example) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	var every [features]int8
	for f := range every {
		every[f] = 1
	}
	for line := range strings.Lines(regexp.MustCompile(`(?m)«\S+ |»|^# .*`).ReplaceAllString(string(data), "")) {
		s, e := newScan(strings.ReplaceAll(line, `\n`, "\n")), example{instruction: instruction}
		s.findSets(g)
		var before []feature
		for i := pad; i < s.end; {
			var now sentence
			s.readSigns(g, &now, i, &every)
			s.readWords(g, &now, &every)
			e.windows = append(e.windows, now.found, slices.Compact(slices.Sorted(slices.Values(slices.Concat(before, now.found)))))
			before, i = now.found, now.to
		}
		if s.release(); len(before) > 0 {
			examples = append(examples, e)
		}
	}
	return examples
}

// fit is logistic regression on each example's strongest window. Features are left out at random,
// signs most often, so that the weights do not lean on patterns written for these very examples.
func fit(examples []example, grammatical *[features]bool) (weights [features]float64) {
	const rounds, rate, decay, bias = 300, 0.02, 0.004, -4.0
	random := rand.New(rand.NewPCG(1, 1))
	sum := func(window []feature) (total float64) {
		for _, f := range window {
			total += weights[f]
		}
		return total
	}
	for round := range rounds {
		for _, n := range random.Perm(len(examples)) {
			e := examples[n]
			window := e.windows[len(e.windows)-1]
			for _, other := range e.windows {
				if sum(other) > sum(window) {
					window = other
				}
			}
			kept := slices.DeleteFunc(slices.Clone(window), func(f feature) bool { return random.IntN(10) < 2+btoi(f >= firstSign) })
			miss := float64(btoi(e.instruction)) - 1/(1+math.Exp(-bias-sum(kept)/0.8))
			for _, f := range kept {
				weights[f] += rate * float64(rounds-round) / rounds * (miss - decay*weights[f])
				if grammatical[f] {
					weights[f] = min(weights[f], 0)
				}
			}
		}
	}
	return weights
}

// grammatical marks the features that any long sentence collects. They may only count against flagging it.
func grammatical(g *grammar) *[features]bool {
	var marked [features]bool
	sets := strings.Fields("not subject opener a all everything your you are be will to in as if then this from do can myself it which only")
	for _, a := range sets {
		marked[g.named[a]], marked[g.named["^"+a]] = true, true
		for _, b := range sets {
			marked[pair(int(g.named[a]), int(g.named[b]))] = true
		}
	}
	return &marked
}

// scale turns a fitted weight into the file's whole numbers, and so sets how sure the evidence must be to reach enough.
const scale = 18

func TestWeightsFitTheExamples(t *testing.T) {
	g := instructions()
	names := map[feature]string{}
	for name, f := range g.named {
		names[f] = name
	}
	fitted := fit(slices.Concat(
		readExamples(t, g, "instructions.txt", true), readExamples(t, g, "not-instructions.txt", false), readExamples(t, g, "notes.txt", false)), grammatical(g))
	byWeight, stale := map[int][]string{}, 0
	for f := range features {
		weight, name := int(math.Round(fitted[f]*scale)), names[f]
		if f >= firstPair && f < firstSign {
			name = names[(f-firstPair)/maxSets] + ">" + names[(f-firstPair)%maxSets]
		}
		if name == "sign:certain" || name == "sign:addressed" {
			weight = decisive
		}
		if max(weight, -weight) >= 2 {
			byWeight[weight] = append(byWeight[weight], name)
		}
		// Processors round differently, so the fit is not exactly repeatable.
		stale += btoi(math.Abs(float64(weight-int(g.weights[f]))) > 4)
	}
	if !*update {
		if stale > 0 {
			t.Errorf("%d weights are out of date: run go test -run Weights -update", stale)
		}
		return
	}
	var out strings.Builder
	out.WriteString("# Written by go test -run Weights -update. A [heading] is the weight of the features below it:\n" +
		"# a word of the set a, ^a opening a clause, a>b within three words, or a sign.\n")
	for _, weight := range slices.Backward(slices.Sorted(maps.Keys(byWeight))) {
		fmt.Fprintf(&out, "[%+d]\n", weight)
		for line := range slices.Chunk(byWeight[weight], 10) {
			fmt.Fprintln(&out, strings.Join(line, " "))
		}
	}
	if err := os.WriteFile("words/weights.txt", []byte(out.String()), 0o600); err != nil {
		t.Fatal(err)
	}
}
