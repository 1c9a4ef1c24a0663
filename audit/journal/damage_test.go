package journal_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"scrim/audit/audittest"
	"scrim/audit/bundle"
	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/broker/mend"
	"scrim/test/testbed/must"
)

// A harm damages a log of 20 events, each in its own segment, and returns what verification must say.
type harm func(s *site, restoreOlder func()) (verify.Kind, int64)

var harms = map[string]harm{
	"older copy": func(_ *site, restoreOlder func()) (verify.Kind, int64) {
		restoreOlder()
		return verify.Truncated, 10
	},
	"byte flipped": func(s *site, _ func()) (verify.Kind, int64) {
		s.flip(lines(s.t, s)[12])
		return verify.Damaged, 12
	},
	"last byte flipped": func(s *site, _ func()) (verify.Kind, int64) {
		s.flip(lines(s.t, s)[19])
		return "", 19 // the broker drops the message, or keeps it unreadable
	},
	"stream deleted": func(s *site, _ func()) (verify.Kind, int64) {
		check(s.t, s.broker.JetStream().DeleteStream(s.t.Context(), journal.EventStream))
		return verify.Truncated, 0
	},
	"store deleted": func(s *site, _ func()) (verify.Kind, int64) {
		s.stop()
		s.remove(broker.CopyDir, mend.PositionsDir, mend.StoreDir)
		s.start()
		return verify.Truncated, 0
	},
	"head purged": func(s *site, _ func()) (verify.Kind, int64) {
		check(s.t, s.stream().Purge(s.t.Context(), jetstream.WithPurgeSequence(4)))
		return verify.Damaged, 0
	},
}

// harmed returns a damaged site, and its lines and a bundle from before.
func harmed(t *testing.T, do harm) (*site, []string, *bundle.Bundle) {
	s := newSite(t)
	check(t, s.EnsurePolicy(t.Context(), "tester", []byte(audittest.Policy)))
	for range 4 {
		check(t, s.Append(t.Context(), action()))
	}
	s.calls(1)
	restoreOlder := s.snapshot()
	s.calls(2)
	before, b := lines(t, s), s.export()
	kind, index := do(s, restoreOlder)
	if p := must.Get(s.Verify(t.Context(), verify.Options{})).Problem; p == nil || p.Index != index || kind != "" && p.Kind != kind {
		t.Fatalf("got problem %#v, want %s at %d", p, kind, index)
	}
	s.refuses()
	return s, before, b
}

func TestDamageIsMendedFromABundle(t *testing.T) {
	for name, do := range harms {
		t.Run(name, func(t *testing.T) {
			s, before, b := harmed(t, do)
			s.stop()
			s.start().refuses()
			if r := must.Get(s.Recover(t.Context(), journal.RecoverOptions{Bundle: b})); !r.Rebuilt || r.Losses != nil {
				t.Fatalf("got %+v", r)
			}
			if after := lines(t, s); !slices.Equal(after[:len(before)], before) || !strings.Contains(after[len(before)], string(event.Recovered)) {
				t.Errorf("got %d lines, not the %d from before and the recovery", len(after), len(before))
			}
			s.calls(1)
			_, earlier, err := b.Manifest(must.Get(s.Keys()))
			if check(t, err); !s.verifies(verify.Options{Earlier: earlier}).Extends {
				t.Error("the mended log does not extend the old one")
			}
			must.Get(s.Policy(t.Context(), event.PolicyDigest([]byte(audittest.Policy))))
		})
	}
}

func TestLossIsRecordedForGood(t *testing.T) {
	for name, do := range harms {
		t.Run(name, func(t *testing.T) {
			s, before, b := harmed(t, do)
			ctx, keys := t.Context(), must.Get(s.Keys())
			if _, err := s.Recover(ctx, journal.RecoverOptions{}); !errors.Is(err, journal.ErrLoss) {
				t.Fatalf("got %v, want ErrLoss", err)
			}
			s.refuses()
			at := must.Get(s.Verify(ctx, verify.Options{})).Problem.Index
			if r := must.Get(s.Recover(ctx, journal.RecoverOptions{AcceptLoss: true})); !slices.Equal(r.Losses, []int64{at}) {
				t.Fatalf("got %+v, want a loss at %d", r, at)
			}
			if after := lines(t, s); name == "byte flipped" && !slices.Equal(slices.Delete(after[:20], 12, 13), slices.Delete(before, 12, 13)) {
				t.Error("more than the damaged event was lost")
			}
			s.stop()
			s.start().calls(5)
			live, exported := s.verifies(verify.Options{}), must.Get(s.export().Verify(ctx, keys, verify.Options{}))
			if len(live.Losses) != 1 || !exported.OK || len(exported.Losses) != 1 || exported.Checkpoint.Losses != 1 {
				t.Errorf("the loss does not show: %+v, %+v", live, exported)
			}
			_, earlier, err := b.Manifest(keys)
			if check(t, err); must.Get(s.Verify(ctx, verify.Options{Earlier: earlier})).OK {
				t.Error("a checkpoint over the lost events still passes")
			}
		})
	}
}

