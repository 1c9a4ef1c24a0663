package sql

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// lanes is how many key lookups on one table run at once. Two keep the database
// busy while a result is being read; more would only make the batches smaller.
const lanes = 2

// A batcher sends the key lookups that are waiting when a lane frees up as one
// statement. It has no timer, so a lone lookup is never delayed.
type batcher struct {
	read func(ctx context.Context, ids []string, limit int) (rows []record.Value, key int, err error)

	mu      sync.Mutex
	running int
	waiting []*batch // only the last takes more lookups
}

type batch struct {
	ctx     context.Context // ends when every caller has gone
	cancel  context.CancelFunc
	callers int // guarded by the batcher's mu
	ids     []string
	limit   int

	done chan struct{} // closed once the fields below are set
	rows map[string][]record.Value
	err  error
}

func (b *batcher) lookup(ctx context.Context, id string, limit int) ([]record.Value, error) {
	b.mu.Lock()
	leads := b.running < lanes && len(b.waiting) == 0
	joined := b.join(id, limit)
	if leads {
		b.running++
		b.mu.Unlock()
		runtime.Gosched() // lookups come in bursts: let the rest of this one join
		b.mu.Lock()
		if len(b.waiting) > 0 && b.waiting[0] == joined && len(joined.ids) == 1 {
			b.waiting = b.waiting[1:]
			b.mu.Unlock()
			joined.cancel()
			defer b.handOver()
			return b.alone(ctx, id, limit)
		}
	}
	if b.mu.Unlock(); leads {
		b.handOver()
	}

	select {
	case <-joined.done:
	case <-ctx.Done():
		b.mu.Lock()
		defer b.mu.Unlock()
		if joined.callers--; joined.callers == 0 {
			joined.cancel()
		}
		return nil, ctx.Err()
	}
	if err := joined.err; err != nil {
		if len(joined.ids) > 1 && driver.IsLocal(driver.Explain(err)) {
			return b.alone(ctx, id, limit) // the fault may lie in another caller's rows
		}
		return nil, err
	}
	return within(slices.Clone(joined.rows[id]), limit) // another caller may have asked for the same id
}

func (b *batcher) alone(ctx context.Context, id string, limit int) ([]record.Value, error) {
	rows, key, err := b.read(ctx, []string{id}, limit)
	if err != nil {
		return nil, err
	}
	own := rows[:0]
	for _, row := range rows {
		if record.ID(row.Items()[key]) == id {
			own = append(own, row)
		}
	}
	return within(own, limit)
}

func within(rows []record.Value, limit int) ([]record.Value, error) {
	if len(rows) > limit {
		return nil, query.ErrTooManyRows
	}
	return rows, nil
}

// join adds a lookup to the batch that is forming. The caller holds mu.
func (b *batcher) join(id string, limit int) *batch {
	last := len(b.waiting) - 1
	if last < 0 || len(b.waiting[last].ids) == chunk || b.waiting[last].callers == 0 {
		fresh := &batch{done: make(chan struct{})}
		fresh.ctx, fresh.cancel = context.WithCancel(context.Background())
		b.waiting = append(b.waiting, fresh)
		last++
	}
	open := b.waiting[last]
	open.callers++
	open.ids = append(open.ids, id)
	open.limit += limit
	return open
}

// next returns a batch for a lane that has come free, or gives the lane up.
func (b *batcher) next() *batch {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.waiting) == 0 {
		b.running--
		return nil
	}
	first := b.waiting[0]
	b.waiting[0], b.waiting = nil, b.waiting[1:]
	return first
}

func (b *batcher) handOver() {
	if first := b.next(); first != nil {
		go func() {
			for due := first; due != nil; due = b.next() {
				b.run(due)
			}
		}()
	}
}

func (b *batcher) run(due *batch) {
	defer close(due.done)
	defer due.cancel()
	rows, key, err := b.read(due.ctx, due.ids, due.limit)
	if err != nil && !driver.IsLocal(driver.Explain(err)) && due.ctx.Err() == nil {
		// One broken connection would otherwise count as many failures, and open the breaker.
		rows, key, err = b.read(due.ctx, due.ids, due.limit)
	}
	due.rows, due.err = make(map[string][]record.Value, len(rows)), err
	for i, row := range rows {
		id := record.ID(row.Items()[key])
		if earlier := due.rows[id]; earlier != nil {
			due.rows[id] = append(earlier, row)
		} else {
			due.rows[id] = rows[i : i+1 : i+1]
		}
	}
}
