package cases_test

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/broker"
	"scrim/broker/envelope"
	"scrim/broker/keyring"
	"scrim/pipeline/state/cases"
	"scrim/test/testbed/must"
)

func stateBytes(t *testing.T, state string) (all []byte) {
	t.Helper()
	err := filepath.WalkDir(state, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all = append(all, must.Get(os.ReadFile(path))...)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// recoverable does what someone with the keyring would do with raw disk bytes:
// carve out every old record of a case, and try to unwrap the key in it.
func recoverable(state string, disk []byte, id string, key []byte) (records int, recovered bool) {
	ring := must.Get(keyring.Open(filepath.Join(state, broker.KeyringFile)))
	outer, inner := envelope.New(ring, keyring.Envelopes), envelope.New(ring, keyring.Wrapping)
	subject := []byte("$KV.SCRIM_CASES." + id)
	for _, after := range bytes.Split(disk, subject)[1:] {
		for from := range min(len(after), 200) { // past the message's headers
			if under, ok := envelope.KeyID(after[from:]); !ok || under != must.Get(ring.Current(keyring.Envelopes)).ID {
				continue
			}
			for to := from; to <= min(len(after), from+600); to++ {
				var record struct {
					Key []byte `json:"key"`
				}
				if plain, err := outer.Open(subject, after[from:to]); err == nil && json.Unmarshal(plain, &record) == nil && record.Key != nil {
					records++
					unwrapped, _ := inner.Open([]byte(id), record.Key)
					recovered = recovered || bytes.Equal(unwrapped, key)
				}
			}
		}
	}
	return records, recovered
}

func TestEraseLeavesNoWayBackToTheKey(t *testing.T) {
	t.Parallel()
	ctx, state := t.Context(), t.TempDir()
	operator, server := start(t, state), start(t, state)
	doomed, kept := must.Get(server.Open(ctx, "Murphy inquiry")), must.Get(server.Open(ctx, "kept"))
	key, job := doomed.Key(), must.Get(doomed.Seal(nil, []byte("job")))
	for _, c := range []*cases.Case{doomed, kept} {
		wantErr(t, remember(ctx, c, subjects(0, 2)), nil)
		wantEntry(t, c, subjects(0, 1)[0])
	}
	// As an interrupted rotation leaves it: wrapped under two keys that both exist.
	must.Get(operator.broker.Keys().Rotate(keyring.Wrapping))
	must.Get(operator.Lookup(ctx, "Murphy inquiry"))
	before := stateBytes(t, state)
	if _, recovered := recoverable(state, before, doomed.ID(), key); !recovered {
		t.Fatal("the search does not find a key that is there")
	}

	if info := must.Get(operator.Erase(ctx, "Murphy inquiry")); info.State != cases.Erased {
		t.Errorf("the case is %s", info.State)
	}
	// The earlier bytes too, as if the broker had overwritten none of them.
	disk := append(stateBytes(t, state), before...)
	if records, recovered := recoverable(state, disk, doomed.ID(), key); recovered || records < 2 {
		t.Errorf("recovered: %t, from %d old records", recovered, records)
	}
	for _, clear := range [][]byte{key, []byte("Murphy"), []byte("customer-1")} {
		if bytes.Contains(disk, clear) {
			t.Errorf("%q is on the disk", clear)
		}
	}

	must.Happen(t, "the server drops the key", func() bool { return !bytes.Equal(doomed.Key(), key) })
	fresh := start(t, state)
	for _, c := range []*cases.Case{doomed, must.Get(fresh.Open(ctx, "Murphy inquiry"))} {
		_, err := c.Resolve(ctx, "H0000000")
		wantErr(t, err, cases.ErrErased)
		_, err = c.Unseal(nil, job)
		wantErr(t, err, cases.ErrErased)
		wantErr(t, remember(ctx, c, nil), cases.ErrErased)
		if len(c.Key()) != len(key) || bytes.Equal(c.Key(), key) {
			t.Error("an erased case has no throwaway key")
		}
	}
	_, err := fresh.Begin(ctx, "Murphy inquiry", cases.Terms{})
	wantErr(t, err, cases.ErrErased)
	wantEntry(t, must.Get(fresh.Lookup(ctx, "kept")), subjects(0, 1)[0])
}

// Each round cuts the erasure off one request later, until it gets through.
func TestInterruptedEraseHarmsNobodyAndCanBeFinished(t *testing.T) {
	t.Parallel()
	for cut, sawErasing := 0, false; ; cut++ {
		state := t.TempDir()
		p := start(t, state)
		doomed, kept := must.Get(p.Open(t.Context(), "doomed")), must.Get(p.Open(t.Context(), "kept")).Key()
		key := doomed.Key()
		ctx, crash := context.WithCancel(t.Context())
		_, err := p.Erase(&failing{Context: ctx, crash: crash, left: cut}, "doomed")
		crash()
		p.broker.Close()

		p = start(t, state)
		if !bytes.Equal(must.Get(p.Lookup(t.Context(), "kept")).Key(), kept) {
			t.Fatalf("cut %d changed another case's key", cut)
		}
		found := must.Get(p.Lookup(t.Context(), "doomed")).Info().State
		if sawErasing = sawErasing || found == cases.Erasing; found != cases.Erased {
			must.Get(p.Erase(t.Context(), "doomed"))
		}
		if _, recovered := recoverable(state, stateBytes(t, state), doomed.ID(), key); recovered {
			t.Fatalf("after cut %d the key can be recovered", cut)
		}
		p.broker.Close()
		if err == nil {
			if !sawErasing {
				t.Error("no cut fell inside the erasure")
			}
			return
		}
	}
}

// failing is a context that ends after so many requests have been started on it.
type failing struct {
	context.Context
	crash context.CancelFunc
	mu    sync.Mutex
	left  int
}

func (f *failing) Deadline() (time.Time, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.left--; f.left < 0 {
		f.crash()
	}
	return f.Context.Deadline()
}
