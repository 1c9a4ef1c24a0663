package linkage

import (
	"cmp"
	"context"
	"slices"
)

// A Score is the probability of being the same, in thousandths.
type Score int

// The scores that a caller may ask for at least.
const (
	LeastScore   Score = 500
	DefaultScore Score = 900
	Certain      Score = 1000
)

// A Group is some rows that are about the same person or thing.
type Group struct {
	Keys  []string // in order
	Score Score    // of the least sure of the joins that made it
}

const (
	mostValues     = 6     // that a group remembers in a column
	leastLink      = 0.001 // the probability below which a pair of rows is forgotten
	groupingRounds = 3
)

// groups is a partition of a table's rows. A group goes by the number of its first row.
type groups struct {
	*Table
	parent []int32
	joined []*joined // nil for a row that is alone
}

type joined struct {
	values [][]int32 // by column
	size   int32     // in rows
	marks  Marks
	score  Score
}

// A link is a pair of rows that may be the same.
type link struct {
	a, b int32
	odds float32
}

// Groups returns the groups of two or more rows that have at least some score, the surest first. No row can be added after it.
func (t *Table) Groups(ctx context.Context, least Score) ([]Group, error) {
	if len(t.rows) < 2 || len(t.columns) == 0 {
		return nil, nil
	}
	t.seal()
	g := &groups{t, make([]int32, len(t.rows)), make([]*joined, len(t.rows))}
	for i := range g.parent {
		g.parent[i] = int32(i)
	}
	g.count()
	m := g.learn(ctx)
	links := g.links(ctx, m)
	for range groupingRounds {
		links = g.joinAll(ctx, m, links, least)
		g.count() // a value looked commoner than it is while each of its owner's rows counted
	}
	return g.list(), ctx.Err()
}

func (g *groups) of(row int32) int32 {
	for g.parent[row] != row {
		g.parent[row] = g.parent[g.parent[row]]
		row = g.parent[row]
	}
	return row
}

// values returns those of a group in a column.
func (g *groups) values(group int32, column int) []int32 {
	if j := g.joined[group]; j != nil {
		return j.values[column]
	}
	if cells := g.rows[group].cells; cells[column] != 0 {
		return cells[column : column+1 : column+1]
	}
	return nil
}

func (g *groups) marks(group int32) Marks {
	if j := g.joined[group]; j != nil {
		return j.marks
	}
	return g.rows[group].marks
}

// count works out how many groups hold each value.
func (g *groups) count() {
	for i, c := range g.columns {
		c.holders = 0
		for place := range c.values {
			c.values[place].holders = 0
		}
		for row, parent := range g.parent {
			if int32(row) != parent {
				continue
			}
			values := g.values(parent, i)
			c.holders += min(len(values), 1)
			for _, place := range values {
				c.values[place].holders++
			}
		}
	}
}

// links returns the candidates that are not plainly strangers, the surest first.
func (g *groups) links(ctx context.Context, m *model) (links []link) {
	var pair []agreement
	g.candidates(ctx, g.meter.Compared, func(a, b int32) {
		pair = g.agree(pair[:0], a, b)
		duplicates, relatives := m.odds(pair)
		if odds := duplicates / (relatives + 1); odds >= leastLink {
			room := cap(links)
			links = append(links, link{a, b, float32(odds)})
			g.meter.Keep(bytesPerLink * (cap(links) - room))
		}
	})
	slices.SortFunc(links, func(x, y link) int {
		return cmp.Or(cmp.Compare(y.odds, x.odds), cmp.Compare(x.a, y.a), cmp.Compare(x.b, y.b))
	})
	return slices.Compact(links)
}

// joinAll joins the groups at the ends of each link if they, and not just its two rows, score enough.
// It returns the other links, without those that only repeat one between the same groups.
func (g *groups) joinAll(ctx context.Context, m *model, links []link, least Score) []link {
	var pair []agreement
	refused := map[[2]int32]int32{} // how many rows two groups had together when they did not score enough
	defer func() { g.meter.Keep(-bytesPerRefusal * len(refused)) }()
	return slices.DeleteFunc(links, func(l link) bool {
		a, b := g.of(l.a), g.of(l.b)
		both, size := [2]int32{min(a, b), max(a, b)}, g.size(a)+g.size(b)
		if a == b || refused[both] == size || ctx.Err() != nil {
			return true
		}
		pair = g.agree(pair[:0], a, b)
		score := Score(m.probability(pair)*float64(Certain) + 0.5)
		if score >= least {
			g.join(a, b, pair, score)
		} else if before := len(refused); size > 2 { // two lone rows have just one link
			refused[both] = size
			g.meter.Keep(bytesPerRefusal * (len(refused) - before))
		}
		return score >= least
	})
}

func (g *groups) size(group int32) int32 {
	if j := g.joined[group]; j != nil {
		return j.size
	}
	return 1
}

// join makes one group of two. Where they are swapped it keeps the values of the one that looks more usual.
func (g *groups) join(a, b int32, pair []agreement, score Score) {
	if g.usualness(b, pair) > g.usualness(a, pair) {
		a, b = b, a
	}
	both := &joined{make([][]int32, len(g.columns)), g.size(a) + g.size(b), g.marks(a) | g.marks(b), score}
	for i, c := range g.columns {
		both.values[i] = g.values(a, i)
		for _, place := range g.values(b, i) {
			if pair[i].level != swapped && len(both.values[i]) < mostValues && !slices.Contains(both.values[i], place) {
				both.values[i] = append(both.values[i], place)
			}
		}
		if c.kind == Given && len(both.values[i]) > 1 {
			both.values[i] = c.inFull(both.values[i])
		}
	}
	more := 1
	for _, part := range []*joined{g.joined[a], g.joined[b]} {
		if part != nil {
			both.score, more = min(both.score, part.score), more-1
		}
	}
	g.meter.Keep(more * bytesPerJoined * (1 + len(g.columns)))
	a, b = min(a, b), max(a, b)
	g.parent[b], g.joined[a], g.joined[b] = a, both, nil
}

// usualness counts the holders of a group's values in the columns where it is swapped with another.
func (g *groups) usualness(group int32, pair []agreement) (holders int32) {
	for i, c := range g.columns {
		for _, place := range g.values(group, i) {
			if pair[i].level == swapped {
				holders += c.values[place].holders
			}
		}
	}
	return holders
}

func (g *groups) list() (list []Group) {
	places := map[int32]int{}
	for i, r := range g.rows {
		first := g.of(int32(i))
		if g.joined[first] == nil {
			continue
		}
		if first == int32(i) {
			places[first], list = len(list), append(list, Group{Score: g.joined[first].score})
		}
		group := &list[places[first]]
		group.Keys = append(group.Keys, r.key)
	}
	slices.SortStableFunc(list, func(a, b Group) int { return cmp.Compare(b.Score, a.Score) })
	return list
}
