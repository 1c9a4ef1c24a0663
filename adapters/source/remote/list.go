package remote

import (
	"context"
	"slices"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// lookupByList finds rows by a field other than the key: with one listing for
// each id if the service has a parameter for the field, and otherwise with one of everything.
func (t *table) lookupByList(ctx context.Context, by []query.Match, limit int) ([]record.Value, error) {
	if t.at.Search == nil {
		return nil, query.ErrSearchUnsupported
	}
	sent := slices.IndexFunc(by, func(m query.Match) bool { return t.at.Search.Parameters[m.Field] != "" })
	if sent < 0 {
		return t.listAll(ctx, nil, by, limit)
	}
	ids := distinct(by[sent].IDs)
	return t.gather(ctx, len(ids), limit, func(ctx context.Context, i int) ([]record.Value, error) {
		one := slices.Clone(by)
		one[sent].IDs = ids[i : i+1]
		return t.listAll(ctx, []query.Filter{{Operator: query.Is, Field: by[sent].Field, Value: record.StringValue(ids[i])}}, one, limit)
	})
}

func (t *table) listAll(ctx context.Context, tests []query.Filter, by []query.Match, limit int) (found []record.Value, err error) {
	matches, variants := driver.Matcher(by), t.parameters(tests)
	read := map[string]bool{}
	for i, variant := range variants {
		var at position
		for more := true; more; {
			var rows []record.Value
			if rows, more, err = t.page(ctx, variant, &at); err != nil {
				return nil, err
			}
			if rows = t.ownRows(rows, variants, i); t.leavesOut(rows, by) {
				if rows, err = t.readWhole(ctx, rows, read); err != nil {
					return nil, err
				}
			}
			for _, row := range rows {
				if matches(row) {
					found = append(found, row)
				}
			}
			if len(found) > limit {
				return nil, query.ErrTooManyRows
			}
		}
	}
	return found, nil
}

// leavesOut reports whether a page holds summaries without a field that is
// looked for, of records that can be read by their keys.
func (t *table) leavesOut(rows []record.Value, by []query.Match) bool {
	return !t.at.Search.Complete && t.at.Target() != "" && slices.ContainsFunc(by, func(m query.Match) bool {
		return !slices.ContainsFunc(rows, func(row record.Value) bool { return shows(row, m.Field) })
	})
}

// readWhole returns the records that summaries stand for, but for those whose
// keys are in read, to which it adds the others.
func (t *table) readWhole(ctx context.Context, summaries []record.Value, read map[string]bool) ([]record.Value, error) {
	var keys [][]string
	for _, row := range summaries {
		parts, key := make([]record.Value, len(t.layout.Key)), make([]string, len(t.layout.Key))
		for i, field := range t.layout.Key {
			parts[i] = driver.Field(row, field)
			key[i] = record.ID(parts[i])
		}
		if id := record.CompositeID(parts); !read[id] && !slices.Contains(key, "") {
			read[id], keys = true, append(keys, key)
		}
	}
	return t.getEach(ctx, keys, maxListed)
}
