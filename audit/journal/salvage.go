package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"scrim/audit/bundle"
	"scrim/audit/event"
	"scrim/audit/tree"
	"scrim/audit/verify"
)

// A patch is a verified bundle of consecutive events. The zero value holds none.
type patch struct {
	bundle *bundle.Bundle
	start  tree.Frontier
	end    int64
	last   tree.Checkpoint
}

func openPatch(ctx context.Context, b *bundle.Bundle, keys *tree.Keys) (*patch, error) {
	if b == nil {
		return new(patch), nil
	}
	report, err := b.Verify(ctx, keys, verify.Options{})
	switch {
	case err != nil:
		return nil, err
	case !report.OK:
		return nil, fmt.Errorf("the bundle does not verify: %w", report.Problem)
	case !report.Complete:
		return nil, errors.New("a bundle of one case cannot mend the log; give one of the whole log or of a period")
	}
	start, err := b.Start()
	return &patch{b, start, report.To, report.Checkpoint}, err
}

// A salvage is what can be had from a damaged store and a patch.
type salvage struct {
	*Journal
	patch       *patch
	first, last uint64 // the stream's sequence numbers
	lostUpTo    uint64 // one that the broker once stored, which may be past last
	base        base

	start       tree.Frontier     // of the events before the first that is at hand
	checkpoints []tree.Checkpoint // the authentic ones, by size
	target      tree.Checkpoint   // the latest of them
}

func (j *Journal) survey(ctx context.Context, keys *tree.Keys, p *patch) (*salvage, error) {
	s := &salvage{Journal: j, patch: p, base: base{position: position{Seq: 1}}}
	info, err := j.events.info(ctx)
	if err != nil {
		return nil, err
	}
	if info != nil {
		s.first, s.last = info.State.FirstSeq, info.State.LastSeq
	}
	losses, err := j.broker.Losses(EventStream)
	if err != nil {
		return nil, err
	}
	for _, n := range losses {
		s.lostUpTo = max(s.lostUpTo, n.Last)
	}
	for m, err := range j.events.scan(ctx, prunedSubject, max(s.first, 1), s.lastOn(ctx, j.events, prunedSubject)) {
		if err != nil {
			return nil, err
		}
		if b, err := j.readBase(m); err == nil && b.Index > s.base.Index {
			s.base = b
		}
	}
	s.start = s.base.frontier
	if p.bundle != nil {
		pruned, err := lastBase(ctx, p.bundle)
		switch {
		case err != nil:
			return nil, err
		case p.end <= s.base.Index:
			return nil, errors.New("the bundle holds only pruned events; give a later one")
		case p.start.Size() <= max(s.base.Index, pruned.Index):
			s.start = p.start
		}
	}
	return s, s.gatherCheckpoints(ctx, keys)
}

// lastOn returns the sequence number of the last readable message on a subject, or 0.
func (s *salvage) lastOn(ctx context.Context, stream store, subject string) uint64 {
	m, _ := stream.last(ctx, subject) // a broker that is down fails the scans that follow
	return m.seq
}

func (s *salvage) gatherCheckpoints(ctx context.Context, keys *tree.Keys) error {
	if anchor, err := s.readAnchor(keys); err == nil && anchor.Note != "" {
		s.checkpoints = append(s.checkpoints, anchor)
	}
	for m, err := range s.tree.scan(ctx, checkpointSubject, 1, s.lastOn(ctx, s.tree, checkpointSubject)) {
		if err != nil {
			return err
		}
		if stored, err := openCheckpoint(keys, m); err == nil && m.seq != 0 {
			s.checkpoints = append(s.checkpoints, stored.checkpoint)
		}
	}
	if s.patch.bundle != nil {
		for c, err := range s.patch.bundle.Checkpoints(keys) {
			if err != nil {
				return err
			}
			s.checkpoints = append(s.checkpoints, c)
		}
	}
	for _, c := range s.checkpoints {
		if c.Compare(s.target) > 0 {
			s.target = c
		}
	}
	slices.SortStableFunc(s.checkpoints, func(a, b tree.Checkpoint) int { return cmp.Compare(a.Size, b.Size) })
	return nil
}

// unchanged checks that nothing was appended since the survey, which a rebuild would drop.
func (s *salvage) unchanged(ctx context.Context) error {
	info, err := s.events.info(ctx)
	if err == nil && info != nil && info.State.LastSeq != s.last {
		return errors.New("the log is still being written; stop every other Scrim process and run this again")
	}
	return err
}

