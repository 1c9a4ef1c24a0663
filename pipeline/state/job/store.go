// Package job keeps background searches. A job is a sealed record with a lease;
// whoever holds the lease runs it as a call of its own, through all five stages,
// and stores the validated reply for its owner to collect.
package job

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
	"scrim/broker"
	"scrim/pipeline"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/tool"
)

const (
	version  = 1
	lifetime = time.Hour // after a job's last change
)

// ErrNotFound reports a job that never existed, or has expired.
var ErrNotFound = errors.New("there is no such job")

// A Job is the state of one search. Its request and result are stored apart,
// under its case's key, so that they go when the case is erased.
type Job struct {
	V         int           `json:"v"`
	ID        string        `json:"id"` // that of the call which started it
	Principal string        `json:"principal"`
	Case      string        `json:"case"`
	Policy    string        `json:"policy"`
	Authority string        `json:"authority"`
	State     tool.JobState `json:"state"`
	Code      event.Code    `json:"code,omitzero"`
	Request   blob          `json:"request"`
	Result    blob          `json:"result,omitzero"`

	Progress engine.Progress `json:"progress,omitzero"`

	Holder string    `json:"holder,omitzero"`
	Lease  time.Time `json:"lease,omitzero"`
	Stored time.Time `json:"stored"`
}

// authority digests all that decides what a caller may see.
func authority(policyDigest string, c *policy.Caller) string {
	text, _ := json.Marshal([]any{policyDigest, slices.Sorted(slices.Values(c.Roles)), c.Purpose, c.Claims}, json.Deterministic(true))
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// A Store is one process's view of all jobs.
type Store struct {
	jobs   *broker.Bucket
	blobs  blobs
	stop   func()
	digest policy.Committer

	mu      sync.Mutex
	running map[string]*Job
	waiters map[*waiter]struct{}
	changed chan struct{} // a job may be waiting for a runner
}

type waiter struct {
	key    string
	cancel func()
}

// Open opens the jobs on a broker, and follows them until Close.
func Open(ctx context.Context, b *broker.Broker) (*Store, error) {
	s := &Store{digest: b.Keys().Digest, running: map[string]*Job{}, waiters: map[*waiter]struct{}{}, changed: make(chan struct{}, 1)}
	var err error
	if s.jobs, err = b.Bucket(ctx, broker.BucketConfig{Name: "SCRIM_JOBS", TTL: lifetime}); err != nil {
		return nil, err
	}
	s.blobs.chunk = b.MaxMessage() / 2
	if s.blobs.bucket, err = b.Bucket(ctx, broker.BucketConfig{Name: "SCRIM_JOB_DATA", TTL: lifetime + time.Minute}); err != nil {
		return nil, err
	}
	if s.stop, err = s.jobs.Watch(ctx, ">", s.observe); err != nil {
		return nil, err
	}
	return s, nil
}

// Close stops following.
func (s *Store) Close() { s.stop() }

func (s *Store) observe(entry broker.Entry) {
	j, err := decode(entry.Value)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && j.State == tool.JobRunning {
		s.running[entry.Key] = j
		s.wake()
		return
	}
	delete(s.running, entry.Key)
	for w := range s.waiters {
		if w.key == entry.Key {
			w.cancel()
		}
	}
}

func (s *Store) wake() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// unfinished lists the running jobs that some test picks.
func (s *Store) unfinished(pick func(*Job) bool) (jobs []*Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, j := range s.running {
		if time.Since(j.Stored) > lifetime { // a watch does not show expiry
			delete(s.running, key)
		} else if pick(j) {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// UntilCancelled returns a context that also ends when a job stops running.
func (s *Store) UntilCancelled(ctx context.Context, id string) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	w := &waiter{s.key(id), cancel}
	s.mu.Lock()
	s.waiters[w] = struct{}{}
	s.mu.Unlock()
	if j, err := s.Get(ctx, id); err == nil && j.State != tool.JobRunning {
		cancel()
	}
	return ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.waiters, w)
		cancel()
	}
}

func decode(value []byte) (*Job, error) {
	if value == nil {
		return nil, ErrNotFound
	}
	j := new(Job)
	if json.Unmarshal(value, j) != nil || j.V != version {
		return nil, fmt.Errorf("a stored job is not of format version %d", version)
	}
	return j, nil
}

// key hides an id, which may be anything that a caller typed, from NATS subjects.
func (s *Store) key(id string) string {
	sum := s.digest("job", []byte(id))
	return hex.EncodeToString(sum[:16])
}

// Get returns a job, or ErrNotFound.
func (s *Store) Get(ctx context.Context, id string) (*Job, error) {
	entry, err := s.jobs.Get(ctx, s.key(id))
	if err != nil && !errors.Is(err, broker.ErrNotFound) {
		return nil, err
	}
	return decode(entry.Value)
}

// Start stores the job that a call asked for. Doing so again changes nothing.
func (s *Store) Start(ctx context.Context, id string, call pipeline.ClientCall, c *cases.Case, policyDigest string) error {
	j := &Job{
		V: version, ID: id, Principal: call.Caller.Principal, Case: call.Caller.Scope(), Policy: policyDigest,
		Authority: authority(policyDigest, &call.Caller), State: tool.JobRunning, Stored: time.Now(),
	}
	var err error
	if j.Request, err = s.blobs.put(ctx, c, storedCall{call.Caller, call.Name, call.Arguments}); err != nil {
		return err
	}
	value, err := json.Marshal(j)
	if err != nil {
		return err
	}
	if _, err = s.jobs.Create(ctx, s.key(j.ID), value); errors.Is(err, broker.ErrConflict) {
		return nil
	}
	return err
}

// Cancel ends a job that is still running.
func (s *Store) Cancel(ctx context.Context, id string) error {
	_, err := s.change(ctx, id, func(j *Job) bool {
		j.State = tool.JobCancelled
		return true
	})
	return err
}

// change edits a running job, and returns it if edit accepted it.
func (s *Store) change(ctx context.Context, id string, edit func(*Job) bool) (changed *Job, err error) {
	_, err = s.jobs.Change(ctx, s.key(id), func(value []byte) ([]byte, error) {
		changed = nil
		j, err := decode(value)
		if err != nil || j.State != tool.JobRunning || !edit(j) {
			return nil, err
		}
		changed, j.Stored = j, time.Now()
		return json.Marshal(j)
	})
	if err != nil {
		return nil, err
	}
	return changed, nil
}

// Ticket implements tool.Jobs.
func (s *Store) Ticket(ctx context.Context, call *engine.Call, id string, withResult bool) (tool.Ticket, error) {
	j, err := s.Get(ctx, id)
	if errors.Is(err, ErrNotFound) || err == nil && (j.Principal != call.Caller.Principal || j.Case != call.Caller.Scope()) {
		return tool.Ticket{}, nil
	} else if err != nil {
		return tool.Ticket{}, err
	}
	// The same policy and credentials give the same decisions as when it ran.
	t := tool.Ticket{ID: j.ID, State: j.State, Code: j.Code, Stale: j.Authority != authority(call.PolicyDigest, &call.Caller)}
	var stored result
	if withResult && !t.Stale && j.State == tool.JobDone {
		err = s.blobs.get(ctx, call.Case, j.Result, &stored)
	}
	t.Result, t.Contents = stored.Reply, stored.Contents
	return t, err
}
