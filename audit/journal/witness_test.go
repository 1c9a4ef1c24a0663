package journal_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"scrim/audit/bundle"
	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/audit/witness"
	"scrim/broker/keyring"
	"scrim/test/testbed/must"
)

// A cosigner is a real witness behind an address, which a test can make answer otherwise.
type cosigner struct {
	*witness.Folder
	server  *witness.Server
	handler atomic.Pointer[http.Handler]
}

func (c *cosigner) answer(h http.Handler) { c.handler.Store(&h) }

func (c *cosigner) fail(status int) {
	c.answer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
}

func (c *cosigner) follow(t *testing.T, keys *tree.Keys) {
	server := must.Get(witness.NewServer(c.Folder, keys, zerolog.Nop()))
	t.Cleanup(func() { _ = server.Close() })
	c.server = server
	c.answer(server)
}

// addWitness restarts the site with one more witness.
func (s *site) addWitness() *cosigner {
	c := &cosigner{Folder: must.Get(witness.OpenFolder(s.t.TempDir(), ""))}
	c.follow(s.t, must.Get(s.Keys()))
	address := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*c.handler.Load()).ServeHTTP(w, r) }))
	s.t.Cleanup(address.Close)
	s.options.Config.Witnesses = append(s.options.Config.Witnesses, witness.Config{URL: address.URL, Key: c.String()})
	check(s.t, s.Close())
	s.Journal = open(s.t, s.broker, s.options)
	return c
}

func (s *site) witnessesAre(want ...witness.State) {
	s.t.Helper()
	must.Get(s.Covering(s.t.Context()))
	standings := must.Get(s.Witnesses(s.t.Context()))
	if !slices.EqualFunc(standings, want, func(w witness.Standing, state witness.State) bool { return w.State == state }) {
		s.t.Fatalf("got %+v, want %v", standings, want)
	}
}

// audit checks a bundle that leaves out all but the first events, and requires the same verdict of the live log.
func (s *site) audit(policy string) *verify.Report {
	s.t.Helper()
	ctx, dir := s.t.Context(), s.t.TempDir()
	options := verify.Options{Witnesses: must.Get(witness.ParsePolicy(policy))}
	witnessed := must.Get(s.Covering(ctx))
	w := must.Get(bundle.Create(dir, bundle.Scope{}))
	contents := journal.Contents{Lines: s.Range(ctx, 0, 2), Last: witnessed.Last, Cosigned: witnessed.Cosigned}
	check(s.t, errors.Join(s.Fill(ctx, w, contents), w.Close()))
	r := must.Get(must.Get(bundle.Open(dir)).Verify(ctx, must.Get(s.Keys()), options))
	if live := must.Get(s.Verify(ctx, options)); live.OK != r.OK || live.Witnessed != r.Witnessed {
		s.t.Fatalf("the bundle gives %+v, and the live log %+v", r, live)
	}
	return &r.Report
}

// keepState copies the whole state folder, and returns what makes the site go on from the copy.
func (s *site) keepState() (rollBack func()) {
	kept := s.t.TempDir()
	s.stop()
	check(s.t, errors.Join(os.CopyFS(kept, os.DirFS(s.state)), os.Chmod(kept+"/keyring.json", 0o600)))
	s.start()
	return func() {
		s.stop()
		s.state = kept
		s.start()
	}
}

func (s *site) refusals() (n int) {
	for _, line := range lines(s.t, s) {
		n += strings.Count(line, string(event.WitnessRefused))
	}
	return n
}

func TestCheckpointsAreCosignedInTheBackgroundAcrossOutagesAndRotations(t *testing.T) {
	s := newSite(t)
	s.options.Config.CheckpointInterval = time.Millisecond
	w := s.addWitness()
	w.fail(http.StatusServiceUnavailable)
	s.calls(1)
	must.Happen(t, "a failed try", func() bool { return must.Get(s.Witnesses(t.Context()))[0].State == witness.Unreachable })
	w.answer(w.server)
	must.Happen(t, "a cosignature", func() bool { return must.Get(s.Witnesses(t.Context()))[0].Size == 5 })
	for range 40 { // more keys than sign a checkpoint
		must.Get(s.broker.Keys().Rotate(keyring.Checkpoints))
	}
	s.calls(1)
	if r := s.audit(w.String()); !r.OK || r.Witnessed != 10 || s.refusals() != 0 {
		t.Errorf("after the rotations: %+v", r)
	}
}

func TestAWitnessThatHangsHoldsUpNoEvent(t *testing.T) {
	s := newSite(t)
	w := s.addWitness()
	asked, release := make(chan struct{}, 100), make(chan struct{})
	w.answer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked <- struct{}{}; <-release }))
	defer close(release)
	s.calls(1)
	must.Get(s.Checkpoint(t.Context()))
	<-asked
	s.calls(1)
	if c := must.Get(s.Checkpoint(t.Context())); c.Size != 10 {
		t.Errorf("the checkpoint covers %d events", c.Size)
	}
}

