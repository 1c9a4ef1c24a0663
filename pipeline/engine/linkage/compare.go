package linkage

import (
	"math/bits"
	"slices"
	"strings"
	"time"
)

// A level is how closely two values agree.
type level uint8

const (
	missing level = iota
	different
	loose   // a few typing errors apart, two forms of one given name, or one begins the other
	swapped // found in a partner column
	near    // one typing error apart, a nickname or an initial
	equal
	levels
)

// mostLetters is how much of a text is searched for typing errors.
const mostLetters = 64

type value struct {
	text    string
	letters uint64 // a bit for each character that it has
	length  int32  // in characters
	holders int32  // the groups that have it
}

func newValue(text string) value {
	v := value{text: text}
	for _, r := range text {
		v.letters |= 1 << (r % 61) // which keeps digits and small letters nearly all apart
		v.length++
	}
	return v
}

func compare(kind Kind, a, b *value) level {
	if a.letters == b.letters && a.text == b.text {
		return equal
	}
	if a.length > b.length {
		a, b = b, a
	}
	found := compareSpelling(a, b)
	switch {
	case kind == Given:
		return compareGiven(a, b, found)
	case kind == Family && a.within(b) && partOfFamily(a.text, b.text), kind == Born && found < near && dayForMonth(a.text, b.text):
		return near
	}
	return found
}

// compareSpelling compares a value with another that is no shorter.
func compareSpelling(a, b *value) level {
	allowed := 1
	if a.length >= 5 {
		allowed = max(2, min(int(a.length), mostLetters)/5)
	}
	switch edits := editsWithin(a, b, allowed); {
	case edits <= 1 && b.length >= 3:
		return near
	case edits <= allowed && a.length >= 5, a.length >= 4 && a.within(b) && strings.HasPrefix(b.text, a.text):
		return loose
	}
	return different
}

// within is false if the value has a character that another lacks. That spares most pairs a look at their texts.
func (v *value) within(other *value) bool { return v.letters&^other.letters == 0 }

// dayForMonth reports whether one ISO date is another with its day and month swapped.
func dayForMonth(a, b string) bool {
	return len(a) == len(time.DateOnly) && len(b) == len(a) && a[:5] == b[:5] && a[5:7] == b[8:] && a[8:] == b[5:7]
}

// editsWithin counts the characters added, dropped, changed or swapped between a value and one that is no shorter.
// Beyond most, it returns some greater number.
func editsWithin(a, b *value, most int) int {
	if int(b.length-a.length) > most || max(bits.OnesCount64(a.letters&^b.letters), bits.OnesCount64(b.letters&^a.letters)) > most {
		return most + 1
	}
	if len(a.text) == int(a.length) && len(b.text) == int(b.length) {
		return distance([]byte(a.text), []byte(b.text), most)
	}
	return distance([]rune(a.text), []rune(b.text), most)
}

// distance is the optimal string alignment distance, which unlike Levenshtein's counts two swapped neighbours as one error.
// It looks only at the alignments that stay within most places of each other.
func distance[C byte | rune](x, y []C, most int) int {
	for len(x) > 0 && x[0] == y[0] {
		x, y = x[1:], y[1:]
	}
	for len(x) > 0 && x[len(x)-1] == y[len(y)-1] {
		x, y = x[:len(x)-1], y[:len(y)-1]
	}
	if len(y) > mostLetters {
		return most + 1
	}
	var lines [3][mostLetters + 1]uint8
	older, last, line := &lines[0], &lines[1], &lines[2]
	for j := range len(y) + 1 {
		last[j] = uint8(j)
	}
	for i := range x {
		from, to := max(0, i-most), min(len(y), i+most+1)
		least := uint8(i + 1)
		line[from], line[min(to+1, len(y))] = least, uint8(most+1)
		for j := from; j < to; j++ {
			cost := last[j]
			if x[i] != y[j] {
				cost = 1 + min(cost, last[j+1], line[j])
			}
			if i > 0 && j > 0 && x[i] == y[j-1] && x[i-1] == y[j] {
				cost = min(cost, older[j-1]+1)
			}
			line[j+1], least = cost, min(least, cost)
		}
		if int(least) > most {
			return most + 1
		}
		older, last, line = last, line, older
	}
	return int(last[len(y)])
}

// An agreement is how two groups compare in one column.
type agreement struct {
	level level
	tries uint8   // the pairs of values of which it is the best
	share float32 // of the other groups that have the commoner of the two values
}

func (c *column) share(v *value) float32 { return float32(max(v.holders-1, 1)) / float32(c.holders) }

// closest returns the best agreement between some of the column's values and some others.
func (c *column) closest(these, those []int32) (best agreement) {
	// Nothing is closer than equal, so the others then need no comparing.
	someEqual := slices.ContainsFunc(these, func(i int32) bool { return slices.Contains(those, i) })
	for _, i := range these {
		for _, j := range those {
			if someEqual && i != j {
				continue
			}
			a, b := &c.values[i], &c.values[j]
			found := agreement{compare(c.kind, a, b), uint8(len(these) * len(those)), max(c.share(a), c.share(b))}
			if found.level > best.level || found.level == best.level && found.share < best.share {
				best = found
			}
		}
	}
	return best
}

// agree compares two groups in each column.
func (g *groups) agree(dst []agreement, a, b int32) []agreement {
	for i := range g.columns {
		dst = append(dst, g.agreeIn(i, a, b))
	}
	return dst
}

func (g *groups) agreeIn(column int, a, b int32) agreement {
	c := g.columns[column]
	best := c.closest(g.values(a, column), g.values(b, column))
	for _, partner := range c.partners {
		if best.level <= different {
			best = g.misplaced(best, a, b, column, partner)
		}
	}
	if c.kind == Given && g.marks(a).contradict(g.marks(b)) {
		return agreement{different, 1, 1}
	}
	return best
}

// misplaced revises how two groups compare in a column, if one of them has its values in the wrong columns.
// Half of a swap is not enough, since a family name in the place of a given name is like that of every relative.
func (g *groups) misplaced(known agreement, a, b int32, column, partner int) agreement {
	there, back := g.crossed(a, column, b, partner), g.crossed(b, column, a, partner)
	if there.level == missing {
		a, b, there, back = b, a, back, there
	}
	switch {
	case there.level == missing:
		return known
	case back.level == swapped, len(g.values(b, column)) == 0: // b has them swapped, or has this value in the partner column
		return there
	case len(g.values(a, partner)) == 0: // a has only the partner's value, in this column
		return agreement{}
	}
	return known
}

// crossed looks for one group's value in a partner column of another group.
func (g *groups) crossed(a int32, column int, b int32, partner int) agreement {
	c, d, these, those := g.columns[column], g.columns[partner], g.values(a, column), g.values(b, partner)
	for _, i := range these {
		for _, j := range those {
			x, y := &c.values[i], &d.values[j]
			if compare(Plain, x, y) >= near {
				return agreement{swapped, uint8(len(these) * len(those)), max(c.share(x), d.share(y))}
			}
		}
	}
	return agreement{}
}
