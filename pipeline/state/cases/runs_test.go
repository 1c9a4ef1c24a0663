package cases_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/state/cases"
	"scrim/test/testbed/must"
)

// fill claims subjects in pages, and returns the case.
func (p process) fill(t *testing.T, from, to int) *cases.Case {
	c := must.Get(p.Open(t.Context(), "C"))
	for page := range slices.Chunk(subjects(from, to), 1000) {
		if lost, err := c.Claim(t.Context(), page); lost != nil || err != nil {
			t.Errorf("%d entries lost their handle, %v", len(lost), err)
		}
	}
	return c
}

func (p process) batches(t *testing.T) uint64 {
	return must.Get(p.broker.JetStream().Stream(t.Context(), "SCRIM_INDEX")).CachedInfo().State.Msgs
}

func runFiles(state string) []string {
	return must.Get(filepath.Glob(filepath.Join(state, cases.RunsDir, "*", "*")))
}

// wantAll requires that a new process knows so many subjects, stores none again and gives none of their handles away.
func wantAll(t *testing.T, state string, n int) {
	t.Helper()
	p := start(t, state)
	before := p.batches(t)
	c := p.fill(t, 0, n)
	for _, i := range []int{0, n / 2, n - 1} {
		entry := subjects(i, i+1)[0]
		wantEntry(t, c, entry)
		if entry.Value = "a rival"; len(must.Get(c.Claim(t.Context(), []pseudonym.Entry{entry}))) != 1 {
			t.Errorf("handle %d was given away", i)
		}
	}
	if after := p.batches(t); after != before {
		t.Errorf("the index grew from %d batches to %d", before, after)
	}
}

func TestANewProcessReadsLittleOfALargeIndex(t *testing.T) {
	t.Parallel()
	const n = 85_000
	state := t.TempDir()
	start(t, state).fill(t, 0, n)
	reader := start(t, state)
	c, before := must.Get(reader.Open(t.Context(), "C")), reader.broker.Conn().Stats().InBytes
	wantEntry(t, c, subjects(7, 8)[0])
	if read, files := reader.broker.Conn().Stats().InBytes-before, runFiles(state); read > 600<<10 || len(files) != 2 {
		t.Errorf("read %d bytes of the index, with the files %v", read, files)
	}
	for _, path := range runFiles(state) {
		if file := string(must.Get(os.ReadFile(path))); strings.Contains(file, "customer-") || strings.Contains(file, "H0000") {
			t.Errorf("%s holds a value or a handle in the clear", path)
		}
	}
	wantAll(t, state, n)
	must.Get(reader.Erase(t.Context(), "C"))
	if files := runFiles(state); files != nil {
		t.Errorf("the erasure left %v", files)
	}
}

func TestProcessesShareTheirRuns(t *testing.T) {
	t.Parallel()
	const each = 20_000
	state := t.TempDir()
	var writing sync.WaitGroup
	for i, p := range []process{start(t, state), start(t, state), start(t, state)} {
		writing.Go(func() { p.fill(t, i*each, (i+1)*each) })
	}
	writing.Wait()
	wantAll(t, state, 3*each)
}

func TestADamagedRunIsMadeAgain(t *testing.T) {
	t.Parallel()
	const n = 10_000
	state := t.TempDir()
	start(t, state).fill(t, 0, n)
	for _, harm := range []func([]byte) []byte{
		func(file []byte) []byte { file[len(file)/2] ^= 1; return file },
		func(file []byte) []byte { file[len(file)-9] ^= 1; return file },
		func(file []byte) []byte { file[len(file)-1] ^= 0x80; return file },
		func(file []byte) []byte { return file[:len(file)/2] },
		func([]byte) []byte { return nil },
	} {
		path := runFiles(state)[0]
		harmed := harm(must.Get(os.ReadFile(path)))
		must.OK(t, os.WriteFile(path, harmed, 0o600))
		wantAll(t, state, n)
		if files := runFiles(state); len(files) != 1 || slices.Equal(must.Get(os.ReadFile(files[0])), harmed) {
			t.Fatalf("the files are %v", files)
		}
	}
}

func TestRunsOfAnotherHistoryAreNotBelieved(t *testing.T) {
	t.Parallel()
	state, earlier := t.TempDir(), t.TempDir()
	p := start(t, state)
	p.fill(t, 0, 1)
	p.broker.Close()
	must.OK(t, os.CopyFS(earlier, os.DirFS(state)))
	for dir, from := range map[string]int{state: 1, earlier: 50_000} {
		p := start(t, dir)
		p.fill(t, from, from+10_000)
		p.broker.Close()
	}
	runs := filepath.Join(earlier, cases.RunsDir)
	must.OK(t, errors.Join(os.RemoveAll(runs), os.CopyFS(runs, os.DirFS(filepath.Join(state, cases.RunsDir)))))
	c := must.Get(start(t, earlier).Open(t.Context(), "C"))
	wantEntry(t, c, subjects(50_000, 50_001)[0])
	_, err := c.Resolve(t.Context(), subjects(5, 6)[0].Handle)
	wantErr(t, err, pseudonym.ErrUnknown)
}

func TestManyCasesAreSearchedAndRewrappedInBulk(t *testing.T) {
	t.Parallel()
	ctx, state := t.Context(), t.TempDir()
	p := start(t, state)
	entries, keys := subjects(0, 40), map[string]string{}
	for i := range entries {
		c := must.Get(p.Open(ctx, fmt.Sprint("C", i)))
		keys[c.Info().Name] = string(c.Key())
		must.OK(t, remember(ctx, c, entries[i:i+1]))
	}
	// As an earlier version made it.
	config := must.Get(p.broker.JetStream().Stream(ctx, "KV_SCRIM_CASES")).CachedInfo().Config
	config.AllowAtomicPublish = false
	must.Get(p.broker.JetStream().UpdateStream(ctx, config))

	operator := start(t, state)
	before := operator.broker.Conn().Stats().InMsgs
	must.Get(operator.Erase(ctx, "C0"))
	names, erased, err := operator.Knowing(ctx, []string{entries[0].Handle, entries[7].Handle, entries[8].Value})
	if !slices.Equal(names, []string{"C7"}) || erased != 1 || err != nil {
		t.Errorf("found %v, with %d erased, %v", names, erased, err)
	}
	if got := operator.broker.Conn().Stats().InMsgs - before; got > 8*uint64(len(entries)) { // four scans and the watch
		t.Errorf("that took %d messages", got)
	}
	delete(keys, "C0")
	must.Get(start(t, state).EachLive(ctx, func(c *cases.Case) error {
		if keys[c.Info().Name] == string(c.Key()) {
			delete(keys, c.Info().Name)
		}
		return nil
	}))
	if len(keys) > 0 {
		t.Errorf("%d cases have lost their key", len(keys))
	}
}
