package linkage

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

// chances has the probability of each level in a column, where both sides have a value.
type chances [levels]float64

// What is assumed before any row is seen. A small table hardly moves it.
var (
	assumedOfDuplicates = chances{different: 0.05, loose: 0.03, swapped: 0.01, near: 0.11, equal: 0.8}
	assumedOfPlain      = chances{different: 0.4, loose: 0.03, swapped: 0.01, near: 0.06, equal: 0.5}
	assumedOfStrangers  = chances{different: 0.98, loose: 0.01, swapped: 0.002, near: 0.003, equal: 0.005}
	// Relatives share a name, a birthday or a mailbox now and then. In columns of other kinds they agree as duplicates do.
	ofRelatives = [Shared + 1]chances{
		Given:      {different: 0.955, loose: 0.02, swapped: 0.0003, near: 0.004, equal: 0.02},
		Born:       {different: 0.93, loose: 0.05, near: 0.01, equal: 0.01},
		Email:      {different: 0.78, loose: 0.1, near: 0.02, equal: 0.1},
		Identifier: {different: 0.97, loose: 0.02, near: 0.009, equal: 0.001},
	}
)

const (
	assumedPairs = 30 // how many pairs those assumptions count for
	// mostDifferent caps how often duplicates are taken to differ in a column of a known kind.
	// Without it, a table with no duplicates would teach that namesakes or neighbours are duplicates.
	mostDifferent = 0.15
	// mostRelatives caps the pairs of relatives for each pair of duplicates. Without it,
	// a table of households would take every second entry of one name at one address for a child.
	mostRelatives = 2

	sampledCandidates = 60_000
	sampledStrangers  = 20_000
	learningRounds    = 12
)

// A model gives the odds that two groups are the same.
type model struct {
	kinds                 []Kind
	duplicates, strangers []chances // by column
	// The shares of all pairs of rows that are duplicates, and that are relatives.
	duplicateShare, relativeShare float64
}

// odds returns the odds of being duplicates, and of being relatives, each against being strangers.
func (m *model) odds(agreements []agreement) (duplicates, relatives float64) {
	duplicates, relatives = m.duplicateShare, m.relativeShare
	for i, a := range agreements {
		if a.level == missing {
			continue
		}
		ratio := m.ratio(i, a)
		duplicates *= ratio
		if chance := ofRelatives[m.kinds[i]][a.level]; chance > 0 {
			ratio *= chance / m.duplicates[i][a.level]
		}
		relatives *= ratio
	}
	return duplicates, relatives
}

// ratio says how much likelier an agreement is between duplicates than between strangers.
// The best of many tries counts for less, since large groups have many chances to agree by accident.
func (m *model) ratio(column int, a agreement) float64 {
	ifEqual, ratio := m.duplicates[column][equal]/float64(a.share), m.duplicates[column][a.level]/m.strangers[column][a.level]
	switch {
	case a.level == equal:
		return ifEqual / math.Sqrt(float64(a.tries))
	case a.level == different, m.kinds[column] == Email: // namesakes have similar e-mail addresses
		return min(ratio, 1)
	}
	return min(ratio, ifEqual) / float64(a.tries)
}

// probability returns that of being duplicates.
func (m *model) probability(agreements []agreement) float64 {
	duplicates, relatives := m.odds(agreements)
	return duplicates / (duplicates + relatives + 1)
}

// learn fits a model to the rows, which must not be grouped yet.
func (g *groups) learn(ctx context.Context) *model {
	m := &model{strangers: g.strangers(), duplicates: make([]chances, len(g.columns))}
	for _, c := range g.columns {
		m.kinds = append(m.kinds, c.kind)
	}
	sample, standsFor := g.sample(ctx)
	const bytesPerAgreement = 8
	g.meter.Keep(bytesPerAgreement * len(sample))
	defer g.meter.Keep(-bytesPerAgreement * len(sample))
	m.update(make([]chances, len(g.columns)), 0, 0, len(g.rows))
	for range learningRounds {
		seen, duplicates, relatives := make([]chances, len(g.columns)), 0.0, 0.0
		for pair := range slices.Chunk(sample, len(g.columns)) {
			d, r := m.odds(pair)
			d, r = d/(d+r+1), r/(d+r+1)
			duplicates, relatives = duplicates+d, relatives+r
			for i, a := range pair {
				seen[i][a.level] += d
			}
		}
		m.update(seen, duplicates*standsFor, relatives*standsFor, len(g.rows))
	}
	m.relativeShare = min(m.relativeShare, mostRelatives*m.duplicateShare)
	return m
}

// update sets the model from the levels seen among duplicates, and the numbers of pairs of duplicates and of relatives.
func (m *model) update(seen []chances, duplicates, relatives float64, rows int) {
	pairs, assumed := float64(rows)*float64(rows-1)/2, 1+float64(rows)/200
	m.duplicateShare, m.relativeShare = (duplicates+assumed)/pairs, 0
	for i, kind := range m.kinds {
		if kind == Plain {
			m.duplicates[i] = blend(seen[i], assumedOfPlain)
			continue
		}
		m.duplicates[i] = blend(seen[i], assumedOfDuplicates)
		m.duplicates[i][different] = min(m.duplicates[i][different], mostDifferent)
		if ofRelatives[kind][equal] > 0 { // nothing else could tell relatives from duplicates
			m.relativeShare = (relatives + assumed) / pairs
		}
	}
}

// blend turns counts of levels into chances, leaning on some assumed ones.
func blend(counts, assumed chances) (blended chances) {
	total := float64(assumedPairs)
	for _, count := range counts[different:] {
		total += count
	}
	for l := different; l < levels; l++ {
		blended[l] = (counts[l] + assumedPairs*assumed[l]) / total
	}
	return blended
}

// strangers returns how random pairs of rows compare.
func (g *groups) strangers() []chances {
	seen, dice, n := make([]chances, len(g.columns)), rand.New(rand.NewPCG(1, 1)), len(g.rows)
	var pair []agreement
	for range min(sampledStrangers, n*(n-1)/2) {
		a := dice.IntN(n)
		pair = g.agree(pair[:0], int32(a), int32((a+1+dice.IntN(n-1))%n))
		for i, found := range pair {
			seen[i][found.level]++
		}
	}
	for i := range seen {
		seen[i] = blend(seen[i], assumedOfStrangers)
	}
	return seen
}

// sample returns the agreements of some candidates, one pair after another, and how many candidates each stands for.
func (g *groups) sample(ctx context.Context) (agreements []agreement, standsFor float64) {
	var pairs []uint64
	most := uint64(math.MaxUint64) // of a pair's hash; halved whenever there are too many
	over := func(pair uint64) bool { return rand.NewPCG(pair, pair).Uint64() > most }
	thin := func() {
		slices.Sort(pairs)
		for pairs = slices.Compact(pairs); len(pairs) > sampledCandidates; pairs = slices.DeleteFunc(pairs, over) {
			most /= 2
		}
	}
	g.candidates(ctx, func(_, total int) { g.meter.Compared(0, total) }, func(a, b int32) {
		if pair := uint64(a)<<32 | uint64(b); !over(pair) {
			pairs = append(pairs, pair)
		}
		if len(pairs) > 2*sampledCandidates {
			thin()
		}
	})
	thin()
	agreements = make([]agreement, 0, len(pairs)*len(g.columns))
	for _, pair := range pairs {
		agreements = g.agree(agreements, int32(pair>>32), int32(pair))
	}
	return agreements, math.MaxUint64 / float64(most)
}
