package journal_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"scrim/audit/audittest"
	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/audit/verify"
	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/broker/embedded"
	"scrim/test/testbed/must"
)

// appendMany appends from several goroutines, and returns the lines that Append vouched for.
func appendMany(t *testing.T, j *journal.Journal, callers, each int, halfway func()) []string {
	t.Helper()
	want := make([]string, callers*each)
	var all errgroup.Group
	for caller := range callers {
		all.Go(func() error {
			for i := range each {
				if caller == 0 && i == each/2 {
					halfway()
				}
				e := action()
				if err := j.Append(t.Context(), e); err != nil {
					return err
				}
				line, err := e.Line()
				if want[caller*each+i] = string(line); err != nil {
					return err
				}
			}
			return nil
		})
	}
	check(t, all.Wait())
	return want
}

func (s *site) holdsExactly(want []string) {
	s.t.Helper()
	if got := lines(s.t, s); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		s.t.Fatalf("the log has %d events, which are not the %d that were appended", len(got), len(want))
	}
	s.verifies(verify.Options{})
}

func TestAppendsAreGroupedAndStoredOnce(t *testing.T) {
	s := newSite(t)
	want := appendMany(t, s.Journal, 100, 25, func() {})
	s.holdsExactly(want)
	if segments := s.stream().CachedInfo().State.Msgs; int(segments) >= len(want) {
		t.Errorf("%d events took %d segments", len(want), segments)
	}
	s.stop()
	if err := s.Append(t.Context(), action()); !errors.Is(err, journal.ErrUnavailable) {
		t.Errorf("after Close: got %v", err)
	}
	if r := s.start().verifies(verify.Options{}); r.Uncovered != 0 || r.Checkpoint.Size != int64(len(want)) {
		t.Errorf("Close left the log uncovered: %+v", r)
	}
}

// The broker keeps for ten seconds each block of the log that is read.
func TestLoneWriterSignsWithoutReadingItsEventsBack(t *testing.T) {
	s := newSite(t)
	s.calls(1)
	must.Get(s.Checkpoint(t.Context()))
	reads := must.Get(s.broker.Conn().SubscribeSync("$JS.API.DIRECT.GET." + journal.EventStream))
	appendMany(t, s.Journal, 8, 20, func() { must.Get(s.Checkpoint(t.Context())) })
	signed := must.Get(s.Checkpoint(t.Context()))
	if n, _, err := reads.Pending(); n > 0 || err != nil {
		t.Errorf("it read the log %d times: %v", n, err)
	}
	if extent := must.Get(s.Extent(t.Context())); signed.Size != extent.End {
		t.Errorf("it signed %d of %d events", signed.Size, extent.End)
	}
	if n, _, _ := reads.Pending(); n == 0 {
		t.Error("a read goes unseen")
	}
}

func TestAppendsSurviveATakeover(t *testing.T) {
	host := newSite(t)
	guest := (&site{t: t, state: host.state}).start()
	guest.holdsExactly(appendMany(t, guest.Journal, 20, 40, host.stop))
}

// A cable passes a client's bytes to a server, and breaks at every fifth segment:
// in turn before the segment arrives, and before its acknowledgement does.
type cable struct {
	server   string
	segments atomic.Int64
}

func (c *cable) carry(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", c.server)
	if err != nil {
		return
	}
	defer server.Close()
	var deaf atomic.Bool
	go func() {
		defer client.Close()
		_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
			if deaf.Load() && bytes.Contains(p, []byte(`{"stream":"`+journal.EventStream)) {
				return 0, io.EOF
			}
			return client.Write(p)
		}), server)
	}()
	_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
		if bytes.Contains(p, []byte("HPUB scrim.audit.writer")) {
			switch c.segments.Add(1) % 10 {
			case 0:
				return 0, io.EOF
			case 5:
				deaf.Store(true)
			}
		}
		return server.Write(p)
	}), client)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestLostPublishesAndAcknowledgements(t *testing.T) {
	s := newSite(t)
	address := must.Get(embedded.ReadAddress(s.state))
	c := &cable{server: must.Get(url.Parse(address.URL)).Host}
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go c.carry(conn)
		}
	}()
	remote := brokertest.With(t, broker.Options{State: t.TempDir(), Config: broker.Config{
		URL: "nats://" + listener.Addr().String(), Token: address.Token, AssumeSyncAlways: true, Keyring: filepath.Join(s.state, broker.KeyringFile),
	}})
	j := open(t, remote, journal.Options{})
	s.holdsExactly(appendMany(t, j, 4, 20, func() {}))
	if check(t, j.Close()); c.segments.Load() < 20 {
		t.Errorf("the cable saw only %d segments", c.segments.Load())
	}
}

