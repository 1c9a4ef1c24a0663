package cases_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"scrim/broker"
	"scrim/broker/envelope"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/state/cases"
	"scrim/test/testbed/must"
)

func subjects(from, to int) (entries []pseudonym.Entry) {
	for i := from; i < to; i++ {
		entries = append(entries, pseudonym.Entry{Handle: fmt.Sprintf("H%07d", i), Kind: "subject", Scope: "CUSTOMER", Value: fmt.Sprint("customer-", i)})
	}
	return entries
}

func wantEntry(t *testing.T, c *cases.Case, want pseudonym.Entry) {
	t.Helper()
	if got, err := c.Resolve(t.Context(), want.Handle); got != want || err != nil {
		t.Errorf("%s resolves to %q about %q, %v", want.Handle, got.Value, got.About, err)
	}
}

func TestResolveSeesWhatAnotherProcessRemembered(t *testing.T) {
	t.Parallel()
	ctx, state := t.Context(), t.TempDir()
	p := start(t, state)
	writer, reader := must.Get(p.Open(ctx, "C")), must.Get(start(t, state).Open(ctx, "C"))
	_, err := reader.Resolve(ctx, "H0000001")
	wantErr(t, err, pseudonym.ErrUnknown)

	var callers sync.WaitGroup
	for _, entry := range subjects(0, 200) {
		callers.Go(func() {
			writer.Expect([]pseudonym.Entry{entry})
			wantErr(t, remember(ctx, writer, []pseudonym.Entry{entry}), nil)
			wantEntry(t, reader, entry)
		})
	}
	callers.Wait()
	for _, entry := range subjects(200, 600) { // more batches than one fetch holds
		wantErr(t, remember(ctx, writer, []pseudonym.Entry{entry}), nil)
	}
	many := subjects(600, 30_000) // more than one message holds
	wantErr(t, remember(ctx, writer, many), nil)
	for _, entry := range append(subjects(0, 600), many[0], many[len(many)-1]) {
		wantEntry(t, reader, entry)
	}
	_, err = must.Get(p.Open(ctx, "other")).Resolve(ctx, "H0000001")
	wantErr(t, err, pseudonym.ErrUnknown)
}

func TestExpectedEntriesShareTheNextWrite(t *testing.T) {
	t.Parallel()
	ctx, p := t.Context(), start(t, t.TempDir())
	c, entries := must.Get(p.Open(ctx, "C")), subjects(0, 3)
	wantWrites := func(want uint64) {
		t.Helper()
		if got := must.Get(p.broker.JetStream().Stream(ctx, "SCRIM_INDEX")).CachedInfo().State.Msgs; got != want {
			t.Errorf("%d writes, want %d", got, want)
		}
	}
	c.Expect(entries[:2])
	_, err := c.Resolve(ctx, entries[1].Handle)
	wantErr(t, err, pseudonym.ErrUnknown)
	wantWrites(0)

	wantErr(t, remember(ctx, c, entries[:1]), nil) // expecting it did not count as storing it
	wantErr(t, remember(ctx, c, entries[1:2]), nil)
	wantWrites(1)
	wantErr(t, remember(ctx, c, entries), nil)
	wantWrites(2)
	for _, entry := range entries {
		wantEntry(t, c, entry)
	}
}

func TestAQuietServerStoresExpectedEntriesAtOnce(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir())
	c, next := p.fill(t, 0, 1), subjects(1, 2)
	c.Expect(next)
	must.Happen(t, "a write that no claim asked for", func() bool { return p.batches(t) == 2 })
	p.fill(t, 0, 2)
	if got := p.batches(t); got != 2 {
		t.Errorf("%d writes after the claim, want 2", got)
	}
}

func TestManyCasesShareOneWriteAndAnErasedOneFailsAlone(t *testing.T) {
	t.Parallel()
	ctx, p := t.Context(), start(t, t.TempDir())
	entries := subjects(0, 600) // more cases than one batch holds
	var all []*cases.Case
	for i := range entries {
		all = append(all, must.Get(p.Open(ctx, fmt.Sprint("C", i))))
		all[i].Expect(entries[i : i+1])
	}
	must.Get(p.Erase(ctx, "C0"))
	wantErr(t, remember(ctx, all[1], entries[1:2]), nil)
	wantErr(t, remember(ctx, all[0], entries[:1]), cases.ErrErased)

	index := must.Get(p.broker.JetStream().Stream(ctx, "SCRIM_INDEX"))
	state := index.CachedInfo().State
	if last := must.Get(index.GetMsg(ctx, state.LastSeq)); state.Msgs != 599 || last.Header.Get("Nats-Batch-Commit") == "" {
		t.Errorf("%d messages, the last with %v", state.Msgs, last.Header)
	}
	for i := 1; i < len(all); i += 50 {
		wantEntry(t, all[i], entries[i])
		_, err := all[i].Resolve(ctx, entries[i-1].Handle)
		wantErr(t, err, pseudonym.ErrUnknown)
	}
}

func TestAHandleStaysWithTheFirstThingStored(t *testing.T) {
	t.Parallel()
	ctx, state := t.Context(), t.TempDir()
	here, there := must.Get(start(t, state).Open(ctx, "C")), must.Get(start(t, state).Open(ctx, "C"))
	for handle, other := range map[string]pseudonym.Entry{
		"value":    {Kind: "k", Scope: "ab", Value: "d"},
		"scope":    {Kind: "k", Scope: "x", Value: "c"},
		"kind":     {Kind: "x", Scope: "ab", Value: "c"},
		"about":    {Kind: "k", Scope: "ab", Value: "c", About: "spouse"},
		"boundary": {Kind: "k", Scope: "a", Value: "bc"},
	} {
		first := pseudonym.Entry{Handle: handle, Kind: "k", Scope: "ab", Value: "c"}
		wantErr(t, remember(ctx, here, []pseudonym.Entry{first}), nil)
		wantEntry(t, here, first)
		other.Handle = handle
		wantErr(t, remember(ctx, there, []pseudonym.Entry{other, first}), nil)
		wantEntry(t, here, first)
	}
}

func TestDamagedIndexAndOversizedEntryAreRefused(t *testing.T) {
	t.Parallel()
	ctx, p := t.Context(), start(t, t.TempDir())
	c := must.Get(p.Open(ctx, "C"))
	wantErr(t, remember(ctx, c, []pseudonym.Entry{{Handle: "H", Value: strings.Repeat("x", 2<<20)}}), broker.ErrTooLarge)
	wantErr(t, remember(ctx, c, subjects(0, 1)), nil)
	must.Get(p.broker.JetStream().Publish(ctx, "scrim.index."+c.ID(), []byte("junk")))
	_, err := c.Resolve(ctx, "H0000000")
	wantErr(t, err, envelope.ErrBroken)
}
