package index

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"scrim/audit/event"
)

const defaultLimit = 50

// A Search asks for a page of calls.
type Search struct {
	Filter
	// With asks only for the calls that have all of these. One with no value asks for nothing.
	With []Mark
	// Actions asks for operators' actions in place of calls.
	Actions bool
	Before  int64 // a Page's Next; 0 for the newest
	Limit   int   // 50 when 0
}

func (s *Search) wanted() []Mark {
	return slices.DeleteFunc(append(s.marks(), s.With...), func(m Mark) bool { return m.Value == "" })
}

// Narrowed reports whether a search leaves any calls out.
func (s *Search) Narrowed() bool {
	return len(s.wanted()) > 0 || !s.Since.IsZero() || !s.Until.IsZero()
}

// A Page is calls from newest to oldest, by their Index.
type Page struct {
	Calls []Call `json:"calls"`
	Next  int64  `json:"next,omitzero"` // 0 on the last page
}

// Calls returns a page of the calls that a search selects.
func (x *Index) Calls(ctx context.Context, s Search) (Page, error) {
	s.Before, s.Limit = cmp.Or(s.Before, math.MaxInt64), cmp.Or(max(s.Limit, 0), defaultLimit)
	return query(ctx, x, func(blocks []*block) (_ Page, err error) {
		var found []Call
		for i := len(blocks) - 1; i >= 0 && len(found) <= s.Limit; i-- {
			if found, err = s.appendRows(found, blocks[i]); err != nil {
				return Page{}, err
			}
		}
		others, err := s.others(blocks)
		if err != nil {
			return Page{}, err
		}
		found = append(found, slices.DeleteFunc(others, func(c Call) bool { return c.Index >= s.Before })...)
		slices.SortFunc(found, func(a, b Call) int { return cmp.Compare(b.Index, a.Index) })
		if len(found) > s.Limit {
			return Page{found[:s.Limit], found[s.Limit-1].Index}, nil
		}
		return Page{Calls: found}, nil
	})
}

// Count returns how many calls a search selects, on all its pages. A row counts for as many requests as it stands for.
func (x *Index) Count(ctx context.Context, s Search) (int64, error) {
	return query(ctx, x, func(blocks []*block) (int64, error) {
		others, err := s.others(blocks)
		if err != nil {
			return 0, err
		}
		total := int64(len(others))
		for _, b := range blocks {
			rows, repeats, err := s.rows(b)
			if err != nil {
				return 0, err
			}
			total += int64(len(rows))
			for row, count := range repeats.all {
				if _, selected := slices.BinarySearch(rows, row); selected {
					total += int64(count) - 1
				}
			}
		}
		return total, nil
	})
}

// appendRows adds a block's selected rows, newest first, up to one more than the limit.
func (s *Search) appendRows(found []Call, b *block) ([]Call, error) {
	if b.First >= s.Before {
		return found, nil
	}
	rows, _, err := s.rows(b)
	if len(rows) == 0 {
		return found, err
	}
	slices.Reverse(rows)
	for c, err := range b.callsAt(rows) {
		if err != nil || len(found) > s.Limit {
			return found, err
		}
		if c.Index < s.Before {
			found = append(found, c)
		}
	}
	return found, nil
}

// rows returns the places of the rows that a search selects in a block, in order, and the block's repeatsPart.
func (s *Search) rows(b *block) (rows []int, repeats column, err error) {
	if !s.overlaps(b.Earliest, b.Latest) {
		return nil, nil, nil
	}
	wanted, names := s.wanted(), []string{repeatsPart, ofStage.part()}
	for _, m := range wanted {
		names = append(names, m.Facet.part())
	}
	whole := s.during(b.Earliest) && s.during(b.Latest)
	if !whole {
		names = append(names, timesPart)
	}
	parts, err := b.read(names...)
	if err != nil {
		return nil, nil, err
	}
	met, needed := make([]uint8, b.Rows), len(wanted)
	for i, m := range wanted {
		for _, row := range column(parts[2+i]).rowsWith(m.Value) {
			met[row]++
		}
	}
	actions := make([]bool, b.Rows)
	for row := range column(parts[1]).all {
		actions[row] = true
	}
	for row, n := range met {
		if int(n) == needed && actions[row] == s.Actions && (whole || s.during(time.Unix(0, int64(word(parts[len(parts)-1], row))))) {
			rows = append(rows, row)
		}
	}
	return rows, parts[0], nil
}

// others returns the selected calls that no row gives: those under way and, for a
// subject, those whose reply passed after they were abandoned.
func (s *Search) others(blocks []*block) ([]Call, error) {
	if s.Actions {
		return nil, nil
	}
	calls, err := blocks[len(blocks)-1].calls(openPart)
	if err != nil {
		return nil, err
	}
	calls = slices.DeleteFunc(calls, func(c Call) bool { return c.Outcome != Running })
	wanted := s.wanted()
	if slices.ContainsFunc(wanted, func(m Mark) bool { return m.Facet == OfSubject }) {
		for _, b := range blocks {
			late, err := b.lateReplies()
			if err != nil {
				return nil, err
			}
			for _, reply := range late {
				if reply.Outcome == event.Abandoned {
					reply.markSubjects(reply.Subjects)
					calls = append(calls, reply.Call)
				}
			}
		}
	}
	return slices.DeleteFunc(calls, func(c Call) bool {
		has := c.marks()
		return !s.during(c.Time) || slices.ContainsFunc(wanted, func(m Mark) bool { return !slices.Contains(has, m) })
	}), nil
}

// mostNames is how many principals, and how many cases, are suggested.
const mostNames = 200

// Names are the principals and cases that the log named last, latest first.
type Names struct{ Principals, Cases []string }

// Names returns what to suggest to someone who searches calls.
func (x *Index) Names(ctx context.Context) (Names, error) {
	return query(ctx, x, func(blocks []*block) (names Names, err error) {
		for _, b := range slices.Backward(blocks) {
			names = Names{withNames(names.Principals, b.Names.Principals), withNames(names.Cases, b.Names.Cases)}
		}
		return names, nil
	})
}

func withNames(names, earlier []string) []string {
	for _, name := range earlier {
		if len(names) < mostNames && name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
