package source

import (
	"context"
	"slices"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/total"
)

// A compositeTable adds a member to each row for each foreign key of several columns,
// so that the pipeline can treat that key as it does any other ref.
type compositeTable struct {
	query.Table
	composites []query.Composite
}

// parts returns the columns that a field is made of, or nil for one of the table's own.
func (t *compositeTable) parts(field string) []string {
	for _, c := range t.composites {
		if c.Name == field {
			return c.Parts
		}
	}
	return nil
}

func (t *compositeTable) complete(rows []record.Value) []record.Value {
	completed := make([]record.Value, len(rows))
	for i, row := range rows {
		keys, items := slices.Clip(row.Keys()), slices.Clip(row.Items())
		for _, c := range t.composites {
			values := make([]record.Value, len(c.Parts))
			for j, part := range c.Parts {
				values[j] = row.At(part)
			}
			v := record.NullValue()
			if id := record.CompositeID(values); id != "" {
				v = record.StringValue(id)
			}
			keys, items = append(keys, c.Name), append(items, v)
		}
		completed[i] = record.ObjectValue(keys, items)
	}
	return completed
}

// split returns the values of a composite id, or nil unless it has n.
func split(id string, n int) []record.Value {
	if v, err := record.Parse([]byte(id)); err == nil && v.Kind() == record.Array && len(v.Items()) == n {
		return v.Items()
	}
	return nil
}

// Lookup asks for each part of a composite on its own, which finds a superset.
func (t *compositeTable) Lookup(ctx context.Context, by []query.Match, limit int) ([]record.Value, error) {
	var matches []query.Match
	for _, m := range by {
		parts := t.parts(m.Field)
		if parts == nil {
			matches = append(matches, m)
		}
		for i, part := range parts {
			var ids []string
			for _, id := range m.IDs {
				if values := split(id, len(parts)); values != nil {
					ids = append(ids, values[i].Reveal())
				}
			}
			if ids == nil {
				return nil, nil
			}
			slices.Sort(ids)
			matches = append(matches, query.Match{Field: part, IDs: slices.Compact(ids)})
		}
	}
	rows, err := t.Table.Lookup(ctx, matches, limit)
	return t.complete(rows), err
}

// Search leaves the last word to its caller wherever a composite is tested or sorted by.
func (t *compositeTable) Search(ctx context.Context, s query.Search) (query.Page, error) {
	tested := false
	s.Where.Leaves(func(f *query.Filter) { tested = tested || t.parts(f.Field) != nil })
	sorted := slices.ContainsFunc(s.Sort, func(by query.Sort) bool { return t.parts(by.Field) != nil })
	if sorted {
		s.Sort = nil
	}
	if tested || sorted {
		s.Where, s.Skip, s.Count = t.weaken(s.Where), 0, false
	}
	page, err := t.Table.Search(ctx, s)
	page.Rows, page.Sorted, page.Exact = t.complete(page.Rows), page.Sorted && !sorted, page.Exact && !tested && !sorted
	return page, err
}

// weaken returns a filter of the table's own columns that passes all that f does.
func (t *compositeTable) weaken(f query.Filter) query.Filter {
	parts := t.parts(f.Field)
	switch {
	case f.Group():
		group := query.Filter{Operator: f.Operator}
		for _, inner := range f.Conditions {
			group.Conditions = append(group.Conditions, t.weaken(inner))
		}
		return group
	case parts == nil:
		return f
	}
	all := query.Filter{Operator: query.And}
	if f.Operator == query.Is {
		for i, v := range split(f.Value.Reveal(), len(parts)) {
			all.Conditions = append(all.Conditions, query.Filter{Operator: query.Is, Field: parts[i], Value: v})
		}
	}
	return all
}

// Every implements query.Inspector. A database says no for a field that it does not know.
func (t *compositeTable) Every(ctx context.Context, field string, where query.Filter, test func(record.Value) bool) (bool, error) {
	inspector, ok := t.Table.(query.Inspector)
	if !ok {
		return false, nil
	}
	return inspector.Every(ctx, field, t.weaken(where), test)
}

// Total implements total.Table. A database declines a total that uses a field that it does not know.
func (t *compositeTable) Total(ctx context.Context, r total.Request) (total.Answer, error) {
	return total.Ask(ctx, t.Table, r)
}

// Unwrap lets a driver recognise its own table at the end of a link.
func (t *compositeTable) Unwrap() query.Table { return t.Table }
