package mend

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"
)

const (
	// The audit log, for whose writes nobody calls Keep, is followed more often than the other streams.
	followLogEvery = 250 * time.Millisecond
	followEvery    = time.Second
	// saveEvery is how far a position, and the syncing of the copies, may be behind.
	saveEvery = 5 * time.Second
	// watchedBlocks is how many of a stream's newest blocks are glanced at where time is short.
	watchedBlocks = 2
	everything    = math.MaxInt
	// The background pass reads one block in each passPause, and rests between two passes.
	passPause = time.Second
	passRest  = time.Minute
)

// Keep returns once the copy has the message of a stream with that sequence number, which the server has stored.
// With 0, it returns once the copy has let go of what the server has removed from the stream.
func (g *Guard) Keep(ctx context.Context, name string, sequence uint64) error {
	s := g.stream(name)
	return s.locked(func() error {
		if sequence == 0 {
			return s.follow(ctx, everything)
		}
		if err := s.reach(ctx, sequence); err != nil {
			return err
		}
		if b := s.Blocks[s.newest()]; b != nil && b.Copy == 0 {
			return s.save() // or nothing outside the store would know of the message
		}
		return nil
	})
}

func (s *stream) reach(ctx context.Context, sequence uint64) error {
	n := s.newest()
	if b := s.Blocks[n]; b != nil {
		if b.Last < sequence {
			s.extend(n, b, glance)
		}
		if b.Last >= sequence {
			return nil
		}
	}
	if err := s.follow(ctx, watchedBlocks); err != nil || s.Meta == "" { // it is in memory, or was deleted
		return err
	}
	for _, b := range s.Blocks {
		if b.Last >= sequence {
			return nil
		}
	}
	held, err := s.server.Holds(ctx, s.name, sequence, sequence)
	if held {
		return fmt.Errorf("%w: no file of stream %s has message %d", ErrDamaged, s.name, sequence)
	}
	return err
}

// follow catches up with what the server has done to a stream, but for changes within blocks older than the newest watched.
func (s *stream) follow(ctx context.Context, watched int) error {
	if sound, err := s.followMeta(); err != nil {
		return err
	} else if !sound {
		return s.followDeletion(ctx, watched)
	}
	return s.followBlocks(ctx, watched)
}

// followAll follows every block, and writes at most so many parities.
func (s *stream) followAll(ctx context.Context, parities int) error {
	if err := s.follow(ctx, everything); err != nil {
		return err
	}
	return s.cover(ctx, parities)
}

func (s *stream) followBlocks(ctx context.Context, watched int) error {
	numbers, there, err := s.list()
	for i := 0; i < len(numbers) && err == nil; i++ {
		if n := numbers[i]; !there[n] || s.Blocks[n] == nil || i >= len(numbers)-watched {
			err = s.inspect(ctx, n, glance)
		}
	}
	return err
}

// followDeletion is for a stream without sound settings. The server reads those only when it starts.
func (s *stream) followDeletion(ctx context.Context, watched int) error {
	if s.Meta == "" {
		return nil // it is still being made
	}
	exists, err := s.server.Has(ctx, s.name)
	switch {
	case err != nil:
		return err
	case exists:
		return s.followBlocks(ctx, watched)
	}
	return s.reset()
}

// Follow catches up with the server in every stream.
func (g *Guard) Follow(ctx context.Context) error {
	g.discover(g.streamsDir)
	return g.each(func(s *stream) error {
		err := s.followAll(ctx, 1)
		if err == nil && time.Since(s.savedAt) >= saveEvery {
			s.copyFailed(s.save()) // a full disk must not stop a check, which every command asks for
		}
		return err
	})
}

// Check reads what Open reads, or with thorough every block, copy and parity.
func (g *Guard) Check(ctx context.Context, thorough bool) error {
	return g.pass(ctx, func(s *stream, last bool) (depth, error) {
		if thorough {
			return readBoth, ctx.Err()
		}
		return s.usualDepth(last), ctx.Err()
	})
}

// pass inspects every block, at the depth that next returns. It holds a stream's lock for one block at a time.
func (g *Guard) pass(ctx context.Context, next func(s *stream, last bool) (depth, error)) error {
	if err := g.Follow(ctx); err != nil {
		return err
	}
	for _, s := range g.all() {
		if err := s.pass(ctx, next); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) pass(ctx context.Context, next func(s *stream, last bool) (depth, error)) error {
	var numbers []uint32
	err := s.locked(func() (err error) {
		numbers, _, err = s.list()
		return err
	})
	for _, n := range slices.Backward(numbers) {
		var how depth
		if err == nil {
			how, err = next(s, n == numbers[len(numbers)-1])
		}
		if err == nil {
			err = s.locked(func() error { return s.inspectAgain(ctx, n, how) })
		}
	}
	return err
}

// inspectAgain is inspect for a block that may have gone, with its stream, since it was listed.
func (s *stream) inspectAgain(ctx context.Context, n uint32, how depth) error {
	if _, err := os.Stat(s.path()); err != nil {
		return s.follow(ctx, watchedBlocks)
	}
	if _, err := s.followMeta(); err != nil || s.Blocks[n] == nil {
		return err
	}
	group, place := groupOf(n)
	members := s.Parities[group].Members
	if how == readBoth && s.inParity(n) && !slices.ContainsFunc(members[place+1:], func(m sum) bool { return m.Size > 0 }) {
		if s.checkParity(group, how); !s.inParity(n) {
			return s.cover(ctx, 1)
		}
	}
	return s.inspect(ctx, n, how)
}

// Watch follows the server, and slowly reads every block and copy again and again.
// It returns ErrDamaged, or nil when ctx ends.
func (g *Guard) Watch(ctx context.Context) error {
	log, all := time.NewTicker(followLogEvery), time.NewTicker(followEvery)
	defer log.Stop()
	defer all.Stop()
	followFor := func(span time.Duration) (err error) {
		for end := time.After(span); !g.ends(ctx, err); {
			select {
			case <-ctx.Done():
				err = ctx.Err()
			case <-end:
				return nil
			case <-log.C:
				s := g.stream(LogStream)
				err = s.locked(func() error { return s.follow(ctx, watchedBlocks) })
			case <-all.C:
				err = g.Follow(ctx)
			}
		}
		return err
	}
	for {
		err := g.pass(ctx, func(*stream, bool) (depth, error) { return readBoth, followFor(passPause) })
		if !g.ends(ctx, err) {
			err = followFor(passRest)
		}
		if ctx.Err() != nil {
			return nil
		}
		if errors.Is(err, ErrDamaged) {
			return err
		}
	}
}

// ends reports whether an error ends the watch, and logs any other.
func (g *Guard) ends(ctx context.Context, err error) bool {
	if ctx.Err() != nil || errors.Is(err, ErrDamaged) {
		return true
	}
	g.copyFailed(err)
	return false
}

// Close saves the positions. Call it once the server has stopped, after a last Follow.
func (g *Guard) Close() error { return g.each((*stream).save) }
