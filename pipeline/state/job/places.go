package job

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/pipeline"
	"scrim/pipeline/tool"
)

const (
	maxRunning = 32 // for each principal
	// reservation is how long a place is kept for a job that has not been stored yet. It outlasts the call
	// that starts the job, even if the processes' clocks differ.
	reservation = 2 * pipeline.CallTimeout
)

// places are the jobs that count against one principal's limit, each with the
// time it was let in. Those that have ended are dropped when room is needed.
type places struct {
	V     int                  `json:"v"`
	Taken map[string]time.Time `json:"taken"`
}

// Reserve takes one of a principal's places under a policy for the job that a
// call is about to start, and reports whether one was free. Doing so again takes
// no other. All processes change one record, so calls at the same moment count.
func (s *Store) Reserve(ctx context.Context, id, principal, policyDigest string) (reserved bool, err error) {
	_, err = s.blobs.bucket.Change(ctx, "places."+s.key(policyDigest+" "+principal), func(value []byte) ([]byte, error) {
		p := places{V: version, Taken: map[string]time.Time{}}
		if value != nil && (json.Unmarshal(value, &p) != nil || p.V != version) {
			return nil, fmt.Errorf("a stored list of jobs is not of format version %d", version)
		}
		if _, reserved = p.Taken[id]; reserved {
			return nil, nil
		}
		if len(p.Taken) >= maxRunning {
			if err := s.vacate(ctx, p); err != nil || len(p.Taken) >= maxRunning {
				return nil, err
			}
		}
		p.Taken[id], reserved = time.Now(), true
		return json.Marshal(p)
	})
	return reserved && err == nil, err
}

// vacate frees the places of jobs that have ended, or were never started.
func (s *Store) vacate(ctx context.Context, p places) error {
	for id, since := range p.Taken {
		j, err := s.Get(ctx, id)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		if j == nil && time.Since(since) > reservation || j != nil && j.State != tool.JobRunning {
			delete(p.Taken, id)
		}
	}
	return nil
}