func TestEventsAfterTheBundleAreKept(t *testing.T) {
	s := newSite(t)
	s.calls(2)
	b := s.export()
	s.calls(2)
	before := lines(t, s)
	s.flip(before[9])
	must.Get(s.Recover(t.Context(), journal.RecoverOptions{Bundle: b}))
	if after := lines(t, s); !slices.Equal(after[:len(after)-2], before) {
		t.Errorf("got %d lines, want %d and the records of the recovery and of the damage", len(after), len(before))
	}
}

func TestSoundLogIsLeftAlone(t *testing.T) {
	s := newSite(t)
	s.calls(1)
	if r := must.Get(s.Recover(t.Context(), journal.RecoverOptions{Bundle: s.export(), AcceptLoss: true})); r.Rebuilt || len(lines(t, s)) != 5 {
		t.Errorf("got %+v", r)
	}
}

func TestBundleIsLoadedIntoANewBroker(t *testing.T) {
	s := newSite(t)
	s.calls(2)
	b, moved := s.export(), &site{t: t, state: t.TempDir()}
	check(t, s.broker.Keys().WriteCopy(filepath.Join(moved.state, filepath.Base(s.broker.Keys().Path()))))
	must.Get(moved.start().Recover(t.Context(), journal.RecoverOptions{Bundle: b}))
	if !moved.verifies(verify.Options{Earlier: must.Get(s.Checkpoint(t.Context()))}).Extends {
		t.Error("the moved log does not extend the old one")
	}
}

func TestDamageFarFromTheEndStopsAppendsOnceSeen(t *testing.T) {
	s := newSite(t)
	s.calls(1)
	s.fill(4 * tree.TileSize)
	s.flip(lines(t, s)[2])
	s.fails(verify.Damaged, 2)
	s.refuses()
	s.stop()
	s.start().refuses()
}

func TestDamagedCheckpointIsReportedAndMended(t *testing.T) {
	for name, damaged := range map[string]int{"an old one": 0, "the last": 1} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			var checkpoints []tree.Checkpoint
			for range 2 {
				s.calls(1)
				checkpoints = append(checkpoints, must.Get(s.Checkpoint(t.Context())))
			}
			s.flip(checkpoints[damaged].Root.String())
			if r := must.Get(s.Verify(t.Context(), verify.Options{})); r.OK && damaged == 0 {
				t.Error("it verifies") // the broker may drop a last message, and then the copy outside stands in
			}
			must.Get(s.Recover(t.Context(), journal.RecoverOptions{}))
			s.calls(1)
			s.verifies(verify.Options{Earlier: checkpoints[1]})
			must.Get(s.Checkpoint(t.Context()))
		})
	}
}

func TestAuditorsCheckpointStopsARolledBackLog(t *testing.T) {
	for kind, callsSince := range map[verify.Kind]int{verify.Truncated: 0, verify.Inconsistent: 2} {
		t.Run(string(kind), func(t *testing.T) {
			s, ctx := newSite(t), t.Context()
			s.calls(1)
			restoreOlder := s.snapshot()
			s.calls(1)
			earlier := verify.Options{Earlier: must.Get(s.Checkpoint(ctx))}
			restoreOlder()
			s.stop()
			check(t, os.Remove(filepath.Join(s.state, "checkpoint.txt"))) // it was rolled back too
			s.start().calls(callsSince)
			must.Get(s.Checkpoint(ctx))
			if p := must.Get(s.Verify(ctx, earlier)).Problem; p == nil || p.Kind != kind {
				t.Fatalf("got %#v", p)
			}
			s.refuses()
			if r := must.Get(s.Recover(ctx, journal.RecoverOptions{AcceptLoss: true})); len(r.Losses) != 1 {
				t.Fatalf("got %+v", r)
			}
			s.calls(1)
			if must.Get(s.Verify(ctx, earlier)).OK {
				t.Error("the checkpoint over the lost events passes")
			}
			must.Get(s.Checkpoint(ctx)) // a recorded loss stops nothing again
		})
	}
}

