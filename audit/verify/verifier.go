package verify

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"scrim/audit/event"
	"scrim/audit/tree"
)

const (
	// grace is how long after a gap a call may lack its first events.
	grace = 24 * time.Hour
	// maxSuspects bounds the calls that wait for a second look.
	maxSuspects   = 100_000
	maxUnfinished = 20
)

// ErrOutOfReach reports an earlier checkpoint that ends among events that are not at hand.
var ErrOutOfReach = errors.New("the earlier checkpoint ends among events that were pruned or left out")

// A Source is what Run checks.
type Source struct {
	// Feed passes every leaf to the verifier, in order, and stops at its first error.
	Feed func(*Verifier) error
	// Checkpoints yields the log's own checkpoints, smallest first.
	Checkpoints iter.Seq2[tree.Checkpoint, error]
	// Again yields the lines again, for a second look at calls that seem out of order.
	Again iter.Seq2[event.Batch, error]
	// Cosigned has checkpoints with cosignatures, smallest first, and Last is the one that these must reach.
	Cosigned []tree.Checkpoint
	Last     tree.Checkpoint
}

type writer struct {
	n    uint64
	gaps int // the verifier's count when n was seen
}

// A Verifier takes a log leaf by leaf. Its methods return a *Problem for a failed check.
type Verifier struct {
	report   Report
	frontier tree.Frontier
	earlier  tree.Checkpoint
	pull     func() (tree.Checkpoint, error, bool)
	next     tree.Checkpoint // zero after the last

	cosigned, matched []tree.Checkpoint // those still ahead, and those that the tree agreed with

	writers  map[string]*writer
	calls    *Calls
	suspects map[string]passed
	gaps     int       // counts skips and losses
	resumed  time.Time // of the first event after the last gap
}

// Run verifies a source. A failed check is in the report; an error means that
// the checks could not be run.
func Run(ctx context.Context, source Source, opts Options) (*Report, error) {
	pull, stop := iter.Pull2(source.Checkpoints)
	defer stop()
	v := &Verifier{
		earlier: opts.Earlier, pull: pull, cosigned: source.Cosigned,
		writers: map[string]*writer{}, calls: NewCalls(), suspects: map[string]passed{},
	}
	err := v.run(ctx, source)
	r := &v.report
	if err == nil {
		err = r.CheckWitnesses(opts.Witnesses, source.Last, v.matched)
	}
	r.Complete = r.Events == r.To-r.From
	r.Uncovered = max(0, r.To-max(r.Checkpoint.Size, r.From))
	unfinished := slices.Sorted(maps.Keys(maps.Collect(v.calls.Open())))
	r.Unfinished, r.UnfinishedCalls = len(unfinished), unfinished[:min(len(unfinished), maxUnfinished)]
	return r.Conclude(err)
}

// Conclude sets the verdict from the error that ended the checks.
func (r *Report) Conclude(err error) (*Report, error) {
	if err != nil && !errors.As(err, &r.Problem) {
		return nil, err
	}
	r.OK = err == nil
	return r, nil
}

func (v *Verifier) run(ctx context.Context, source Source) error {
	if err := v.advance(); err != nil {
		return err
	}
	if err := v.compare(); err != nil {
		return err
	}
	if err := source.Feed(v); err != nil {
		return err
	}
	size := v.frontier.Size()
	switch {
	case v.next.Note != "":
		return Problemf(Truncated, size, "the log ends here, but a checkpoint covers %d events", v.next.Size)
	case v.earlier.Size > size:
		return Problemf(Truncated, size, "the log ends here, but the earlier checkpoint covers %d events", v.earlier.Size)
	}
	if err := v.lookAgain(ctx, source.Again); err != nil {
		return err
	}
	if v.earlier.Note != "" && !v.report.Extends {
		return fmt.Errorf("%w (after %d)", ErrOutOfReach, v.earlier.Size)
	}
	return nil
}

// Size returns the number of leaves so far.
func (v *Verifier) Size() int64 { return v.frontier.Size() }

// Skip passes over 1<<level events of which only the hash is given.
func (v *Verifier) Skip(level int, h tree.Hash) error {
	if err := v.frontier.Graft(level, h); err != nil {
		return Problemf(Damaged, v.Size(), "%v", err)
	}
	v.gap()
	return v.compare()
}