// stored yields the lines of the authentic segments, and nil wherever segments are missing.
func (s *salvage) stored(ctx context.Context) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		due := s.base.Seq
		for m, err := range s.events.scan(ctx, "", max(due, s.first), s.last) {
			if err != nil {
				yield(nil, err)
				return
			}
			if _, err := unseal(s.broker.Keys(), m); err != nil {
				continue
			}
			if m.seq != due && !yield(nil, nil) {
				return
			}
			due = m.seq + 1
			for _, line := range event.SplitLines(nil, m.body) {
				if !yield(line, nil) {
					return
				}
			}
		}
		if due <= max(s.last, s.lostUpTo) {
			yield(nil, nil)
		}
	}
}

// A merger joins the patch and the store into one sequence. A writer's numbers tell it what both have.
type merger struct {
	size    int64
	numbers map[string]uint64
	hole    bool
	// emit takes each line once, and says whether something is missing before it.
	emit func(line []byte, h *event.Head, afterHole bool) error
}

func (m *merger) take(line []byte) error {
	h, err := event.ParseHead(line)
	if err != nil {
		return err
	}
	hole := m.hole
	if m.hole = false; h.N <= m.numbers[string(h.Writer)] {
		return nil // the patch had it, and so whatever was missing before it
	}
	m.numbers[string(h.Writer)] = h.N
	m.size++
	return m.emit(line, &h, hole)
}

// merge passes each line at hand to emit, and reports whether any is missing after the last.
func (s *salvage) merge(ctx context.Context, emit func([]byte, *event.Head, bool) error) (hole bool, err error) {
	m := &merger{size: s.start.Size(), numbers: map[string]uint64{}, emit: emit}
	pending := s.patch.bundle != nil
	// unmet is the patch's last line until the store shows it. A hole that comes first is that line's segment.
	var unmet []byte
	apply := func() error {
		if !pending || m.size != s.patch.start.Size() {
			return nil
		}
		pending = false
		for batch, err := range s.patch.bundle.Batches(ctx) {
			for i := 0; err == nil && i < len(batch.Lines) && m.size < s.patch.end; i++ {
				unmet, err = batch.Lines[i], m.take(batch.Lines[i])
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if err := apply(); err != nil {
		return false, err
	}
	for line, err := range s.stored(ctx) {
		if err != nil {
			return false, err
		}
		if line == nil {
			if m.hole = unmet == nil; pending {
				break
			}
			continue
		}
		size := m.size
		if err := m.take(line); err != nil {
			return false, err
		}
		if m.size > size || string(line) == string(unmet) {
			unmet = nil
		}
		if err := apply(); err != nil {
			return false, err
		}
	}
	if pending {
		return false, fmt.Errorf("the bundle starts at event %d, after the damage at event %d; give one that starts earlier", s.patch.start.Size(), m.size)
	}
	return m.hole, nil
}

// mend passes on each line at hand, and calls lost wherever events are missing.
func (s *salvage) mend(ctx context.Context, add func([]byte) error, lost func() error) error {
	// A first pass finds how far the checkpoints vouch for the sequence. A hole
	// before that point held nothing of the log's.
	frontier, vouched, ahead := s.start.Clone(), s.start.Size(), s.checkpoints
	intact := s.target.Size == vouched && (s.target.Note == "" || s.target.Root == frontier.Root())
	forked := false
	_, err := s.merge(ctx, func(line []byte, _ *event.Head, _ bool) error {
		frontier.Append(tree.LeafHash(line), nil)
		for ; len(ahead) > 0 && ahead[0].Size <= frontier.Size(); ahead = ahead[1:] {
			if ahead[0].Size == frontier.Size() && ahead[0].Root == frontier.Root() {
				vouched, intact = frontier.Size(), intact || ahead[0].Compare(s.target) == 0
			} else if ahead[0].Size == frontier.Size() && ahead[0].Losses == s.target.Losses {
				forked = true // the key signed another history as well
			}
		}
		return nil
	})
	if err != nil {
		return err
	}

	type seen struct {
		n    uint64
		gaps int
	}
	size, losses, writers := s.start.Size(), 0, map[string]seen{}
	gaps := min(1, int(size)) // as a verifier counts them
	hole, err := s.merge(ctx, func(line []byte, h *event.Head, afterHole bool) error {
		before := writers[string(h.Writer)]
		if size >= vouched && (afterHole || h.N > before.n+1 && before.gaps == gaps) {
			losses, gaps = losses+1, gaps+1
			if err := lost(); err != nil {
				return err
			}
		} else if h.Action() == event.Lost {
			gaps++
		}
		size++
		writers[string(h.Writer)] = seen{h.N, gaps}
		return add(line)
	})
	if err == nil && (hole || (forked || !intact) && losses == 0) {
		return lost()
	}
	return err
}
