package journal_test

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"scrim/audit/audittest"
	"scrim/audit/bundle"
	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/audit/verify"
	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/broker/mend"
	"scrim/test/testbed/must"
)

var check, lines = must.OK, audittest.Lines

// A site is a state folder with one process on it, which can be stopped and started.
type site struct {
	*journal.Journal
	t       *testing.T
	state   string
	broker  *broker.Broker
	options journal.Options
}

func newSite(t *testing.T) *site {
	t.Parallel()
	return (&site{t: t, state: t.TempDir()}).start()
}

func (s *site) start() *site {
	s.broker = brokertest.Join(s.t, s.state)
	s.Journal = open(s.t, s.broker, s.options)
	return s
}

func (s *site) stop() {
	check(s.t, s.Close())
	s.broker.Close()
}

func open(t testing.TB, b *broker.Broker, options journal.Options) *journal.Journal {
	t.Helper()
	j := must.Get(journal.Open(t.Context(), b, options))
	t.Cleanup(func() { _ = j.Close() })
	return j
}

func action() *event.Event { return event.NewAction("tester", "tested", nil) }

// calls appends released calls one event at a time, so each is a segment.
func (s *site) calls(n int) {
	s.t.Helper()
	for range n {
		events := audittest.Released(rand.New(rand.NewPCG(1, 1)))
		events[0].Policy = event.PolicyDigest([]byte(audittest.Policy))
		check(s.t, audittest.Append(s.t.Context(), s.Journal, events))
	}
}

func (s *site) fill(events int) {
	s.t.Helper()
	check(s.t, audittest.Fill(s.t.Context(), s.broker, audittest.Options{Events: events, Span: time.Hour}))
}

func (s *site) verifies(options verify.Options) *verify.Report {
	s.t.Helper()
	r := must.Get(s.Verify(s.t.Context(), options))
	if !r.OK {
		s.t.Fatalf("the log does not verify: %v", r.Problem)
	}
	return r
}

func (s *site) fails(kind verify.Kind, index int64) {
	s.t.Helper()
	if p := must.Get(s.Verify(s.t.Context(), verify.Options{})).Problem; p == nil || p.Kind != kind || p.Index != index {
		s.t.Fatalf("got problem %#v, want %s at %d", p, kind, index)
	}
}

// refuses requires that nothing is appended or signed.
func (s *site) refuses() {
	s.t.Helper()
	_, signed := s.Checkpoint(s.t.Context())
	for what, err := range map[string]error{"Checkpoint": signed, "Append": s.Append(s.t.Context(), action()), "Healthy": s.Healthy()} {
		if !errors.Is(err, journal.ErrUnavailable) {
			s.t.Fatalf("%s: got %v, want ErrUnavailable", what, err)
		}
	}
}

func (s *site) stream() jetstream.Stream {
	return must.Get(s.broker.JetStream().Stream(s.t.Context(), journal.EventStream))
}

func (s *site) export() *bundle.Bundle {
	s.t.Helper()
	ctx, dir := s.t.Context(), s.t.TempDir()
	last := must.Get(s.Checkpoint(ctx))
	w := must.Get(bundle.Create(dir, bundle.Scope{}))
	check(s.t, errors.Join(s.Fill(ctx, w, journal.Contents{Lines: s.Batches(ctx), Last: last, History: true}), w.Close()))
	return must.Get(bundle.Open(dir))
}

// snapshot copies the broker's store, and returns what puts the copy back.
func (s *site) snapshot() (restore func()) {
	store, kept := filepath.Join(s.state, "jetstream"), s.t.TempDir()
	s.stop()
	check(s.t, os.CopyFS(kept, os.DirFS(store)))
	s.start()
	return func() {
		s.stop()
		s.remove(broker.CopyDir, mend.PositionsDir, mend.StoreDir)
		check(s.t, os.CopyFS(store, os.DirFS(kept)))
		s.start()
	}
}

// remove deletes folders of the state folder.
func (s *site) remove(names ...string) {
	for _, name := range names {
		check(s.t, os.RemoveAll(filepath.Join(s.state, name)))
	}
}

// flip changes one byte of a stored line, and deletes the second copy, while the process is stopped.
func (s *site) flip(line string) {
	s.stop()
	s.remove(broker.CopyDir)
	s.flipInStore(line)
	s.start()
}

func (s *site) flipInStore(line string) {
	flipped := false
	check(s.t, filepath.WalkDir(filepath.Join(s.state, "jetstream"), func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		if at := bytes.Index(data, []byte(line)); at >= 0 {
			data[at+len(line)-5] ^= 1
			flipped = true
			return os.WriteFile(path, data, 0o600)
		}
		return err
	}))
	if !flipped {
		s.t.Fatal("the line is in no file")
	}
}