func TestMessagesThatScrimDidNotWrite(t *testing.T) {
	for name, forge := range map[string]func(*nats.Msg){
		"unsealed": func(m *nats.Msg) { m.Header = nil },
		"edited":   func(m *nats.Msg) { m.Data = []byte(strings.Replace(string(m.Data), `"n":3`, `"n":6`, 1)) },
		"repeated": func(*nats.Msg) {},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.calls(1)
			stored := must.Get(s.stream().GetMsg(t.Context(), 3))
			m := &nats.Msg{Subject: stored.Subject, Data: stored.Data, Header: nats.Header{"Scrim-Segment": stored.Header["Scrim-Segment"]}}
			forge(m)
			must.Get(s.broker.JetStream().PublishMsg(t.Context(), m))
			s.refuses()
			s.fails(verify.Forged, 5)
			must.Get(s.Recover(t.Context(), journal.RecoverOptions{AcceptLoss: name != "repeated"}))
			s.calls(1)
			if r := s.verifies(verify.Options{}); r.Calls != 2 {
				t.Errorf("got %+v", r)
			}
		})
	}
}

// The follower takes its own process's segments without reading them, and must still know them when they come again.
func TestRepeatOfASegmentThatWasNeverReadBack(t *testing.T) {
	s := newSite(t)
	// A policy is read from the stream, and so is the writer's segment behind it.
	check(t, s.EnsurePolicy(t.Context(), "tester", []byte(audittest.Policy)))
	check(t, s.Append(t.Context(), action()))
	must.Get(s.Checkpoint(t.Context()))
	check(t, s.Append(t.Context(), action()))
	must.Get(s.Checkpoint(t.Context()))

	stored := must.Get(s.stream().GetMsg(t.Context(), 3))
	repeat := &nats.Msg{Subject: stored.Subject, Data: stored.Data, Header: nats.Header{"Scrim-Segment": stored.Header["Scrim-Segment"]}}
	must.Get(s.broker.JetStream().PublishMsg(t.Context(), repeat))
	s.refuses()
	s.fails(verify.Forged, 3)
}

func TestUnsignedEventsLostUnderARunningProcess(t *testing.T) {
	s := newSite(t)
	s.calls(1)
	config := s.stream().CachedInfo().Config
	signer := must.Get(s.Signer())
	anchor := must.Get(os.ReadFile(filepath.Join(s.state, "checkpoint.txt")))
	must.Get(s.Checkpoint(t.Context()))
	// Everything stored is put back as it was before the call.
	check(t, errors.Join(s.broker.JetStream().DeleteStream(t.Context(), journal.EventStream), s.broker.JetStream().DeleteStream(t.Context(), journal.TreeStream)))
	check(t, os.WriteFile(filepath.Join(s.state, "checkpoint.txt"), anchor, 0o600))
	must.Get(s.broker.JetStream().CreateStream(t.Context(), config))
	s.refuses()
	if c, _, err := s.LastCheckpoint(t.Context()); err != nil || c.Size != 5 || c.Origin != signer.Origin() {
		t.Errorf("what the process had seen was not anchored: %+v, %v", c, err)
	}
	s.fails(verify.Truncated, 0)
}

func forgeCheckpoint(s *site) {
	other := must.Get(open(s.t, brokertest.Open(s.t), journal.Options{}).Checkpoint(s.t.Context()))
	must.Get(s.broker.JetStream().Publish(s.t.Context(), "scrim.tree.checkpoint", fmt.Appendf(nil, `{"v":1,"checkpoint":%q}`, other.Note)))
}

// FuzzSegment stores any message in the event stream. It must never come to be signed.
func FuzzSegment(f *testing.F) {
	b := brokertest.Open(f)
	j := open(f, b, journal.Options{})
	check(f, errors.Join(j.Append(f.Context(), action()), j.Close()))
	stream := must.Get(b.JetStream().Stream(f.Context(), journal.EventStream))
	genuine := must.Get(stream.GetMsg(f.Context(), 1))
	f.Add(genuine.Header.Get("Scrim-Segment"), genuine.Data, false)
	f.Add("1 0 00000000 x", []byte("{}\n\n"), true)
	f.Add("", []byte{}, false)
	f.Fuzz(func(t *testing.T, seal string, body []byte, asPrune bool) {
		check(t, b.JetStream().DeleteStream(t.Context(), journal.EventStream))
		must.Get(b.JetStream().CreateStream(t.Context(), stream.CachedInfo().Config))
		subject := genuine.Subject
		if asPrune {
			subject = "scrim.audit.pruned"
		}
		for _, m := range []*nats.Msg{
			{Subject: genuine.Subject, Data: genuine.Data, Header: nats.Header{"Scrim-Segment": genuine.Header["Scrim-Segment"]}},
			{Subject: subject, Data: body, Header: nats.Header{"Scrim-Segment": {seal}}},
		} {
			if _, err := b.JetStream().PublishMsg(t.Context(), m); err != nil {
				return // the broker itself refuses it
			}
		}
		if r := must.Get(j.Verify(t.Context(), verify.Options{})); r.OK {
			t.Errorf("it verifies: %+v", r)
		}
	})
}
