package job

import (
	"context"
	"time"

	"scrim/broker"
	"scrim/pipeline/engine"
	"scrim/pipeline/tool"
)

// progressPeriod is how often a job's progress is stored, and looked at by whoever waits for it.
const progressPeriod = 500 * time.Millisecond

// Reporter returns what notes a job's progress in its record, where any process can see it. It is not safe for concurrent use.
func (s *Store) Reporter(ctx context.Context, id string) func(engine.Progress) {
	last, step := time.Now(), engine.Reading
	return func(p engine.Progress) {
		if p.Step == step && time.Since(last) < progressPeriod {
			return
		}
		_, _ = s.change(ctx, id, func(j *Job) bool { // the job goes on without it
			j.Progress = p
			return true
		})
		last, step = time.Now(), p.Step
	}
}

// Await returns once a job has ended, and shows its progress meanwhile. It runs the job itself unless another runner does.
func (r Runner) Await(ctx context.Context, id string, show func(engine.Progress)) error {
	defer broker.Repeat(ctx, progressPeriod, func(ctx context.Context) {
		if j, err := r.Store.Get(ctx, id); err == nil && j.Progress.Step != "" {
			show(j.Progress)
		}
	})()
	running, release := r.Store.UntilCancelled(ctx, id)
	defer release()
	for !r.Finish(ctx, id) && ctx.Err() == nil {
		if j, err := r.Store.Get(ctx, id); err != nil || j.State != tool.JobRunning {
			return err
		}
		broker.Wait(running, renewal)
	}
	return ctx.Err()
}