// SkipTo passes over all the events under a frontier, at the start.
func (v *Verifier) SkipTo(f tree.Frontier) error {
	hashes := f.Hashes()
	for i, node := range tree.Cover(0, f.Size()) {
		if err := v.Skip(node.Level, hashes[i]); err != nil {
			return err
		}
	}
	return nil
}

func (v *Verifier) gap() { v.gaps, v.resumed = v.gaps+1, time.Time{} }

// Line checks the next event, given with its leaf hash. Unless completed is
// nil, it is told of the nodes that the leaf completes.
func (v *Verifier) Line(line []byte, leaf tree.Hash, completed func(tree.Node, tree.Hash)) error {
	index := v.Size()
	h, err := event.ParseHead(line)
	if err != nil {
		return Problemf(Altered, index, "%v", err)
	}
	if h.Action() == event.Lost {
		v.report.Losses = append(v.report.Losses, Loss{index, h.Time()})
		v.gap()
	} else if v.gaps > 0 && v.resumed.IsZero() {
		v.resumed = h.Time()
	}
	if err := v.checkWriter(&h, index); err != nil {
		return err
	}
	if err := v.checkCall(&h, index); err != nil {
		return err
	}
	if v.report.Events == 0 {
		v.report.From = index
	}
	v.report.Events++
	v.report.To = index + 1
	v.frontier.Append(leaf, completed)
	return v.compare()
}

func (v *Verifier) checkWriter(h *event.Head, index int64) error {
	w := v.writers[string(h.Writer)]
	if w == nil {
		w = new(writer)
		v.writers[string(h.Writer)] = w
	}
	if h.N <= w.n || h.N > w.n+1 && w.gaps == v.gaps {
		return Problemf(WriterGap, index, "writer %q numbered it %d, but its event %d was due", h.Writer, h.N, w.n+1)
	}
	w.n, w.gaps = h.N, v.gaps
	return nil
}

func (v *Verifier) checkCall(h *event.Head, index int64) error {
	known, due := v.calls.Observe(h)
	switch {
	case due:
		if !known && h.Stage == event.Authorize {
			v.report.Calls++
		}
	case v.gaps > 0 && h.Time().Sub(v.resumed) < grace:
		v.report.BeganEarlier++
	case len(v.suspects) == maxSuspects:
		return outOfOrder(h, index)
	default:
		v.suspects[string(h.Call)] = 0
	}
	return nil
}

func outOfOrder(h *event.Head, index int64) error {
	return Problemf(StageOrder, index, "call %q reached %s without passing the stage before it", h.Call, h.Stage)
}

// lookAgain follows the suspect calls from the start, since the tracker may
// just have forgotten them.
func (v *Verifier) lookAgain(ctx context.Context, again iter.Seq2[event.Batch, error]) error {
	if len(v.suspects) == 0 {
		return nil
	}
	for batch, err := range again {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		for i, line := range batch.Lines {
			index := batch.First + int64(i)
			if index >= v.report.To {
				return nil
			}
			h, _ := event.ParseHead(line)
			if before, suspect := v.suspects[string(h.Call)]; suspect {
				after, due := before.next(&h)
				if !due {
					return outOfOrder(&h, index)
				}
				v.suspects[string(h.Call)] = after
			}
		}
	}
	return nil
}

func (v *Verifier) advance() error {
	var err error
	v.next, err, _ = v.pull()
	return err
}

// compare checks the checkpoints that end at the current size.
func (v *Verifier) compare() error {
	size := v.Size()
	for v.next.Note != "" && v.next.Size <= size {
		if v.next.Size == size {
			if v.next.Root != v.frontier.Root() {
				return Problemf(Altered, max(v.report.Checkpoint.Size, v.report.From),
					"the events from here to event %d are not those that the checkpoint of size %d signed", size-1, size)
			}
			v.report.Checkpoint = v.next
			v.report.Checkpoints++
		}
		if err := v.advance(); err != nil {
			return err
		}
	}
	if err := v.compareCosigned(); err != nil || v.earlier.Size != size || v.earlier.Note == "" {
		return err
	}
	if v.report.Extends = v.earlier.Root == v.frontier.Root(); v.report.Extends {
		return nil
	}
	if len(v.report.Losses) > 0 {
		return Problemf(Inconsistent, v.report.Losses[len(v.report.Losses)-1].Index,
			"the log records a loss here, and the earlier checkpoint covers events that are gone")
	}
	return Problemf(Inconsistent, Nowhere,
		"the first %d events are not those that the earlier checkpoint signed: the log was rewritten", size)
}
