package cases

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/pipeline/model/wire"
	"scrim/pipeline/privacy/pseudonym"
)

// openIn returns one case, as a new process sees it.
func openIn(t testing.TB, host *broker.Broker) *Case {
	t.Helper()
	s, err := NewStore(t.Context(), brokertest.Join(t, host.StateDir()))
	if err != nil {
		t.Fatal(err)
	}
	c, err := s.Open(t.Context(), "C")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func claim(t testing.TB, c *Case, entries ...pseudonym.Entry) []pseudonym.Entry {
	t.Helper()
	lost, err := c.Claim(t.Context(), entries)
	if err != nil {
		t.Error(err)
	}
	return lost
}

func TestOfRivalsForAHandleExactlyOneKeepsIt(t *testing.T) {
	t.Parallel()
	host := brokertest.Open(t)
	processes := []*Case{openIn(t, host), openIn(t, host), openIn(t, host)}
	for round := range 20 {
		var rivals []pseudonym.Entry
		lost := make([][]pseudonym.Entry, len(processes))
		var claiming sync.WaitGroup
		for i, c := range processes {
			rival := pseudonym.Entry{Handle: fmt.Sprint("H", round), Kind: "subject", Scope: "CUSTOMER", Value: fmt.Sprint(i)}
			rivals = append(rivals, rival)
			claiming.Go(func() { lost[i] = claim(t, c, rival) })
		}
		claiming.Wait()
		losers := slices.Concat(lost...)
		for _, c := range processes {
			owner, err := c.Resolve(t.Context(), rivals[0].Handle)
			if len(losers) != 2 || err != nil || slices.Contains(losers, owner) || !slices.Equal(claim(t, c, rivals...), losers) {
				t.Fatalf("round %d: %d lost, and the handle resolves to %q, %v", round, len(losers), owner.Value, err)
			}
		}
	}
}

func TestAKnownHandleCostsNoRoundTrip(t *testing.T) {
	t.Parallel()
	c := openIn(t, brokertest.Open(t))
	first, later := pseudonym.Entry{Handle: "H", Value: "first"}, pseudonym.Entry{Handle: "H", Value: "later"}
	claim(t, c, first)
	before := c.store.broker.Conn().Stats().OutMsgs
	for range 1000 {
		if lost := claim(t, c, later, first); len(lost) != 1 || lost[0] != later {
			t.Fatal("the later one should lose")
		}
	}
	if sent := c.store.broker.Conn().Stats().OutMsgs - before; sent > 10 {
		t.Errorf("1,000 claims sent %d messages", sent)
	}
}

func TestAHandleThatVersion1ReleasedTwiceIsNobodys(t *testing.T) {
	t.Parallel()
	c := openIn(t, brokertest.Open(t))
	pair, single := []pseudonym.Entry{{Handle: "H", Value: "one"}, {Handle: "H", Value: "other"}}, pseudonym.Entry{Handle: "S", Value: "alone"}
	old := indexBatch{version: 1, entries: append(pair[:2:2], single)}
	sealed, err := c.seal(indexLabel, nil, wire.Encode(nil, old.carry))
	if err == nil {
		_, err = c.store.broker.JetStream().Publish(t.Context(), indexPrefix+c.id, sealed)
	}
	if err != nil {
		t.Fatal(err)
	}
	if lost := claim(t, c, old.entries...); !slices.Equal(lost, pair) {
		t.Errorf("%d entries lost their handle, want the pair", len(lost))
	}
	if _, err := c.Resolve(t.Context(), "H"); !errors.Is(err, pseudonym.ErrAmbiguous) {
		t.Errorf("the shared handle gives %v", err)
	}

	claim(t, c, pseudonym.Entry{Handle: "S", Value: "a later rival"})
	for _, resolve := range []func(context.Context, []*Question) error{c.store.ResolveEach, c.store.resolveInBulk, resolveSingly} {
		shared, owned, unknown := &Question{Case: c, Handle: "H"}, &Question{Case: c, Handle: "S"}, &Question{Case: c, Handle: "alone"}
		err := resolve(t.Context(), []*Question{shared, owned, unknown})
		if err != nil || *shared != (Question{Case: c, Handle: "H", Ambiguous: true}) || *owned != (Question{Case: c, Handle: "S", Entry: single}) ||
			*unknown != (Question{Case: c, Handle: "alone"}) {
			t.Errorf("%v: ambiguous is %v, and the others stand for %q and %q", err, shared.Ambiguous, owned.Entry.Value, unknown.Entry.Value)
		}
	}
}

// BenchmarkClaim is what scrub pays for one subject that this process has shown before.
func BenchmarkClaim(b *testing.B) {
	c := openIn(b, brokertest.Open(b))
	entries := make([]pseudonym.Entry, 100_000)
	for i := range entries {
		entries[i] = pseudonym.Entry{Handle: fmt.Sprintf("H%07d", i), Kind: "subject", Scope: "CUSTOMER", Value: fmt.Sprint(i)}
	}
	claim(b, c, entries...)
	b.ReportAllocs()
	for i := 0; b.Loop(); i = (i + 7919) % len(entries) {
		_, _ = c.Claim(b.Context(), entries[i:i+1])
	}
}

func TestALoneWriterReadsNothingBackUntilAnotherWrites(t *testing.T) {
	t.Parallel()
	host := brokertest.Open(t)
	c, other := openIn(t, host), openIn(t, host)
	claim(t, c, pseudonym.Entry{Handle: "first", Value: "1"})
	before := c.store.broker.Conn().Stats().OutMsgs
	for n := range 100 {
		claim(t, c, pseudonym.Entry{Handle: fmt.Sprint("H", n), Value: "1"})
	}
	if sent := c.store.broker.Conn().Stats().OutMsgs - before; sent > 250 { // each is a write, and a request to copy it
		t.Errorf("100 new claims sent %d messages", sent)
	}
	claim(t, other, pseudonym.Entry{Handle: "shared", Value: "theirs"})
	claim(t, c, pseudonym.Entry{Handle: "between", Value: "1"})
	if lost := claim(t, c, pseudonym.Entry{Handle: "shared", Value: "ours"}); len(lost) != 1 {
		t.Error("a handle that another process had stored was given out again")
	}
}
