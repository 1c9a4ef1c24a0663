package bundle_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"scrim/audit/audittest"
	"scrim/audit/bundle"
	"scrim/audit/event"
	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/test/testbed/must"
)

// invent returns the lines of some calls by two writers, the same each time.
func invent(calls int) (lines [][]byte) {
	random, numbers := rand.New(rand.NewPCG(3, 4)), map[string]uint64{}
	for call := range calls {
		for _, e := range audittest.Call(random) {
			e.Call, e.Writer, e.Time = "call-"+strings.Repeat("I", call+1), []string{"A", "B"}[random.IntN(2)], time.Unix(1.8e9+int64(call), 0)
			numbers[e.Writer]++
			if e.N = numbers[e.Writer]; e.Stage == event.Authorize {
				e.Policy = event.PolicyDigest([]byte(audittest.Policy))
			}
			lines = append(lines, must.Get(e.Line()))
		}
	}
	return lines
}

func policy(context.Context, string) ([]byte, error) { return []byte(audittest.Policy), nil }

// add gives lines to a writer, with a checkpoint at every tenth, and commits.
func add(t testing.TB, w *bundle.Writer, f *tree.Frontier, lines [][]byte) (checkpoints []tree.Checkpoint) {
	signer := audittest.Signer(t, 1)
	for _, line := range lines {
		must.OK(t, w.Line(line))
		if f.Append(tree.LeafHash(line), nil); f.Size()%10 == 0 {
			checkpoints = append(checkpoints, must.Get(signer.Sign(f, 0)))
			must.OK(t, w.Checkpoint(checkpoints[len(checkpoints)-1]))
		}
	}
	must.OK(t, w.Commit(t.Context(), must.Get(signer.Sign(f, 0)), policy, signer))
	return checkpoints
}

type files map[string][]byte

func write(t testing.TB, lines [][]byte) (files, []tree.Checkpoint) {
	dir := t.TempDir()
	w := must.Get(bundle.Create(dir, bundle.Scope{}))
	defer w.Close()
	checkpoints, all := add(t, w, new(tree.Frontier), lines), files{}
	must.OK(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all[name], err = os.ReadFile(filepath.Join(dir, name))
		}
		return err
	}))

	return all, checkpoints
}

// with returns the files with one replaced, or removed when data is nil.
func (f files) with(name string, data []byte) files {
	changed := maps.Clone(f)
	if changed[name] = data; data == nil {
		delete(changed, name)
	}
	return changed
}

func (f files) verify(t testing.TB, options verify.Options) *bundle.Report {
	t.Helper()
	folder := fstest.MapFS{}
	for name, data := range f {
		folder[name] = &fstest.MapFile{Data: data}
	}
	return must.Get(must.Get(bundle.OpenFS(folder)).Verify(t.Context(), audittest.Signer(t, 1).Keys, options))
}

func joined(lines [][]byte) []byte { return append(bytes.Join(lines, []byte("\n")), '\n') }

// tamper edits, deletes, inserts, swaps or truncates, and returns the first place that it changed.
func tamper[T any](random *rand.Rand, items []T, edit func(T) T) ([]T, int) {
	items = slices.Clone(items)
	i, j := random.IntN(len(items)), random.IntN(len(items))
	switch random.IntN(5) {
	case 0:
		items[i] = edit(items[i])
	case 1:
		items = slices.Delete(items, i, i+1)
	case 2:
		if items = slices.Insert(items, i+1, items[j]); j == i+1 {
			i++
		}
		i++
	case 3:
		items[i], items[j] = items[j], items[i]
		i = min(i, j)
	case 4:
		items = items[:i]
	}
	return items, i
}

func TestEveryTamperingIsDetected(t *testing.T) {
	lines := invent(20)
	genuine, checkpoints := write(t, lines)
	if r := genuine.verify(t, verify.Options{Earlier: checkpoints[3]}); !r.OK || !r.Complete || !r.Extends || r.Events != int64(len(lines)) || r.Checkpoints < 8 {
		t.Fatalf("an untouched bundle: %+v", r)
	}
	random := rand.New(rand.NewPCG(7, 8))
	flip := func(b byte) byte { return b ^ 1<<random.IntN(8) }
	edit := func(line []byte) []byte {
		line, i := slices.Clone(line), random.IntN(len(line))
		line[i] = flip(line[i])
		return line
	}
	for done := 0; done < 1000; {
		changed, first := tamper(random, lines, edit)
		if slices.EqualFunc(changed, lines, bytes.Equal) {
			continue
		}
		done++
		r := genuine.with(bundle.EventsFile, joined(changed)).verify(t, verify.Options{})
		if r.OK || r.Problem.Index != int64(first) || r.Line != int64(first+1) {
			t.Fatalf("a change at event %d gives %+v, line %d", first, r.Problem, r.Line)
		}
	}
	names := slices.Sorted(maps.Keys(genuine))
	for done := 0; done < 1000; {
		name := names[random.IntN(len(names))]
		changed, at := tamper(random, genuine[name], flip)
		if bytes.Equal(changed, genuine[name]) {
			continue
		}
		done++
		if genuine.with(name, changed).verify(t, verify.Options{}).OK {
			t.Fatalf("a change at byte %d of %s passes", at, name)
		}
	}
	for _, name := range names {
		if genuine.with(name, nil).verify(t, verify.Options{}).OK {
			t.Errorf("it passes without %s", name)
		}
	}
}

