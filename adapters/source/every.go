package source

import (
	"context"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// Every implements query.Inspector, and says no for a table that does not.
func (t *guardedTable) Every(ctx context.Context, field string, where query.Filter, test func(record.Value) bool) (bool, error) {
	inspector, ok := t.table.(query.Inspector)
	if !ok {
		return false, nil
	}
	return guarded(ctx, t.guard, false, func(ctx context.Context) (bool, error) { return inspector.Every(ctx, field, where, test) })
}
