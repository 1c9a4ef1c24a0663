package cases_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/broker/envelope"
	"scrim/broker/keyring"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/state/cases"
	"scrim/test/testbed/must"
)

func wantErr(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

// remember stores entries in a case's index, and waits until they are durable.
func remember(ctx context.Context, c *cases.Case, entries []pseudonym.Entry) error {
	_, err := c.Claim(ctx, entries)
	return err
}

// A process is a store with a connection and a view of the keyring of its own.
type process struct {
	*cases.Store
	broker *broker.Broker
}

func start(t testing.TB, state string) process {
	b := brokertest.Join(t, state)
	return process{must.Get(cases.NewStore(t.Context(), b)), b}
}

func TestRacingProcessesAgreeOnOneKey(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	processes := []process{start(t, state), start(t, state), start(t, state)}
	var all [][]byte
	for _, name := range []string{"CASE-1", "case-1", "a.b > *", "Müller ./. 李", ""} {
		keys := make([][]byte, 6)
		var racers sync.WaitGroup
		for i := range keys {
			racers.Go(func() { keys[i] = must.Get(processes[i%3].Open(t.Context(), name)).Key() })
		}
		racers.Wait()
		if keys = slices.CompactFunc(keys, bytes.Equal); len(keys) != 1 || len(keys[0]) != 32 {
			t.Fatalf("%q has %d keys", name, len(keys))
		}
		if slices.ContainsFunc(all, func(key []byte) bool { return bytes.Equal(key, keys[0]) }) {
			t.Errorf("%q shares a key", name)
		}
		all = append(all, keys[0])
	}
	for _, p := range slices.Backward(processes) {
		p.broker.Close()
	}
	if !bytes.Equal(must.Get(start(t, state).Lookup(t.Context(), "CASE-1")).Key(), all[0]) {
		t.Error("a restart changed the key")
	}
}

func TestWarmCaseNeedsNoBroker(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir())
	use := func() error { return remember(t.Context(), must.Get(p.Open(t.Context(), "C")), subjects(0, 3)) }
	wantErr(t, use(), nil)
	p.broker.Close()
	wantErr(t, use(), nil)
	wantErr(t, remember(t.Context(), must.Get(p.Open(t.Context(), "C")), subjects(3, 4)), broker.ErrDown)
}

func TestLifeOfACaseAsAnotherProcessSeesIt(t *testing.T) {
	t.Parallel()
	ctx, state := t.Context(), t.TempDir()
	operator, server := start(t, state), start(t, state)
	_, err := server.Lookup(ctx, "C")
	wantErr(t, err, cases.ErrNoCase)
	_, err = operator.Close(ctx, "C")
	wantErr(t, err, cases.ErrNoCase)
	_, err = operator.Erase(ctx, "C")
	wantErr(t, err, cases.ErrNoCase)

	must.Get(operator.Begin(ctx, "C", cases.Terms{AddMembers: []string{"bo", "al", "bo"}}))
	key := must.Get(server.Lookup(ctx, "C")).Key()
	sees := func(state cases.State, budget int64, members ...string) {
		t.Helper()
		must.Happen(t, string(state), func() bool {
			info := must.Get(server.Open(ctx, "C")).Info()
			return info.State == state && info.Budget == budget && slices.Equal(info.Members, members)
		})

	}
	sees(cases.Open, 0, "al", "bo")
	info := must.Get(operator.Amend(ctx, "C", cases.Terms{Budget: new(int64(7)), RemoveMembers: []string{"al"}}))
	if info.HasMember("al") || !info.HasMember("bo") {
		t.Errorf("members are %v", info.Members)
	}
	sees(cases.Open, 7, "bo")
	must.Get(operator.Close(ctx, "C"))
	sees(cases.Closed, 7, "bo")
	must.Get(operator.Begin(ctx, "C", cases.Terms{Expires: new(time.Now().Add(-time.Second))}))
	sees(cases.Expired, 7, "bo")
	must.Get(operator.Amend(ctx, "C", cases.Terms{Expires: new(time.Time)}))
	sees(cases.Open, 7, "bo")
	if !bytes.Equal(must.Get(start(t, state).Open(ctx, "C")).Key(), key) {
		t.Error("the key changed")
	}
}

