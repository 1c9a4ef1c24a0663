package remote

import (
	"context"
	"slices"

	"scrim/adapters/source/driver"
	"scrim/pipeline/query"
	"scrim/pipeline/record"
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
	for i, variant := range variants {
		var at position
		for more := true; more; {
			var rows []record.Value
			if rows, more, err = t.page(ctx, variant, &at); err != nil {
				return nil, err
			}
			for _, row := range ownRows(rows, variants, i) {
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
