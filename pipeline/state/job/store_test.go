package job

import (
	"testing"
	"testing/synctest"
	"time"

	"scrim/broker/brokertest"
)

// The broker removes what has expired, by a clock that a test cannot set.
func TestTheBrokerKeepsAJobForAnHourAndItsDataLonger(t *testing.T) {
	t.Parallel()
	b := brokertest.Open(t)
	s, err := Open(t.Context(), b)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	maxAge := func(name string) time.Duration {
		stream, err := b.JetStream().Stream(t.Context(), name)
		if err != nil {
			t.Fatal(err)
		}
		return stream.CachedInfo().Config.MaxAge
	}
	if job, data := maxAge("KV_SCRIM_JOBS"), maxAge("KV_SCRIM_JOB_DATA"); job != time.Hour || data <= job {
		t.Errorf("a job is kept for %v, and its data for %v", job, data)
	}
}

func TestAJobIsOfferedToRunnersForAnHourAndNoLonger(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := &Store{running: map[string]*Job{
			"at the limit": {ID: "at the limit", Stored: time.Now().Add(-time.Hour)},
			"over":         {ID: "over", Stored: time.Now().Add(-time.Hour - 1)},
		}}
		jobs := s.unfinished(func(*Job) bool { return true })
		if len(jobs) != 1 || jobs[0].ID != "at the limit" || len(s.running) != 1 {
			t.Errorf("%d jobs are offered and %d remembered; want only the one at the limit", len(jobs), len(s.running))
		}
	})
}
