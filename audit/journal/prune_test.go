package journal_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"scrim/audit/audittest"
	"scrim/audit/bundle"
	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/audit/verify"
	"scrim/test/testbed/must"
)

func TestPruneArchivesAndTheRestJoinsUp(t *testing.T) {
	s := newSite(t)
	ctx, keys := t.Context(), must.Get(s.Keys())
	s.calls(1) // this writer's last segment will be pruned
	s.fill(2500)
	var archived []string
	for round := range 2 {
		before := time.Now()
		check(t, audittest.Fill(ctx, s.broker, audittest.Options{Events: 1200}))
		all, dir := lines(t, s), t.TempDir()
		pruned := must.Get(s.Prune(ctx, "tester", before, dir))
		archive := must.Get(bundle.Open(dir))
		if r := must.Get(archive.Verify(ctx, keys, verify.Options{})); !r.OK || r.From != int64(len(archived)) || r.Events != pruned.Events || r.Events == 0 {
			t.Fatalf("archive %d: %+v", round, r)
		}
		archived = append(archived, lines(t, archive)...)
		if rest := lines(t, s); !slices.Equal(append(lines(t, archive), rest[:len(all)-int(pruned.Events)]...), all) {
			t.Fatal("the archive and the rest are not the log")
		}
		if first := s.stream().CachedInfo().State.FirstSeq; first == 1 {
			t.Error("no space was freed")
		}
		s.calls(1)
		joint := must.Get(bundle.ReadCheckpoint(dir, keys))
		if r := s.verifies(verify.Options{Earlier: joint}); !r.Extends || r.From != int64(len(archived)) {
			t.Errorf("the rest does not join up: %+v", r)
		}
		first := func(yield func(int64, []byte) bool) { yield(joint.Size, []byte(all[pruned.Events])) }
		must.Get(s.Prove(ctx, must.Get(s.Checkpoint(ctx)), first))
		s.stop()
		rest := s.start().export()
		if r := must.Get(rest.Verify(ctx, keys, verify.Options{Earlier: joint})); !r.OK || !r.Extends {
			t.Errorf("a bundle of the rest: %+v", r)
		}
		for _, log := range []event.Log{s, rest, archive} {
			must.Get(log.Policy(ctx, event.PolicyDigest([]byte(audittest.Policy))))
		}
	}

	// A pruned log can be mended too, even when nothing of its store is left.
	before, b := lines(t, s), s.export()
	check(t, s.broker.JetStream().DeleteStream(ctx, journal.EventStream))
	must.Get(s.Recover(ctx, journal.RecoverOptions{Bundle: b}))
	if after := lines(t, s); !slices.Equal(after[:len(after)-1], before) || s.verifies(verify.Options{}).From != int64(len(archived)) {
		t.Error("the mended log is not the pruned one")
	}
}

func TestPruneLeavesACallUnderWayWhole(t *testing.T) {
	s := newSite(t)
	s.calls(1)
	check(t, s.Append(t.Context(), &event.Event{Call: "open", Stage: event.Authorize, Outcome: event.OK}))
	if pruned := must.Get(s.Prune(t.Context(), "tester", time.Now(), t.TempDir())); pruned.Events != 5 {
		t.Errorf("pruned %d events, want 5", pruned.Events)
	}
}

func TestPruneErasesNothingUnlessAllIsWell(t *testing.T) {
	for name, spoil := range map[string]func(s *site, archive string){
		"forged checkpoint": func(s *site, _ string) { forgeCheckpoint(s) },
		"forged anchor": func(s *site, _ string) {
			check(s.t, os.WriteFile(filepath.Join(s.state, "checkpoint.txt"), []byte("scrim\n99\n"), 0o600))
		},
		"archive in use": func(s *site, archive string) { check(s.t, os.WriteFile(filepath.Join(archive, "other"), nil, 0o600)) },
	} {
		t.Run(name, func(t *testing.T) {
			s, archive := newSite(t), t.TempDir()
			s.calls(2)
			spoil(s, archive)
			if _, err := s.Prune(t.Context(), "tester", time.Now(), archive); err == nil || len(lines(t, s)) != 10 {
				t.Fatalf("got %v, and %d events left", err, len(lines(t, s)))
			}
			if r := must.Get(s.Recover(t.Context(), journal.RecoverOptions{})); r.Rebuilt == (name == "archive in use") {
				t.Errorf("got %+v", r)
			}
			s.calls(1)
			s.verifies(verify.Options{})
		})
	}
}
