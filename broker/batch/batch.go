// Package batch lets many callers share one slow operation, such as a synced write.
// It has no timer: a batch is whatever arrived while the last one ran.
package batch

import (
	"context"
	"runtime"
	"sync"
)

// A Queue runs batches in the order in which they began. It is safe for concurrent use.
type Queue[T any] struct {
	// Run does a batch's work, which no caller adds to any more.
	Run func(work *T) error
	// AtOnce is how many batches may run at the same time. Zero means one.
	AtOnce int

	mu      sync.Mutex
	waiting []*Batch[T] // only the last can be joined
	joins   int
	running int
	closed  bool
	runners sync.WaitGroup
}

// A Batch is the work of some callers.
type Batch[T any] struct {
	Work T // may be read once Wait has returned nil
	done chan struct{}
	err  error
}

// Join offers add the work of the last batch that has not started. If there is none, or add
// reports that it has no room, add gets a new batch, which it must take. Calls of add never
// overlap. Join returns the batch that was joined, or nil after Close.
func (q *Queue[T]) Join(add func(work *T) bool) *Batch[T] {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return nil
	}
	q.joins++
	last := len(q.waiting) - 1
	if last >= 0 && add(&q.waiting[last].Work) {
		return q.waiting[last]
	}
	b := &Batch[T]{done: make(chan struct{})}
	add(&b.Work)
	q.waiting = append(q.waiting, b)
	if q.running < max(q.AtOnce, 1) {
		q.running++
		q.runners.Go(q.runAll)
	}
	return b
}

func (q *Queue[T]) runAll() {
	for b := q.next(); b != nil; b = q.next() {
		b.err = q.Run(&b.Work)
		close(b.done)
	}
}

func (q *Queue[T]) next() *Batch[T] {
	q.mu.Lock()
	defer q.mu.Unlock()
	// Callers come in bursts, so those that are ready to run may join first. On an idle machine that takes no time.
	for seen := -1; len(q.waiting) == 1 && seen != q.joins; {
		seen = q.joins
		q.mu.Unlock()
		runtime.Gosched()
		q.mu.Lock()
	}
	if len(q.waiting) == 0 {
		q.running--
		return nil
	}
	first := q.waiting[0]
	q.waiting[0], q.waiting = nil, q.waiting[1:]
	return first
}

// Close returns once every batch has run.
func (q *Queue[T]) Close() {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	q.runners.Wait()
}

// Wait returns the batch's error, or ctx's. Giving up does not stop the batch.
func (b *Batch[T]) Wait(ctx context.Context) error {
	select {
	case <-b.done:
		return b.err
	case <-ctx.Done():
		return ctx.Err()
	}
}
