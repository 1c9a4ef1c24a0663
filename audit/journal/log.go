package journal

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"iter"
	"math"
	"path/filepath"
	"time"

	"scrim/audit/event"
	"scrim/audit/progress"
	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/audit/witness"
	"scrim/broker"
	"scrim/broker/keyring"
)

// End stands for the end of the log, wherever that is.
const End = math.MaxInt64

const (
	batchLines = 512
	tailPoll   = 200 * time.Millisecond
)

// ErrPruned reports events that were moved to an archive.
var ErrPruned = errors.New("those events were pruned; they are in the archive")

// A Log reads the live log, and is an event.Log. It writes nothing to the
// broker and needs no closing. Where the store is damaged, its methods return a
// *verify.Problem.
type Log struct {
	broker       *broker.Broker
	events, tree store
	anchorFile   string
	witnesses    []witness.Client
	met          *metGaps
	tolerant     bool
}

// Read returns a reader of the broker's audit log.
func Read(b *broker.Broker, config Config) *Log {
	witnesses, _ := config.clients() // Validate reports a mistake
	return &Log{
		witnesses:  witnesses,
		broker:     b,
		met:        new(metGaps),
		events:     store{b, streamConfig(EventStream, eventSubjects)},
		tree:       store{b, streamConfig(TreeStream, treeSubjects)},
		anchorFile: cmp.Or(config.CheckpointFile, filepath.Join(b.StateDir(), "checkpoint.txt")),
	}
}

// Keys returns the log's public keys.
func (l *Log) Keys() (*tree.Keys, error) { return tree.NewKeys(l.broker.Keys().Verifiers()...) }

// Signer returns the log's signer, or tree.ErrCannotSign.
func (l *Log) Signer() (*tree.Signer, error) {
	var private []ed25519.PrivateKey
	for _, key := range l.broker.Keys().All(keyring.Checkpoints) {
		private = append(private, ed25519.NewKeyFromSeed(key.Secret()))
	}
	keys, err := l.Keys()
	if err != nil {
		return nil, err
	}
	return keys.Signer(private...)
}

// A view is the event stream at one moment.
type view struct {
	*Log
	base    base
	last    uint64 // the sequence number of the last segment
	created time.Time
	// unfit says why nothing may be appended, although the stream can be read.
	unfit error
}

func (l *Log) view(ctx context.Context) (*view, error) {
	v := &view{Log: l, base: base{position: position{Seq: 1}}}
	info, err := l.events.info(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the audit log: %w", err)
	}
	if info == nil {
		v.unfit = verify.Problemf(verify.Truncated, 0, "stream %s is gone", EventStream)
		return v, nil
	}
	pruned, err := l.events.last(ctx, prunedSubject)
	if err != nil {
		return nil, fmt.Errorf("read the audit log: %w", err)
	}
	if pruned.seq != 0 {
		if v.base, err = l.readBase(pruned); err != nil {
			return nil, err
		}
	}
	state := info.State
	v.last, v.created, v.unfit = max(state.LastSeq, pruned.seq), info.Created, l.events.check(info)
	if state.LastSeq > 0 && (state.FirstSeq > v.base.Seq || state.Msgs != state.LastSeq-state.FirstSeq+1) {
		v.unfit = verify.Problemf(verify.Damaged, verify.Nowhere, "messages are missing from stream %s", EventStream)
	}
	v.unfit = cmp.Or(l.lost(EventStream, TreeStream), v.unfit)
	l.met.change(v.created, func(map[uint64]Gap) {})
	return v, nil
}

// segments yields the segments from a position to the end of the view. For a gap, a tolerant one yields an empty segment after it.
func (v *view) segments(ctx context.Context, at position) iter.Seq2[*segment, error] {
	return func(yield func(*segment, error) bool) {
		for checked := false; v.consecutive(ctx, &at, yield) && at.Seq <= v.last; checked = true {
			if now, err := v.view(ctx); err == nil && now.base.Seq > at.Seq {
				yield(nil, ErrPruned)
				return
			}
			if !checked && v.mayMend(ctx, at.Seq) {
				continue
			}
			next, problem, err := v.pass(ctx, at)
			if err == nil && !v.tolerant {
				err = problem
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if at = next; !yield(&segment{message{seq: at.Seq - 1}, event.Batch{First: at.Index}}, nil) {
				return
			}
		}
	}
}

// consecutive yields segments, and moves at past them, until one is missing. It reports whether to go on.
func (v *view) consecutive(ctx context.Context, at *position, yield func(*segment, error) bool) bool {
	for m, err := range v.events.scan(ctx, "", at.Seq, v.last) {
		if err != nil {
			yield(nil, fmt.Errorf("read the audit log: %w", err))
			return false
		}
		if m.seq != at.Seq {
			break
		}
		s := &segment{m, event.Batch{First: at.Index, Lines: event.SplitLines(make([][]byte, 0, len(m.body)/256+1), m.body)}}
		if !yield(s, nil) {
			return false
		}
		*at = s.after()
	}
	return true
}

// read yields the lines with indexes from from up to to, and moves at past the segments that it reads.
func (v *view) read(ctx context.Context, at *position, from, to int64) iter.Seq2[event.Batch, error] {
	return func(yield func(event.Batch, error) bool) {
		batch := event.Batch{First: max(from, at.Index)}
		var failure error
		for s, err := range v.segments(ctx, *at) {
			if failure = err; err != nil {
				break
			}
			*at = s.after()
			if s.First > batch.End() { // after a gap
				if len(batch.Lines) > 0 && !yield(batch, nil) {
					return
				}
				batch = event.Batch{First: s.First}
			}
			if lo, hi := max(from, s.First), min(to, s.End()); lo < hi {
				batch.Lines = append(batch.Lines, s.Lines[lo-s.First:hi-s.First]...)
			}
			if s.End() >= to {
				break
			}
			if len(batch.Lines) >= batchLines {
				if !yield(batch, nil) {
					return
				}
				batch = event.Batch{First: batch.End(), Lines: make([][]byte, 0, batchLines+batchLines/4)}
			}
		}
		if (len(batch.Lines) == 0 || yield(batch, nil)) && failure != nil {
			yield(event.Batch{}, failure)
		}
	}
}

func (v *view) between(ctx context.Context, from, to int64) iter.Seq2[event.Batch, error] {
	at, err := v.seek(ctx, from)
	if err != nil {
		return failed[event.Batch](err)
	}
	return v.read(ctx, &at, from, to)
}

func failed[T any](err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) { yield(*new(T), err) }
}