func TestKeyHoldersRewriteFailsAgainstAnEarlierCheckpoint(t *testing.T) {
	lines := invent(20)
	_, checkpoints := write(t, lines)
	edited := slices.Clone(lines)
	edited[0] = bytes.Replace(edited[0], []byte(`"principal":"`), []byte(`"principal":"not-`), 1)
	for kind, rewritten := range map[verify.Kind][][]byte{verify.Inconsistent: edited, verify.Truncated: lines[:37]} {
		forged, _ := write(t, rewritten)
		if !forged.verify(t, verify.Options{}).OK {
			t.Fatal("the rewrite should be flawless in itself")
		}
		for _, incremental := range []bool{false, true} {
			if p := forged.verify(t, verify.Options{Earlier: checkpoints[3], Incremental: incremental}).Problem; p == nil || p.Kind != kind {
				t.Errorf("got %+v, want %s", p, kind)
			}
		}
	}
}

func TestFollowedBundleResumesAfterACrash(t *testing.T) {
	lines, dir, keys := invent(10), t.TempDir(), audittest.Signer(t, 1).Keys
	var f tree.Frontier
	for _, part := range [][][]byte{lines[:13], lines[13:]} {
		w := must.Get(bundle.Resume(dir, audittest.Signer(t, 1)))
		add(t, w, &f, part)
		must.OK(t, w.Close())
		for _, name := range []string{bundle.EventsFile, "hashes.bin", "checkpoints.txt"} {
			path := filepath.Join(dir, name)
			must.OK(t, os.WriteFile(path, append(must.Get(os.ReadFile(path)), "half a li"...), 0o600))
		}
		if r := must.Get(must.Get(bundle.Open(dir)).Verify(t.Context(), keys, verify.Options{})); !r.OK || r.Events != f.Size() || r.Uncovered != 1 {
			t.Fatalf("got %+v, %v", r, r.Problem)
		}
	}
}

func TestCrashBeforeTheFirstCommitIsNoForgery(t *testing.T) {
	dir, signer := t.TempDir(), audittest.Signer(t, 1)
	must.OK(t, must.Get(bundle.Resume(dir, signer)).Close())
	if _, err := bundle.Resume(dir, signer); err == nil || errors.As(err, new(*verify.Problem)) || !strings.Contains(err.Error(), "new folder") {
		t.Errorf("got %v", err)
	}
}

func TestSavedKeysAndCheckpoints(t *testing.T) {
	signer, path := audittest.Signer(t, 1), filepath.Join(t.TempDir(), "saved")
	c := must.Get(signer.Sign(new(tree.Frontier), 0))
	for name, save := range map[string]func(string) []byte{
		"trimmed": func(s string) []byte { return []byte(strings.TrimSpace(s)) },
		"PowerShell": func(s string) (saved []byte) {
			for _, r := range "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") {
				saved = append(saved, byte(r), byte(r>>8))
			}
			return saved
		},
	} {
		must.OK(t, os.WriteFile(path, save(signer.String()), 0o600))
		keys := must.Get(bundle.ReadKeys(path))
		must.OK(t, os.WriteFile(path, save(c.Note), 0o600))
		if got, err := bundle.ReadCheckpoint(path, keys); err != nil || got != c {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	if _, err := bundle.ReadCheckpoint(path, audittest.Signer(t, 2).Keys); !errors.As(err, new(*verify.Problem)) {
		t.Errorf("another log's checkpoint: got %v", err)
	}
}

// FuzzBundle replaces a bundle's files. What passes must still hold the genuine events.
func FuzzBundle(f *testing.F) {
	genuine, _ := write(f, invent(3))
	f.Add(genuine["manifest.txt"], genuine[bundle.EventsFile], genuine["hashes.bin"], genuine["checkpoints.txt"])
	f.Add(genuine["manifest.txt"], []byte("\n"), bytes.Repeat([]byte{0xfe}, 66), []byte("\n\n"))
	f.Fuzz(func(t *testing.T, manifest, events, hashes, checkpoints []byte) {
		changed := genuine.with("manifest.txt", manifest).with(bundle.EventsFile, append([]byte{}, events...)).
			with("hashes.bin", hashes).with("checkpoints.txt", checkpoints)
		if changed.verify(t, verify.Options{}).OK && !bytes.Equal(events, genuine[bundle.EventsFile]) {
			t.Error("other events pass")
		}
		unverified := fstest.MapFS{bundle.EventsFile: {Data: events}, "hashes.bin": {Data: hashes}, "manifest.txt": {Data: genuine["manifest.txt"]}}
		var got [][]byte
		failed := false
		for batch, err := range must.Get(bundle.OpenFS(unverified)).Batches(t.Context()) {
			got, failed = append(got, batch.Lines...), err != nil
		}
		whole := len(got) == bytes.Count(genuine[bundle.EventsFile], []byte("\n"))
		if !bytes.Equal(bytes.Join(got, []byte("\n")), bytes.TrimSuffix(events, []byte("\n"))) || failed == whole {
			t.Errorf("read %q from %q; failed: %t", got, events, failed)
		}
	})
}
