package journal

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"scrim/audit/progress"
	"scrim/audit/tree"
	"scrim/audit/verify"
)

// Verify checks the retained log against every checkpoint. Damage that it finds,
// or an earlier checkpoint that the log does not extend, stops appends in every
// process on this state folder until the log is mended. Unless it is incremental,
// it first has the embedded broker check and mend the files of every stream.
func (l *Log) Verify(ctx context.Context, opts verify.Options) (*verify.Report, error) {
	return l.verifyWith(ctx, opts)
}

// verifyWith fails, too, when some streams or else any have lost records beyond mending.
func (l *Log) verifyWith(ctx context.Context, opts verify.Options, streams ...string) (*verify.Report, error) {
	if !opts.Incremental {
		if err := l.CheckStore(ctx); err != nil {
			return nil, err
		}
	}
	r, err := l.verify(ctx, opts)
	if err == nil && r.OK {
		if err = l.lost(streams...); !opts.Incremental {
			l.met.forget()
		}
	}
	if err != nil {
		r, err = new(verify.Report).Conclude(err)
	}
	if err == nil && !r.OK {
		_ = l.alarm(ctx, r.Problem, opts.Earlier) // an auditor may have no right to write here, and the report stands without it
	}
	return r, err
}

// CheckStore has the embedded broker check and mend the files of every stream.
func (l *Log) CheckStore(ctx context.Context) error {
	defer progress.Begin(ctx, "Checking the store's files").End()
	return l.broker.CheckStore(ctx)
}

// alarm leaves in the state folder what lets a follower meet the same problem.
func (l *Log) alarm(ctx context.Context, p *verify.Problem, earlier tree.Checkpoint) error {
	if p.Kind == verify.Truncated || p.Kind == verify.Inconsistent {
		k, err := l.known(ctx)
		if err != nil {
			return err
		}
		if _, err := k.keys.Open(earlier.Note); err != nil || earlier.Losses < k.latest().Losses {
			return err // none was given, or the log already records why it fails
		}
		return l.setAnchor(ctx, k.keys, earlier, p.Kind == verify.Inconsistent)
	}
	if p.Index == verify.Nowhere || p.Kind == verify.WriterGap || p.Kind == verify.StageOrder {
		return nil
	}
	return os.WriteFile(l.suspectFile(), []byte(strconv.FormatInt(p.Index, 10)), 0o600)
}

func (l *Log) verify(ctx context.Context, opts verify.Options) (*verify.Report, error) {
	witnessed, err := l.witnessedFor(ctx, &opts)
	if err != nil {
		return nil, err
	}
	k, err := l.known(ctx)
	if err != nil {
		return nil, err
	}
	v, err := l.view(ctx)
	if err != nil {
		return nil, err
	}
	if v.created.IsZero() && k.latest().Note != "" {
		return nil, v.unfit
	}
	if !opts.Incremental {
		if err := l.tree.readable(ctx); err != nil {
			return nil, err
		}
	}
	start := v.base.frontier
	if opts.Incremental && opts.Earlier.Size > start.Size() {
		if start, err = tree.FrontierAt(opts.Earlier.Size, v.nodes(ctx)); err != nil {
			return nil, err
		}
	}
	return verify.Run(ctx, verify.Source{
		Feed: func(verifier *verify.Verifier) error {
			if err := verifier.SkipTo(start); err != nil {
				return err
			}
			return v.feed(ctx, verifier, k.latest().Size)
		},
		Checkpoints: l.checkpoints(ctx, k, start.Size()),
		Again:       v.between(ctx, start.Size(), End),
		Cosigned:    witnessed.Cosigned,
		Last:        witnessed.Last,
	}, opts)
}

// witnessedFor returns the cosignatures for a verification, and adds the configured witnesses to those that it knows.
// It waits for cosignatures only if they are required.
func (l *Log) witnessedFor(ctx context.Context, opts *verify.Options) (Witnessed, error) {
	for _, w := range l.witnesses {
		opts.Witnesses = opts.Witnesses.Knowing(w.Key)
	}
	last, signed, err := l.LastCheckpoint(ctx)
	if err != nil {
		return Witnessed{}, err
	}
	if !opts.Witnesses.Required() {
		signed = time.Time{}
	}
	return l.awaitRound(ctx, last, signed)
}

// readable checks that the broker can produce each message that a stream should hold.
func (s store) readable(ctx context.Context) error {
	info, err := s.info(ctx)
	if info == nil || info.State.Msgs == 0 {
		return err
	}
	due := info.State.FirstSeq
	for m, err := range s.scan(ctx, "", due, info.State.LastSeq) {
		if err != nil {
			return err
		}
		if m.seq != due {
			break
		}
		due++
	}
	if due > info.State.LastSeq {
		return nil
	}
	if now, err := s.info(ctx); now == nil || now.State.FirstSeq > due {
		return err // it was pruned meanwhile
	}
	return verify.Problemf(verify.Damaged, verify.Nowhere, "message %d of stream %s is missing or unreadable", due, s.config.Name)
}

// feed gives the verifier the rest of the view, checking seals and tiles on the way.
func (v *view) feed(ctx context.Context, verifier *verify.Verifier, covered int64) error {
	step := progress.Begin(ctx, "Verifying")
	defer step.End()
	first := verifier.Size()
	at, err := v.seek(ctx, first)
	if err != nil {
		return err
	}
	auth := authenticator{log: v.Log, covered: covered}
	var tile tree.Tile
	collect, nextTile := tile.Collect, v.tileSoon(ctx, first/tree.TileSize+1)
	for s, err := range v.segments(ctx, at) {
		if err == nil {
			err = auth.check(ctx, s)
		}
		if err != nil {
			return err
		}
		for _, line := range s.Lines[min(max(first-s.First, 0), int64(len(s.Lines))):] {
			if err := verifier.Line(line, tree.LeafHash(line), collect); err != nil {
				return err
			}
			if len(tile) == 0 {
				continue
			}
			size := verifier.Size()
			stored, err := nextTile()
			if err != nil {
				return err
			}
			if stored.Number != 0 && (stored.At != position{s.seq, s.First} || !slices.Equal(stored.Hashes, tile)) {
				return verify.Problemf(verify.Altered, max(size-tree.TileSize, first), "the events from here to event %d do not match their stored tile", size-1)
			}
			tile, nextTile = nil, v.tileSoon(ctx, size/tree.TileSize+1)
			step.Set(size-first, max(covered, size)-first)
		}
	}
	return nil
}

// suspectFile holds the index at which a verification met damage. A follower
// reads on from there, and removes the file once that works.
func (l *Log) suspectFile() string { return filepath.Join(l.broker.StateDir(), "audit-damage.txt") }

// suspect returns the index in suspectFile, or End.
func (l *Log) suspect() int64 {
	text, err := os.ReadFile(l.suspectFile())
	index, parsed := strconv.ParseInt(string(text), 10, 64)
	if errors.Join(err, parsed) != nil {
		return End
	}
	return index
}

func (l *Log) clearSuspect() { _ = os.Remove(l.suspectFile()) }