// Batches yields every retained line that is stored when it starts.
func (l *Log) Batches(ctx context.Context) iter.Seq2[event.Batch, error] {
	return func(yield func(event.Batch, error) bool) {
		step := progress.Begin(ctx, "Reading the log")
		defer step.End()
		var extent Extent
		if step.Watched() {
			extent, _ = l.Extent(ctx) // reading meets the same error
		}
		for batch, err := range l.Range(ctx, 0, End) {
			if step.Set(batch.End()-extent.First, extent.End-extent.First); !yield(batch, err) {
				return
			}
		}
	}
}

// Range yields the retained lines with indexes from from up to to. It reads
// little more than those.
func (l *Log) Range(ctx context.Context, from, to int64) iter.Seq2[event.Batch, error] {
	return func(yield func(event.Batch, error) bool) {
		v, err := l.view(ctx)
		if err != nil {
			yield(event.Batch{}, err)
			return
		}
		v.between(ctx, from, to)(yield)
	}
}

// Tail yields the lines from an index on, as they arrive, until ctx ends.
// Whenever it has caught up, it yields an empty batch.
func (l *Log) Tail(ctx context.Context, from int64) iter.Seq2[event.Batch, error] {
	return func(yield func(event.Batch, error) bool) {
		var at position
		var created time.Time
		for ctx.Err() == nil {
			v, err := l.view(ctx)
			if err == nil && from < v.base.Index {
				err = ErrPruned
			} else if err == nil && (at.Seq == 0 || !created.Equal(v.created)) {
				at, err = v.seek(ctx, from)
				created = v.created
			}
			batches := failed[event.Batch](err)
			if err == nil {
				batches = v.read(ctx, &at, from, End)
			}
			for batch, err := range batches {
				if errors.Is(err, broker.ErrDown) || ctx.Err() != nil {
					break
				}
				if !yield(batch, err) || err != nil {
					return
				}
				from = batch.End()
			}
			if !yield(event.Batch{First: from}, nil) {
				return
			}
			broker.Wait(ctx, tailPoll)
		}
	}
}

// An Extent says which events the log holds.
type Extent struct {
	First, End int64
	// Store changes when the log is rebuilt, after which an index can name another event.
	Store string
}

// Extent returns the indexes of the retained events.
func (l *Log) Extent(ctx context.Context) (Extent, error) {
	v, err := l.view(ctx)
	if err != nil {
		return Extent{}, err
	}
	at, err := v.seek(ctx, End)
	if err != nil {
		return Extent{}, err
	}
	for s, err := range v.segments(ctx, at) {
		if err != nil {
			return Extent{}, err
		}
		at = s.after()
	}
	return Extent{v.base.Index, at.Index, fmt.Sprintf("%x", v.created.UnixMicro())}, nil
}

// Policy returns the document with that digest, or event.ErrNoPolicy.
func (l *Log) Policy(ctx context.Context, digest string) ([]byte, error) {
	if !event.PlainID(digest) {
		return nil, event.ErrNoPolicy
	}
	m, err := l.events.last(ctx, policySubject+digest)
	if err != nil {
		return nil, fmt.Errorf("read the audit log: %w", err)
	}
	if m.seq == 0 {
		return nil, event.ErrNoPolicy
	}
	e, err := event.Decode(m.body)
	if err != nil || e.Action == nil || event.PolicyDigest(e.Action.Policy) != digest {
		return nil, verify.Problemf(verify.Altered, verify.Nowhere, "message %d of stream %s is not policy %s", m.seq, EventStream, digest)
	}
	return e.Action.Policy, nil
}
