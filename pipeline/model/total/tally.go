package total

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/cockroachdb/apd/v3"

	"scrim/pipeline/model/record"
)

// The errors of a total that passes the limits of its Request.
var (
	ErrTooManyGroups = errors.New("the total has too many groups")
	ErrTooLarge      = errors.New("the total needs too much memory")
)

// A Tally totals rows in memory. For each row, call Group and then Add for each
// measure that takes the row. The result does not depend on the order of the rows.
// It is for one goroutine, and is of no use after an error.
type Tally struct {
	request Request
	groups  map[string]*Group
	size    int
	days    []dayNames // for each Grouping

	identity []byte // reused from row to row, as are the next two
	names    []record.Value
	number   apd.Decimal
}

// A Group is the rows that share a value for each Grouping.
type Group struct {
	tally    *Tally
	names    []record.Value
	measures []accumulator
}

// NewTally starts a total. Of r it reads the limits, each Grouping's Bucket and Subject,
// and each Measure's Op, Of and Subject: columns and conditions are for the caller to apply.
func NewTally(r Request) *Tally {
	t := &Tally{request: r, groups: map[string]*Group{}, names: make([]record.Value, len(r.By))}
	for range r.By {
		t.days = append(t.days, dayNames{})
	}
	if len(r.By) == 0 {
		_, _ = t.Group(nil) // no limit is below one group
	}
	return t
}

// Group returns the group of a row, given its value for each Grouping, before any bucket.
// Values that query.Compare finds equal are one group, and so are null and absent ones.
func (t *Tally) Group(values []record.Value) (*Group, error) {
	t.identity = t.identity[:0]
	for i := range t.request.By {
		by := &t.request.By[i]
		name, err := t.days[i].bucket(by.Bucket, values[i])
		if err != nil {
			return nil, err
		}
		if by.Subject {
			name = asSubject(name)
		}
		t.names[i], t.identity = name, appendIdentity(t.identity, name, by.Subject)
	}
	g := t.groups[string(t.identity)]
	if g == nil {
		return t.newGroup()
	}
	for i, name := range t.names {
		if spelling(name, g.names[i]) < 0 {
			g.names[i] = keep(name)
		}
	}
	return g, nil
}

func (t *Tally) newGroup() (*Group, error) {
	if t.request.MaxGroups > 0 && len(t.groups) >= t.request.MaxGroups {
		return nil, ErrTooManyGroups
	}
	g := &Group{t, make([]record.Value, len(t.names)), make([]accumulator, len(t.request.Measures))}
	for i, name := range t.names {
		g.names[i] = keep(name)
	}
	t.groups[string(t.identity)] = g
	return g, t.grow(entrySize + 2*len(t.identity) + int(unsafe.Sizeof(*g)) +
		len(g.names)*int(unsafe.Sizeof(record.Value{})) + len(g.measures)*int(unsafe.Sizeof(accumulator{})))
}

func (t *Tally) grow(bytes int) error {
	if t.size += bytes; t.request.MaxBytes > 0 && t.size > t.request.MaxBytes {
		return ErrTooLarge
	}
	return nil
}

// Size is roughly how many bytes the tally holds.
func (t *Tally) Size() int { return t.size }

// Add gives a measure, by its position, a row that occurs a number of times, at least once.
// There is one value for each of the Paths of the measure's expression.
func (g *Group) Add(measure int, values []record.Value, times int64) error {
	t, m, a := g.tally, &g.tally.request.Measures[measure], &g.measures[measure]
	if m.Of == nil {
		a.count += times
		return nil
	}
	if m.Op == Sum || m.Op == Avg || m.Op == Median {
		held, err := m.Of.number(&t.number, values)
		if !held || err != nil {
			return err
		}
		return t.grow(a.addNumber(m.Op, &t.number, times))
	}
	v, err := m.Of.Eval(values)
	if m.Subject {
		v = asSubject(v)
	}
	if !v.Held() || err != nil {
		return err
	}
	grown, err := a.add(m, v, times)
	if err != nil {
		return err
	}
	return t.grow(grown)
}

// Merge gives a measure what a source has worked out for some of the group's rows: the
// number of values, and their sum (for Avg too), least or greatest. For CountDistinct it is
// the number of distinct values, which must then be all that the group gets. A Median has no such parts.
func (g *Group) Merge(measure int, count int64, part record.Value) error {
	t, m, a := g.tally, &g.tally.request.Measures[measure], &g.measures[measure]
	switch {
	case m.Op == Count || m.Op == CountDistinct:
		a.count += count
	case !part.Held():
	case m.Op == Min || m.Op == Max:
		grown, _ := a.add(m, part, count) // a part is a scalar
		return t.grow(grown)
	default:
		if err := readNumber(&t.number, part); err != nil {
			return err
		}
		a.addNumber(Sum, &t.number, 1)
		a.count += count - 1
	}
	return nil
}

// Rows returns a row for each group, in the order of the groups' values: those values, and then
// the measures. A subject is its record.ID, as text. With no Grouping there is always one row.
func (t *Tally) Rows() [][]record.Value {
	rows := make([][]record.Value, 0, len(t.groups))
	for _, g := range t.groups {
		row := make([]record.Value, 0, len(g.names)+len(g.measures))
		for i, name := range g.names {
			if t.request.By[i].Subject && name.Held() {
				name = record.StringValue(record.ID(name))
			}
			row = append(row, shown(name))
		}
		for i := range g.measures {
			row = append(row, g.measures[i].result(t.request.Measures[i].Op))
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, t.order)
	return rows
}

func (t *Tally) order(a, b []record.Value) int {
	for i := range t.request.By {
		if a[i].Equal(b[i]) {
			continue
		}
		if order := t.request.By[i].Bucket.Order(a[i], b[i], false); order != 0 {
			return order
		}
		return spelling(a[i], b[i])
	}
	return 0
}
