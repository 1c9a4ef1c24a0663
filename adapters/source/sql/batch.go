package sql

import (
	"context"
	"slices"
	"sync"

	"scrim/adapters/source/driver"
	"scrim/broker/batch"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// batchesAtOnce is how many key lookups on one table run at once. Two keep the database
// busy while a result is being read; more would only make the batches smaller.
const batchesAtOnce = 2

type readKeys func(ctx context.Context, ids []string, limit int) (rows []record.Value, key int, err error)

// A batcher sends the key lookups that are waiting as one statement.
type batcher struct {
	read  readKeys
	queue batch.Queue[lookups]
	mu    sync.Mutex // guards callers in every batch
}

type lookups struct {
	ctx     context.Context // ends when every caller has gone
	cancel  context.CancelFunc
	callers int
	ids     []string
	limit   int
	rows    map[string][]record.Value // the result, by id
}

func newBatcher(read readKeys) *batcher {
	b := &batcher{read: read}
	b.queue.Run, b.queue.AtOnce = b.run, batchesAtOnce
	return b
}

func (b *batcher) lookup(ctx context.Context, id string, limit int) ([]record.Value, error) {
	b.mu.Lock()
	joined := b.queue.Join(func(l *lookups) bool {
		if l.ctx == nil {
			l.ctx, l.cancel = context.WithCancel(context.Background())
		} else if l.callers == 0 || len(l.ids) == chunk {
			return false
		}
		l.callers, l.ids, l.limit = l.callers+1, append(l.ids, id), l.limit+limit
		return true
	})
	b.mu.Unlock()

	l, err := &joined.Work, joined.Wait(ctx)
	if ctx.Err() != nil {
		b.leave(l)
		return nil, ctx.Err()
	}
	if len(l.ids) > 1 && driver.IsLocal(driver.Explain(err)) { // the fault may lie in another caller's rows
		l = &lookups{ctx: ctx, ids: []string{id}, limit: limit}
		err = b.fill(l)
	}
	if err != nil {
		return nil, err
	}
	return within(slices.Clone(l.rows[id]), limit) // another caller may have asked for the same id
}

func within(rows []record.Value, limit int) ([]record.Value, error) {
	if len(rows) > limit {
		return nil, query.ErrTooManyRows
	}
	return rows, nil
}

func (b *batcher) leave(l *lookups) {
	b.mu.Lock()
	defer b.mu.Unlock()
	l.callers--
	if l.callers == 0 {
		l.cancel()
	}
}

func (b *batcher) run(l *lookups) error {
	defer l.cancel()
	err := b.fill(l)
	if err != nil && len(l.ids) > 1 && !driver.IsLocal(driver.Explain(err)) {
		return b.fill(l) // or one broken connection would fail many calls
	}
	return err
}

func (b *batcher) fill(l *lookups) error {
	rows, key, err := b.read(l.ctx, l.ids, l.limit)
	l.rows = make(map[string][]record.Value, len(rows))
	for _, row := range rows {
		id := record.ID(row.Items()[key])
		l.rows[id] = append(l.rows[id], row)
	}
	return err
}
