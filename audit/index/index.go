// Package index answers questions about the audit log without reading all of it.
//
// It cuts the log into blocks and keeps one file about each in the state folder.
// The files are derived data: they are built when a query needs them, or by
// KeepUp, never on the path of a call, and are built again when lost or damaged.
package index

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/audit/progress"
	"scrim/broker"
)

const (
	// formatVersion is part of the folder's name, so another version starts afresh.
	formatVersion = 4
	blockSize     = 1 << rowBits
)

// An Index is safe for concurrent use, also by several processes on one state
// folder. Each query first takes in the events that have arrived. It needs no closing.
type Index struct {
	broker *broker.Broker
	log    *journal.Log
	root   string
	size   int64 // of a block, in events

	turn   chan struct{} // a lock that can be given up on; it guards the rest
	dir    string
	gaps   bool // it has passed over some
	sealed []*block
	tail   *builder // of the block after those; nil until it is needed
}

// Open returns the index of a log. It reads nothing yet.
func Open(b *broker.Broker, log *journal.Log) *Index {
	return &Index{broker: b, log: log, root: filepath.Join(b.StateDir(), "index"), size: blockSize, turn: make(chan struct{}, 1)}
}

// Tolerant returns an index that passes over gaps in the log, where this one fails. Whoever shows its answers must show Gaps too.
func (x *Index) Tolerant() *Index {
	if x.log.Tolerant() == x.log {
		return x
	}
	tolerant := Open(x.broker, x.log.Tolerant())
	tolerant.size = x.size
	return tolerant
}

// Gaps returns the gaps in the log that reading has met so far.
func (x *Index) Gaps() journal.Gaps { return x.log.Gaps() }

// query runs ask over all blocks, oldest first; the last is still growing.
func query[T any](ctx context.Context, x *Index, ask func(blocks []*block) (T, error)) (answer T, err error) {
	for range 2 {
		var blocks []*block
		if blocks, _, err = x.refresh(ctx, -1, runtime.GOMAXPROCS(0)); err == nil {
			answer, err = ask(blocks)
		}
		bad, ok := errors.AsType[*unreadable](err)
		if !ok {
			break
		}
		_ = os.RemoveAll(filepath.Dir(bad.path)) // if it stays, the second try fails and says so
		x.turn <- struct{}{}
		x.dir = ""
		<-x.turn
	}
	return answer, err
}

// gather asks each block, on all cores, and joins the answers in order.
func gather[T any](ctx context.Context, x *Index, ask func(*block) ([]T, error)) ([]T, error) {
	return query(ctx, x, func(blocks []*block) ([]T, error) {
		var asking errgroup.Group
		asking.SetLimit(runtime.GOMAXPROCS(0))
		answers := make([][]T, len(blocks))
		for i, b := range blocks {
			asking.Go(func() (err error) {
				answers[i], err = ask(b)
				return err
			})
		}
		err := asking.Wait()
		return slices.Concat(answers...), err
	})
}

// refresh loads or builds the blocks up to the end of the log. With a budget that
// is not negative it builds only that many, and only whole ones.
func (x *Index) refresh(ctx context.Context, budget, cores int) (blocks []*block, behind bool, err error) {
	select {
	case x.turn <- struct{}{}:
		defer func() { <-x.turn }()
	case <-ctx.Done():
		return nil, false, ctx.Err()
	}
	extent, err := x.log.Extent(ctx)
	if err != nil {
		return nil, false, err
	}
	dir := filepath.Join(x.root, fmt.Sprintf("v%d-%s-%d", formatVersion, extent.Store, extent.First))
	if dir != x.dir || x.next(extent) > extent.End || x.gaps && x.Gaps() == nil {
		x.dir, x.sealed, x.tail, x.gaps = dir, nil, nil, false
		x.removeOthers()
	}
	step := progress.Begin(ctx, "Building the search index")
	defer step.End()
	for {
		from := x.next(extent)
		step.Set(from-extent.First, extent.End-extent.First)
		end := from/x.size*x.size + x.size
		path := filepath.Join(dir, fmt.Sprintf("%d.zip", end))
		whole := end <= extent.End
		if whole {
			if b, err := loadBlock(path); err == nil {
				x.sealed, x.tail = append(x.sealed, b), nil
				continue
			}
		}
		if budget == 0 || budget > 0 && !whole {
			return nil, whole, nil
		}
		b, err := x.build(ctx, from, min(end, extent.End), cores)
		if err != nil {
			return nil, false, err
		}
		if !whole {
			return append(slices.Clip(x.sealed), b), false, nil
		}
		if x.broker.CheckSpace() == nil && !x.gaps {
			b = b.saved(path)
		}
		x.sealed, x.tail = append(x.sealed, b), x.tail.successor()
		budget--
	}
}