func TestListAndRotateManyCases(t *testing.T) {
	t.Parallel()
	ctx, state := t.Context(), t.TempDir()
	p, keys := start(t, state), map[string][]byte{}
	for i := range 300 {
		keys[fmt.Sprint(i)] = must.Get(p.Open(ctx, fmt.Sprint(i))).Key()
	}
	must.Get(p.Rotate(ctx))
	fresh, listed := start(t, state), 0
	wantErr(t, fresh.List(ctx, func(info cases.Info) error {
		if listed++; !bytes.Equal(must.Get(fresh.Lookup(ctx, info.Name)).Key(), keys[info.Name]) {
			t.Errorf("case %s was renamed", info.Name)
		}
		_, err := p.Close(ctx, info.Name) // moves it to the end of the list being read
		return err
	}), nil)
	if n := len(p.broker.Keys().All(keyring.Wrapping)); listed != len(keys) || n != 1 {
		t.Errorf("listed %d cases; %d wrapping keys", listed, n)
	}
}

func TestCasesOpenedDuringRotationsKeepTheirKeys(t *testing.T) {
	t.Parallel()
	ctx, state := t.Context(), t.TempDir()
	var keys sync.Map
	var work sync.WaitGroup
	for i := range 2 {
		operator, server := start(t, state), start(t, state)
		work.Go(func() {
			for range 10 {
				must.Get(operator.Rotate(ctx))
			}
		})
		work.Go(func() {
			for n := range 60 {
				keys.Store(fmt.Sprint(i, n), must.Get(server.Open(ctx, fmt.Sprint(i, n))).Key())
			}
		})
	}
	work.Wait()
	fresh := start(t, state)
	for name, key := range keys.Range {
		if !bytes.Equal(must.Get(fresh.Lookup(ctx, name.(string))).Key(), key.([]byte)) {
			t.Errorf("case %s was renamed", name)
		}
	}
}

func TestSealIsBoundToCaseAndPlace(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir())
	a, b := must.Get(p.Open(t.Context(), "A")), must.Get(p.Open(t.Context(), "B"))
	sealed := must.Get(a.Seal([]byte("job 1"), []byte("page")))
	if got := must.Get(a.Unseal([]byte("job 1"), sealed)); string(got) != "page" {
		t.Errorf("got %q", got)
	}
	_, err := a.Unseal([]byte("job 2"), sealed)
	wantErr(t, err, envelope.ErrBroken)
	_, err = b.Unseal([]byte("job 1"), sealed)
	wantErr(t, err, envelope.ErrBroken)
}

func TestNodeThatMissedARotationWrapsNothing(t *testing.T) {
	t.Parallel()
	ctx, state := t.Context(), t.TempDir()
	operator, copied := start(t, state), filepath.Join(t.TempDir(), "keyring.json")
	wantErr(t, operator.broker.Keys().WriteCopy(copied), nil)
	node := must.Get(cases.NewStore(ctx, brokertest.With(t, broker.Options{State: state, Config: broker.Config{Keyring: copied}})))
	must.Get(operator.Rotate(ctx))
	_, err := node.Open(ctx, "C")
	wantErr(t, err, keyring.ErrNoKey)
	_, err = node.Rotate(ctx)
	wantErr(t, err, keyring.ErrNoKey)

	wantErr(t, os.WriteFile(copied, must.Get(os.ReadFile(operator.broker.Keys().Path())), 0o600), nil)
	if !bytes.Equal(must.Get(node.Open(ctx, "C")).Key(), must.Get(operator.Open(ctx, "C")).Key()) {
		t.Error("the nodes disagree")
	}
}
