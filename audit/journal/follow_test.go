package journal_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/broker/keyring"
	"scrim/test/testbed/must"
)

func TestDeadCallIsClosedOnce(t *testing.T) {
	s := newSite(t)
	ctx, deadline := t.Context(), time.Now().Add(time.Hour)
	for _, e := range []*event.Event{
		{Call: "dead", Stage: event.Authorize, Outcome: event.OK, Deadline: deadline},
		{Call: "slow", Stage: event.Authorize, Outcome: event.OK, Deadline: deadline.Add(24 * time.Hour)},
		{Call: "done", Stage: event.Authorize, Outcome: event.OK, Deadline: deadline},
		{Call: "done", Stage: event.Fetch, Outcome: event.Refused},
		{Call: "done", Stage: event.Authorize, Outcome: event.OK, Deadline: deadline}, // delivered again
	} {
		check(t, s.Append(ctx, e))
	}
	s.fill(4 * tree.TileSize) // more than a start reads again
	if r := s.verifies(verify.Options{}); !slices.Equal(r.UnfinishedCalls, []string{"dead", "slow"}) {
		t.Fatalf("unfinished: %v", r.UnfinishedCalls)
	}

	var late atomic.Int64
	options := journal.Options{Now: func() time.Time { return time.Now().Add(time.Duration(late.Load())) }}
	followers := []*journal.Journal{open(t, s.broker, options), open(t, s.broker, options), open(t, s.broker, options)}
	late.Store(int64(2 * time.Hour))
	var all errgroup.Group
	for _, j := range followers {
		all.Go(j.Close)
	}
	check(t, errors.Join(all.Wait(), open(t, s.broker, options).Close()))
	closed := slices.DeleteFunc(lines(t, s), func(line string) bool { return !strings.Contains(line, `"outcome":"abandoned","code":"TIMED_OUT"`) })
	if len(closed) != 1 || !strings.Contains(closed[0], `"call":"dead","stage":"gateway"`) {
		t.Errorf("closed: %q", closed)
	}
	if r := s.verifies(verify.Options{}); r.Unfinished != 1 || r.Uncovered != 0 {
		t.Errorf("got %+v", r)
	}
}

func TestOldKeyChecksNewCheckpoints(t *testing.T) {
	s := newSite(t)
	s.calls(1)
	old, earlier := must.Get(s.Keys()), must.Get(s.Checkpoint(t.Context()))
	must.Get(s.broker.Keys().Rotate(keyring.Checkpoints))
	must.Get(s.broker.Keys().Rotate(keyring.Segments))
	s.calls(1)
	all := must.Get(s.Keys()).List()
	b := s.export()
	if r := must.Get(b.Verify(t.Context(), old, verify.Options{Earlier: earlier})); !r.OK || !r.Extends || r.Events != 10 {
		t.Errorf("with the old key: %+v", r)
	}
	if r := must.Get(b.Verify(t.Context(), must.Get(tree.ParseKeys(all[1])), verify.Options{})); len(all) != 2 || !r.OK {
		t.Errorf("with the new key alone: %+v", r)
	}
	s.verifies(verify.Options{Earlier: earlier})
}

func TestProcessWithoutTheKeyAppendsAndOneWithItSigns(t *testing.T) {
	s := newSite(t)
	ring := filepath.Join(t.TempDir(), "keyring.json")
	check(t, s.broker.Keys().WriteCopy(ring, keyring.Checkpoints))
	j := open(t, brokertest.With(t, broker.Options{State: s.state, Config: broker.Config{Keyring: ring}}), journal.Options{})
	check(t, j.Append(t.Context(), action()))
	if _, err := j.Checkpoint(t.Context()); !errors.Is(err, tree.ErrCannotSign) {
		t.Errorf("got %v", err)
	}
	check(t, j.Close())
	if c := must.Get(s.Checkpoint(t.Context())); c.Size != 1 {
		t.Errorf("got %+v", c)
	}
}

func TestRangesProofsAndIncrementalVerification(t *testing.T) {
	s := newSite(t)
	ctx := t.Context()
	s.fill(1500)
	earlier := must.Get(s.Checkpoint(ctx))
	s.fill(3000)
	all := lines(t, s)
	size := int64(len(all))
	exercise := func() {
		last := must.Get(s.Checkpoint(ctx))
		for _, index := range []int64{0, 1023, 1024, 2047, 2048, 3000, size - 2} {
			var got []string
			for batch, err := range s.Range(ctx, index, index+2) {
				check(t, err)
				for _, line := range batch.Lines {
					got = append(got, string(line))
				}
			}
			if !slices.Equal(got, all[index:index+2]) {
				t.Fatalf("the range at %d is %q", index, got)
			}
			proof := must.Get(s.Prove(ctx, last, func(yield func(int64, []byte) bool) { yield(index, []byte(all[index])) }))[0]
			must.Get(must.Get(s.Keys()).OpenProofs(proof.String()))
		}
		if r := s.verifies(verify.Options{Earlier: earlier, Incremental: true}); !r.Extends || r.From != earlier.Size || r.Events != size-earlier.Size {
			t.Errorf("incremental: %+v", r)
		}
	}
	exercise()
	// The tiles are derived, and come back.
	check(t, s.broker.JetStream().DeleteStream(ctx, journal.TreeStream))
	s.stop()
	s.start()
	exercise()
}

func TestTailYieldsEachEventOnce(t *testing.T) {
	s := newSite(t)
	s.calls(1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	next := int64(3)
	for batch, err := range s.Tail(ctx, next) {
		if check(t, err); batch.First != next {
			t.Fatalf("got event %d, want %d", batch.First, next)
		}
		if next = batch.End(); next == 15 {
			cancel()
		} else if len(batch.Lines) == 0 {
			s.calls(1)
		}
	}
}
