package fetch

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"scrim/pipeline"
	"scrim/pipeline/engine"
)

// The end-to-end tests show that a HYBRID search whose reads are cancelled becomes a job.
func TestOnlyAHybridSearchIsCancelledAtTwoSeconds(t *testing.T) {
	for mode, want := range map[engine.Mode]error{engine.Hybrid: context.Canceled, engine.Sync: nil} {
		synctest.Test(t, func(t *testing.T) {
			reads, stop := new(Stage).readContext(t.Context(), &pipeline.Call{Message: pipeline.Message{Mode: mode}})
			defer stop()
			after := func(d time.Duration) error {
				time.Sleep(d) // on synctest's clock
				synctest.Wait()
				return reads.Err()
			}
			if err := after(2*time.Second - 1); err != nil {
				t.Errorf("%s, just before two seconds: %v", mode, err)
			}
			if err := after(1); !errors.Is(err, want) {
				t.Errorf("%s, at two seconds: %v, want %v", mode, err, want)
			}
		})
	}
}
