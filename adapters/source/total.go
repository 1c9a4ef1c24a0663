package source

import (
	"context"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/total"
)

// Total implements total.Table. Links to other files are read under this source's guard alone.
func (t *guardedTable) Total(ctx context.Context, r total.Request) (total.Answer, error) {
	table, ok := t.table.(total.Table)
	if !ok {
		return total.Answer{}, total.ErrCannot
	}
	return guarded(ctx, t.guard, false, func(ctx context.Context) (total.Answer, error) { return table.Total(ctx, r) })
}

// Unwrap lets a driver recognise its own table at the end of a link.
func (t *guardedTable) Unwrap() query.Table { return t.table }