func TestUnwritableStreamRefusesThenRecovers(t *testing.T) {
	for name, change := range map[string]func(*jetstream.StreamConfig){
		"full":          func(c *jetstream.StreamConfig) { c.MaxMsgs = 5 },
		"expiring":      func(c *jetstream.StreamConfig) { c.MaxAge = 24 * time.Hour },
		"other subject": func(c *jetstream.StreamConfig) { c.Subjects = []string{"elsewhere"} },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.calls(1)
			good := s.stream().CachedInfo().Config
			bad := good
			change(&bad)
			must.Get(s.broker.JetStream().UpdateStream(t.Context(), bad))
			if name != "expiring" && !errors.Is(s.Append(t.Context(), action()), journal.ErrUnavailable) {
				t.Fatal("the first append did not fail")
			}
			must.Happen(t, "the awaited state", func() bool { return s.Healthy() != nil })
			s.refuses()
			must.Get(s.broker.JetStream().UpdateStream(t.Context(), good))
			must.Happen(t, "the awaited state", func() bool { return s.Healthy() == nil })
			s.calls(1)
			if r := s.verifies(verify.Options{}); r.Events != 10 {
				t.Errorf("got %d events, want 10", r.Events)
			}
		})
	}
}

func TestDiskUnderItsFloorRefusesCallsButNotAPrune(t *testing.T) {
	s := newSite(t)
	s.calls(1)
	s.stop()
	s.options.Config.MinFreeMiB = math.MaxUint32
	if err := s.start().Append(t.Context(), action()); !errors.Is(err, journal.ErrUnavailable) || !errors.Is(err, broker.ErrDiskFull) {
		t.Fatalf("got %v", err)
	}
	if pruned := must.Get(s.Prune(t.Context(), "tester", time.Now(), t.TempDir())); pruned.Events != 5 {
		t.Errorf("pruned %d events, want 5", pruned.Events)
	}
	s.broker.SetSpaceFloor(0)
	s.calls(1)
	s.verifies(verify.Options{})
}

func TestEventOverTheLimitLeavesTheLogWritable(t *testing.T) {
	s := newSite(t)
	limit := int(min(s.broker.Conn().MaxPayload(), event.MaxLine))
	sized := func(n int) *event.Event {
		return event.NewAction("", "big", map[string]string{"": strings.Repeat("x", n)})
	}
	if err := s.Append(t.Context(), sized(limit)); !errors.Is(err, journal.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	check(t, s.Append(t.Context(), sized(limit-1024)))
	if got := lines(t, s.export()); len(got) != 1 || len(got[0]) < limit-1024 {
		t.Errorf("got %d lines", len(got))
	}
}

func TestPolicyIsStoredOnce(t *testing.T) {
	s := newSite(t)
	var all errgroup.Group
	for range 4 {
		j := open(t, s.broker, journal.Options{})
		all.Go(func() error { return j.EnsurePolicy(t.Context(), "tester", []byte(audittest.Policy)) })
	}
	check(t, all.Wait())
	if got := lines(t, s); len(got) != 1 {
		t.Errorf("got %q", got)
	}
	if got := must.Get(s.Policy(t.Context(), event.PolicyDigest([]byte(audittest.Policy)))); string(got) != audittest.Policy {
		t.Errorf("got %s", got)
	}
	if _, err := s.Policy(t.Context(), "*"); !errors.Is(err, event.ErrNoPolicy) {
		t.Errorf("a wildcard: got %v", err)
	}
	if s.EnsurePolicy(t.Context(), "tester", []byte(`{"a": 1}`)) == nil {
		t.Error("a document that would be stored under another digest was taken")
	}
}
