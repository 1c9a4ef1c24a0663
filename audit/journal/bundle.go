package journal

import (
	"context"
	"errors"
	"iter"
	"slices"

	"scrim/audit/bundle"
	"scrim/audit/event"
	"scrim/audit/progress"
	"scrim/audit/tree"
	"scrim/audit/verify"
)

// Contents say what goes into a bundle.
type Contents struct {
	// Lines yields the events to disclose, in order. The rest appear only as hashes.
	Lines iter.Seq2[event.Batch, error]
	// Last is the checkpoint at which the bundle ends.
	Last tree.Checkpoint
	// Cosigned has checkpoints with cosignatures, to go into the bundle unless they are later than Last.
	Cosigned []tree.Checkpoint
	// Earlier is the size of a checkpoint that must be checkable against the
	// bundle, even if it ends among events that are left out.
	Earlier int64
	// History adds the log's checkpoints that end among the disclosed events.
	History bool
}

// Fill adds to a bundle and commits it. It commits nothing that disagrees with a checkpoint.
func (l *Log) Fill(ctx context.Context, w *bundle.Writer, contents Contents) error {
	signer, err := l.Signer()
	if err != nil {
		return err
	}
	v, err := l.view(ctx)
	if err != nil {
		return err
	}
	nodes := v.nodes(ctx)
	cosigned := slices.DeleteFunc(slices.Clone(contents.Cosigned), func(c tree.Checkpoint) bool {
		return c.Size > contents.Last.Size || c.Size < v.base.Index
	})
	w.SetCosigned(cosigned)
	stops := []int64{contents.Earlier, End} // where a run of left-out events must end, for a checkpoint to be checked
	for _, c := range cosigned {
		stops = append(stops, c.Size)
	}
	slices.Sort(stops)
	withhold := func(end int64) (err error) {
		for i := 0; i < len(stops) && err == nil; i++ {
			err = w.Withhold(min(end, stops[i]), nodes)
		}
		return err
	}
	step, first := progress.Begin(ctx, "Writing the bundle"), w.Size()
	defer step.End()
	var history *history
	for batch, err := range contents.Lines {
		if err == nil {
			err = withhold(min(batch.First, contents.Last.Size))
		}
		if err != nil {
			return err
		}
		if history == nil && contents.History {
			history = pullHistory(l.Checkpoints(ctx, batch.First+1))
			defer history.stop()
		}
		for _, line := range batch.Lines[:max(0, min(batch.End(), contents.Last.Size)-batch.First)] {
			if err := w.Line(line); err != nil {
				return err
			}
			if err := history.copyTo(w); err != nil {
				return err
			}
		}
		step.Set(w.Size()-first, contents.Last.Size-first)
	}
	if err := withhold(contents.Last.Size); err != nil {
		return err
	}
	return w.Commit(ctx, contents.Last, l.Policy, signer)
}

// A history is checkpoints that wait for a bundle to reach their size.
type history struct {
	next tree.Checkpoint
	pull func() (tree.Checkpoint, error, bool)
	stop func()
	more bool
}

func pullHistory(checkpoints iter.Seq2[tree.Checkpoint, error]) *history {
	h := &history{more: true}
	h.pull, h.stop = iter.Pull2(checkpoints)
	return h
}

func (h *history) copyTo(w *bundle.Writer) (err error) {
	for h != nil && h.more && h.next.Size <= w.Size() && err == nil {
		if h.next.Size == w.Size() {
			if err := w.Checkpoint(h.next); err != nil {
				return err
			}
		}
		h.next, err, h.more = h.pull()
	}
	return err
}

// Prove returns, for each line, the proof that it is the event at its index.
func (l *Log) Prove(ctx context.Context, c tree.Checkpoint, lines iter.Seq2[int64, []byte]) ([]*tree.Proof, error) {
	nodes, err := l.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	var proofs []*tree.Proof
	for index, line := range lines {
		if index >= c.Size {
			return nil, ErrUncovered
		}
		proof, err := tree.Prove(line, index, c, nodes)
		if errors.Is(err, tree.ErrProof) {
			return nil, verify.Problemf(verify.Altered, index, "%v", err)
		}
		if err != nil {
			return nil, err
		}
		proofs = append(proofs, proof)
	}
	return proofs, nil
}

// ErrUncovered reports an event that came after the last checkpoint.
var ErrUncovered = errors.New("no checkpoint covers the event yet; run `scrim audit checkpoint` where the key is")
