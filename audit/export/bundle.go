package export

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"time"

	"scrim/audit/bundle"
	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/audit/progress"
	"scrim/audit/tree"
	"scrim/broker"
)

// followEvery is how often a followed bundle looks for a new checkpoint.
const followEvery = 500 * time.Millisecond

func (x Exporter) bundle(ctx context.Context, dir string, r *Spec, result *Result) (err error) {
	signer, err := x.Journal.Signer()
	if err != nil {
		return err
	}
	witnessed, err := x.Journal.Covering(ctx)
	if err != nil {
		return err
	}
	contents := journal.Contents{Earlier: r.Earlier.Size, History: r.Case == "", Cosigned: witnessed.Cosigned}
	if contents.Last, err = x.beforeDamage(ctx, r, witnessed.Last); err != nil {
		return err
	}
	var w *bundle.Writer
	if r.Follow {
		w, err = bundle.Resume(dir, signer)
	} else {
		w, err = bundle.Create(dir, bundle.Scope{Case: r.Case, Since: r.Since, Until: r.Until})
	}
	if err != nil {
		return err
	}
	defer func() {
		result.Events, result.Witnesses, err = w.Events(), witnessed.Standings, errors.Join(err, w.Close())
	}()
	fill := func() (err error) {
		if contents.Lines, err = x.disclosed(ctx, w, r, contents.Last.Size); err != nil {
			return err
		}
		return x.Journal.Fill(ctx, w, contents)
	}
	if err := fill(); err != nil || !r.Follow {
		return err
	}
	for committed := true; ; {
		select {
		case <-ctx.Done():
			if committed {
				return w.Finish(signer)
			}
			return nil
		case <-time.After(followEvery):
		}
		latest, err := x.Journal.LastWitnessed(ctx)
		if err == nil && (latest.Last.Size != w.Size() || !slices.Equal(latest.Cosigned, contents.Cosigned) || !committed) {
			witnessed, contents.Last, contents.Cosigned = latest, latest.Last, latest.Cosigned
			err = fill()
			committed = err == nil
		}
		if err != nil && !errors.Is(err, broker.ErrDown) && ctx.Err() == nil {
			return err
		}
	}
}

// beforeDamage returns the checkpoint at which a bundle must end to verify: last, or the last before a gap.
func (x Exporter) beforeDamage(ctx context.Context, r *Spec, last tree.Checkpoint) (tree.Checkpoint, error) {
	if r.Follow || x.Journal.Healthy() == nil {
		return last, nil
	}
	s, err := x.Index.Select(ctx, r.filter())
	if err != nil {
		return last, err
	}
	first, _ := s.Span()
	for _, err := range x.log.Range(ctx, first, last.Size) { // to meet the gaps
		if err != nil {
			return last, err
		}
	}
	if !r.whole() {
		if first, _, err = s.Bounds(ctx); err != nil {
			return last, err
		}
	}
	gaps := x.log.Gaps()
	i := slices.IndexFunc(gaps, func(g journal.Gap) bool { return g.Index >= first && g.Index < last.Size })
	if i < 0 {
		return last, nil
	}
	var before tree.Checkpoint
	for c, err := range x.Journal.Checkpoints(ctx, first+1) {
		if err != nil || c.Size > gaps[i].Index {
			break
		}
		before = c
	}
	if before.Note == "" {
		return last, fmt.Errorf("no checkpoint comes before the damage, so no bundle would verify; choose a later period or another format: %s", gaps)
	}
	return before, nil
}

// disclosed yields the events that a bundle still lacks, up to an index.
func (x Exporter) disclosed(ctx context.Context, w *bundle.Writer, r *Spec, end int64) (iter.Seq2[event.Batch, error], error) {
	extent, err := x.log.Extent(ctx)
	if err != nil {
		return nil, err
	}
	if w.Size() > 0 && w.Size() < extent.First {
		return nil, fmt.Errorf("the bundle stops at event %d: %w", w.Size(), journal.ErrPruned)
	}
	first := max(w.Size(), extent.First)
	batches := x.log.Range(ctx, first, end)
	if !r.whole() {
		s, err := x.Index.Select(ctx, r.filter())
		if err != nil {
			return nil, err
		}
		if r.Case != "" {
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
			batches = x.log.Range(ctx, first, end)
		}
	}
	return batches, nil
}

func (x Exporter) zipped(ctx context.Context, w io.Writer, r *Spec, result *Result) error {
	dir, err := os.MkdirTemp("", "scrim-bundle-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := x.bundle(ctx, dir, r, result); err != nil {
		return err
	}
	step := progress.Begin(ctx, "Packing the bundle")
	defer step.End()
	archive := zip.NewWriter(io.MultiWriter(w, step))
	return errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close())
}