// next returns the index of the first event that has not been taken in.
func (x *Index) next(extent journal.Extent) int64 {
	switch {
	case x.tail != nil:
		return x.tail.End
	case len(x.sealed) > 0:
		return x.sealed[len(x.sealed)-1].End
	}
	return extent.First
}

func (x *Index) build(ctx context.Context, from, to int64, cores int) (*block, error) {
	if x.tail == nil {
		var err error
		if x.tail, err = resumeBuilder(from, x.sealed); err != nil {
			return nil, err
		}
	}
	if from < to {
		for batch, err := range event.DecodeAll(x.log.Range(ctx, from, to), cores) {
			if err != nil {
				return nil, err
			}
			if x.passGaps(to); batch.First != x.tail.End {
				break
			}
			for _, e := range batch.Events {
				x.tail.add(e) // verification reports what is no event
			}
		}
	}
	if x.passGaps(to); x.tail.End != to {
		return nil, errors.New("the audit log was pruned or rebuilt during the query; try again")
	}
	return x.tail.block()
}

// passGaps counts the events that are missing next, up to an index.
func (x *Index) passGaps(to int64) {
	for _, gap := range x.Gaps() {
		x.gaps = true
		for gap.Index <= x.tail.End && x.tail.End < min(gap.Index+gap.Events, to) {
			x.tail.add(nil)
		}
	}
}

// removeOthers deletes the index of a log that was since pruned or rebuilt.
func (x *Index) removeOthers() {
	entries, _ := os.ReadDir(x.root)
	for _, entry := range entries {
		if path := filepath.Join(x.root, entry.Name()); path != x.dir {
			_ = os.RemoveAll(path) // what stays only takes up space
		}
	}
}

// Start returns the index of the first retained event, and the earliest time in its block.
func (x *Index) Start(ctx context.Context) (int64, time.Time, error) {
	first, err := query(ctx, x, func(blocks []*block) (head, error) { return blocks[0].head, nil })
	return first.First, first.Earliest, err
}

// A PolicyUse says when a policy was stored and used. A time is zero when the
// retained log has no such event.
type PolicyUse struct {
	Digest    string    `json:"digest"`
	Loaded    time.Time `json:"loaded,omitzero"`
	Principal string    `json:"principal,omitzero"` // who loaded it
	FirstUsed time.Time `json:"firstUsed,omitzero"`
	LastUsed  time.Time `json:"lastUsed,omitzero"`
	Calls     int64     `json:"calls"`
}

// Policies returns every policy in the retained log, in order of first
// appearance. The log's Policy method has the documents.
func (x *Index) Policies(ctx context.Context) ([]PolicyUse, error) {
	return query(ctx, x, func(blocks []*block) ([]PolicyUse, error) {
		var all policies
		for _, b := range blocks {
			for _, use := range b.Policies {
				all.merge(use)
			}
		}
		return all, nil
	})
}

type policies []PolicyUse

func (p *policies) merge(later PolicyUse) {
	i := slices.IndexFunc(*p, func(use PolicyUse) bool { return use.Digest == later.Digest })
	if i < 0 {
		*p = append(*p, later)
		return
	}
	use := &(*p)[i]
	if use.Loaded.IsZero() {
		use.Loaded, use.Principal = later.Loaded, later.Principal
	}
	if use.Calls == 0 {
		use.FirstUsed = later.FirstUsed
	}
	if later.Calls > 0 {
		use.LastUsed, use.Calls = later.LastUsed, use.Calls+later.Calls
	}
}

func (p *policies) observe(e *event.Event) {
	switch {
	case e.Policy == "":
	case e.Stage == event.Authorize:
		p.merge(PolicyUse{Digest: e.Policy, FirstUsed: e.Time, LastUsed: e.Time, Calls: 1})
	case e.Action != nil && e.Action.Name == event.PolicyLoaded:
		use := PolicyUse{Digest: e.Policy, Loaded: e.Time, Principal: e.Principal}
		if first, err := time.Parse(time.RFC3339, e.Action.Details[journal.FirstLoaded]); err == nil {
			use.Loaded = first
		}
		p.merge(use)
	}
}
