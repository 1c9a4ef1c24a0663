package file

import (
	"context"
	"fmt"
	"slices"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// Lookup implements query.Table.
func (t *table) Lookup(ctx context.Context, by []query.Match, limit int) ([]record.Value, error) {
	s, err := t.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	var found []uint32
	for i, m := range by {
		x, err := s.index(m.Field).wait(ctx)
		if err != nil {
			return nil, err
		}
		var matching []uint32
		field := s.field(m.Field)
		for _, id := range m.IDs {
			for _, position := range x.find(record.StringValue(id)) {
				if _, kept := slices.BinarySearch(found, position); i == 0 || kept {
					driver.IDs(field(s.byKey[position]), func(held string) {
						if held == id {
							matching = append(matching, position)
						}
					})
				}
			}
		}
		slices.Sort(matching)
		found = slices.Compact(matching)
	}
	if len(found) > limit {
		return nil, query.ErrTooManyRows
	}
	return s.rows(s.rowsAt(found)), nil
}

// rowsAt turns positions in the order of the key into row numbers.
func (s *snapshot) rowsAt(positions []uint32) []uint32 {
	rows := make([]uint32, len(positions))
	for i, position := range positions {
		rows[i] = s.byKey[position]
	}
	return rows
}

// Search implements query.Table. It evaluates the filter itself, so it is exact
// unless rows share a key.
func (t *table) Search(ctx context.Context, q query.Search) (query.Page, error) {
	s, err := t.snapshot(ctx)
	if err != nil {
		return query.Page{}, err
	}
	if err := s.checkOrderable(q); err != nil {
		return query.Page{}, err
	}
	page := query.Page{Sorted: true, Unique: s.unique, Exact: s.unique}
	from, skip, count := 0, 0, false
	if q.After != "" {
		var version string
		if _, err := fmt.Sscan(q.After, &version, &from, &page.Total); err != nil || version != s.version {
			return query.Page{}, driver.Localf("the file changed during the search; start it again")
		}
	} else if page.Exact {
		skip, count = q.Skip, q.Count
	}
	candidates, err := s.candidates(ctx, q)
	if err != nil {
		return query.Page{}, err
	}

	matches := s.matcher(q.Where)
	var chosen []uint32
	seen, next := 0, 0
	for i := from; i < len(candidates) && (count || next == 0); i++ {
		if i%4096 == 0 && ctx.Err() != nil {
			return query.Page{}, ctx.Err()
		}
		if !matches(candidates[i]) {
			continue
		}
		if seen++; seen > skip && len(chosen) < q.Limit {
			chosen = append(chosen, candidates[i])
		} else if seen > skip && next == 0 {
			next = i
		}
	}
	if count {
		page.Total = seen
	}
	if next > 0 {
		page.Next = fmt.Sprintln(s.version, next, page.Total)
	}
	page.Rows = s.rows(chosen)
	return page, nil
}

// checkOrderable refuses to compare, as text, a column of numbers or dates that could not be read as such.
func (s *snapshot) checkOrderable(q query.Search) error {
	var ordered, equated []string
	for _, by := range q.Sort {
		ordered = append(ordered, by.Field)
	}
	q.Where.Leaves(func(f *query.Filter) {
		if slices.Contains([]query.Operator{query.Gt, query.Ge, query.Lt, query.Le}, f.Operator) {
			ordered = append(ordered, f.Field)
		} else if _, isTime := query.Instant(f.Value.Reveal()); (isTime || f.Value.Kind() == record.Number) && (f.Operator == query.Eq || f.Operator == query.Ne) {
			equated = append(equated, f.Field)
		}
	})
	for i, name := range s.names {
		if c := &s.columns[i]; c.unclear != "" && (slices.Contains(ordered, name) || !c.plain && slices.Contains(equated, name)) {
			return driver.Localf("%w: column %q %s", query.ErrIncomparable, name, c.unclear)
		}
	}
	return nil
}

func (s *snapshot) matcher(f query.Filter) func(row uint32) bool {
	if !f.Group() {
		field := s.field(f.Field)
		return func(row uint32) bool { return f.Holds(field(row)) }
	}
	fields := map[*query.Filter]func(uint32) record.Value{}
	f.Leaves(func(leaf *query.Filter) { fields[leaf] = s.field(leaf.Field) })
	return func(row uint32) bool {
		return f.Matches(func(leaf *query.Filter) bool { return leaf.Holds(fields[leaf](row)) })
	}
}

// candidates returns, in the search's order, rows that include all that match.
func (s *snapshot) candidates(ctx context.Context, q query.Search) ([]uint32, error) {
	positions, narrowed, err := s.narrow(ctx, q.Where)
	if err != nil {
		return nil, err
	}
	// When an index leaves many rows, walking the whole table soon fills a page.
	if !narrowed || len(positions) > max(len(s.byKey)/64, 1000) {
		return s.ordered(ctx, q.Sort)
	}
	return s.sorted(slices.Compact(s.rowsAt(positions)), q.Sort), nil // an array can hold a value twice
}

// narrow returns the positions that indexes leave for f, in order, if they can tell.
func (s *snapshot) narrow(ctx context.Context, f query.Filter) (positions []uint32, narrowed bool, err error) {
	if f.Operator == query.Eq || f.Operator == query.Is {
		x, err := s.index(f.Field).wait(ctx)
		if err != nil {
			return nil, false, err
		}
		return x.find(f.Value), true, nil
	}
	if f.Operator == query.Among {
		x, err := s.index(f.Field).wait(ctx)
		if err != nil {
			return nil, false, err
		}
		for id := range f.IDs {
			positions = append(positions, x.find(record.StringValue(id))...)
		}
		slices.Sort(positions)
		return slices.Compact(positions), true, nil
	}
	for _, part := range f.Conditions {
		some, ok, err := s.narrow(ctx, part)
		switch {
		case err != nil || f.Operator == query.Or && !ok:
			return nil, false, err
		case f.Operator == query.Or:
			positions = append(positions, some...)
		case ok && (!narrowed || len(some) < len(positions)):
			positions, narrowed = some, true
		}
	}
	if f.Operator == query.Or {
		slices.Sort(positions)
		return slices.Compact(positions), true, nil
	}
	return positions, narrowed, nil
}

// Every implements query.Inspector. It looks at all rows, once for each version of the file.
func (t *table) Every(ctx context.Context, field string, _ query.Filter, test func(record.Value) bool) (bool, error) {
	s, err := t.snapshot(ctx)
	if err != nil {
		return false, err
	}
	s.mu.Lock()
	if s.irregular[field] == nil {
		s.irregular[field] = start(func() ([]record.Value, error) { return s.listIrregular(field), nil })
	}
	listed := s.irregular[field]
	s.mu.Unlock()
	values, err := listed.wait(ctx)
	return err == nil && len(values) < query.MostInspected && !slices.ContainsFunc(values, func(v record.Value) bool { return !test(v) }), err
}

func (s *snapshot) listIrregular(name string) (values []record.Value) {
	field, seen := s.field(name), map[string]bool{}
	for _, row := range s.byKey {
		if v := field(row); !seen[v.Reveal()] && !query.Regular(v) && len(values) < query.MostInspected {
			values, seen[v.Reveal()] = append(values, v), true
		}
	}
	return values
}