func TestAWitnessThatIsBehindCountsAsFarAsItCosigned(t *testing.T) {
	s := newSite(t)
	a, b := s.addWitness(), s.addWitness()
	s.calls(3)
	s.witnessesAre(witness.Cosigning, witness.Cosigning)
	b.fail(http.StatusBadGateway)
	s.calls(2)
	s.witnessesAre(witness.Cosigning, witness.Unreachable)
	both := "witness a " + a.String() + "\nwitness b " + b.String() + "\nquorum "
	if r := s.audit(both + "a"); !r.OK || r.Witnessed != 25 || len(r.Cosignatures) != 2 || r.Cosignatures[0].Size != 15 {
		t.Errorf("with the one that is up: %+v", r)
	}
	if r := s.audit(both + "b"); r.OK || r.Problem.Kind != verify.Unwitnessed || r.Problem.Index != 15 {
		t.Errorf("with the one that is down: %+v", r)
	}
	prune := func() error {
		_, err := s.Prune(t.Context(), "tester", time.Now(), t.TempDir())
		return err
	}
	if err := prune(); err == nil || !strings.Contains(err.Error(), "never catch up") {
		t.Errorf("a prune past the witness: %v", err)
	}
	b.answer(b.server)
	check(t, prune())
	s.calls(1)
	if r := s.audit(both + "b"); !r.OK {
		t.Errorf("after the prune: %+v", r)
	}
}

func TestARefusalIsRecordedOnceAndOutlastsSilence(t *testing.T) {
	s := newSite(t)
	w := s.addWitness()
	for _, status := range []int{http.StatusForbidden, http.StatusForbidden, http.StatusServiceUnavailable} {
		w.fail(status)
		s.calls(1)
		s.witnessesAre(witness.Rejected)
	}
	w.answer(w.server)
	s.witnessesAre(witness.Cosigning)
	must.Happen(t, "one event", func() bool { return s.refusals() == 1 })
}

func TestProcessesThatAskAtOnceRaiseNoAlarm(t *testing.T) {
	s := newSite(t)
	s.addWitness()
	s.addWitness()
	var asking sync.WaitGroup
	for range 3 {
		j := open(t, s.broker, s.options)
		asking.Go(func() {
			for range 15 {
				err := j.Append(t.Context(), action())
				w, unsigned := j.Covering(t.Context())
				if err != nil || unsigned != nil || strings.Count(w.Best().Note, "— witness/") != 2 {
					t.Errorf("%v, %v, %+v", err, unsigned, w)
				}
			}
		})
	}
	if asking.Wait(); s.refusals() != 0 {
		t.Error("a witness refused")
	}
}

func TestALossStartsANewLogForWitnesses(t *testing.T) {
	s := newSite(t)
	w := s.addWitness()
	s.calls(1)
	rollBack := s.keepState()
	s.calls(2)
	rollBack()
	for range 3 { // shorter than what the witness has, and then longer
		s.calls(1)
		s.witnessesAre(witness.Diverged)
	}
	if r := s.audit(w.String()); r.OK || r.Witnessed != 5 || s.refusals() != 1 {
		t.Fatalf("after the rollback: %+v", r)
	}
	if _, err := s.Recover(t.Context(), journal.RecoverOptions{}); !errors.Is(err, journal.ErrLoss) {
		t.Fatalf("without accepting the loss: %v", err)
	}
	if r := must.Get(s.Recover(t.Context(), journal.RecoverOptions{AcceptLoss: true})); len(r.Losses) != 1 {
		t.Fatalf("got %+v", r)
	}
	s.witnessesAre(witness.Rejected)
	renamed := must.Get(s.KeysForWitness(t.Context()))
	w.follow(t, renamed)
	s.witnessesAre(witness.Cosigning)
	text, _, _ := strings.Cut(must.Get(s.Covering(t.Context())).Best().Note, "\n\n")
	if strings.Count(text, "\n") != 2 || !strings.HasPrefix(text, must.Get(s.Keys()).Origin()+"/loss-1\n") {
		t.Errorf("the witness was sent %q", text)
	}
	for _, policy := range []string{w.String(), w.String() + "\nlog " + must.Get(s.Keys()).String()} {
		if r := s.audit(policy); r.OK || !strings.Contains(r.Problem.Detail, "new log") {
			t.Errorf("before the auditor accepts the new log: %+v", r)
		}
	}
	if r := s.audit(w.String() + "\nlog " + renamed.String()); !r.OK || r.Checkpoint.Losses != 1 {
		t.Errorf("once the auditor does: %+v", r)
	}
}

func TestWitnessesGoOnAfterARollbackIsMendedFromABundle(t *testing.T) {
	s := newSite(t)
	w := s.addWitness()
	s.calls(1)
	rollBack := s.keepState()
	s.calls(2)
	followed := s.export()
	rollBack()
	if r := must.Get(s.Recover(t.Context(), journal.RecoverOptions{Bundle: followed})); !r.Rebuilt || r.Losses != nil {
		t.Fatalf("got %+v", r)
	}
	if r := s.audit(w.String()); !r.OK || r.Witnessed != 16 {
		t.Errorf("after mending: %+v", r)
	}
}
