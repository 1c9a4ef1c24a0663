package export

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"time"

	"scrim/audit/bundle"
	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/broker"
)

// followEvery is how often a followed bundle looks for a new checkpoint.
const followEvery = 500 * time.Millisecond

func (x Exporter) bundle(ctx context.Context, dir string, r *Request) (events int64, err error) {
	signer, err := x.Journal.Signer()
	if err != nil {
		return 0, err
	}
	contents := journal.Contents{Earlier: r.Earlier.Size, History: r.Case == ""}
	if contents.Last, err = x.Journal.Covering(ctx); err != nil {
		return 0, err
	}
	var w *bundle.Writer
	if r.Follow {
		w, err = bundle.Resume(dir, signer)
	} else {
		w, err = bundle.Create(dir, bundle.Scope{Case: r.Case, Since: r.Since, Until: r.Until})
	}
	if err != nil {
		return 0, err
	}
	defer func() { events, err = w.Events(), errors.Join(err, w.Close()) }()
	fill := func() (err error) {
		if contents.Lines, err = x.disclosed(ctx, w, r, contents.Last.Size); err != nil {
			return err
		}
		return x.Journal.Fill(ctx, w, contents)
	}
	if err := fill(); err != nil || !r.Follow {
		return 0, err
	}
	for committed := true; ; {
		select {
		case <-ctx.Done():
			if committed {
				return 0, w.Finish(signer)
			}
			return 0, nil
		case <-time.After(followEvery):
		}
		contents.Last, _, err = x.Journal.LastCheckpoint(ctx)
		if err == nil && (contents.Last.Size != w.Size() || !committed) {
			err = fill()
			committed = err == nil
		}
		if err != nil && !errors.Is(err, broker.ErrDown) && ctx.Err() == nil {
			return 0, err
		}
	}
}

// disclosed yields the events that a bundle still lacks, up to an index.
func (x Exporter) disclosed(ctx context.Context, w *bundle.Writer, r *Request, end int64) (iter.Seq2[event.Batch, error], error) {
	extent, err := x.Journal.Extent(ctx)
	if err != nil {
		return nil, err
	}
	if w.Size() > 0 && w.Size() < extent.First {
		return nil, fmt.Errorf("the bundle stops at event %d: %w", w.Size(), journal.ErrPruned)
	}
	first := max(w.Size(), extent.First)
	batches := x.Journal.Range(ctx, first, end)
	if !r.whole() {
		s, err := x.Index.Select(ctx, r.filter())
		if err != nil {
			return nil, err
		}
		if first, end = s.Span(); r.Case != "" {
			batches = func(yield func(event.Batch, error) bool) {
				for e, err := range s.All(ctx) {
					if !yield(event.Batch{First: e.Index, Lines: [][]byte{e.Line}}, err) {
						return
					}
				}
			}
		} else {
			// A period is everything from its first event to its last, so that it is provably whole.
			if first, end, err = s.Bounds(ctx); err != nil {
				return nil, err
			}
			batches = x.Journal.Range(ctx, first, end)
		}
	}
	return func(yield func(event.Batch, error) bool) {
		for batch, err := range batches {
			if !yield(batch, err) {
				return
			}
			r.progress(batch.End()-first, end-first)
		}
	}, nil
}

func (x Exporter) zipped(ctx context.Context, w io.Writer, r *Request) (int64, error) {
	dir, err := os.MkdirTemp("", "scrim-bundle-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	events, err := x.bundle(ctx, dir, r)
	if err != nil {
		return 0, err
	}
	archive := zip.NewWriter(w)
	return events, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close())
}
