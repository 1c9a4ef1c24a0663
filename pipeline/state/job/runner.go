package job

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"scrim/audit/event"
	"scrim/broker"
	"scrim/pipeline"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/tool"
)

const (
	lease     = 9 * time.Second
	renewal   = lease / 3
	maxAtOnce = 16 // in one process
)

// A Runner carries out the jobs that were started under its own policy.
type Runner struct {
	*pipeline.Shared
	Store *Store
}

// Run takes jobs as they come, and those whose runner has died, until ctx ends.
// It then hands back the ones that it holds.
func (r Runner) Run(ctx context.Context) {
	var workers errgroup.Group
	workers.SetLimit(maxAtOnce)
	ticker := time.NewTicker(renewal)
	defer ticker.Stop()
	for {
		waiting := r.Store.unfinished(r.free)
		slices.SortFunc(waiting, func(a, b *Job) int { return a.Stored.Compare(b.Stored) })
		for _, j := range waiting {
			workers.TryGo(func() error {
				if r.Finish(ctx, j.ID) {
					r.Store.wake()
				}
				return nil
			})
		}
		select {
		case <-r.Store.changed:
		case <-ticker.C:
		case <-ctx.Done():
			_ = workers.Wait() // none returns an error
			return
		}
	}
}

func (r Runner) free(j *Job) bool { return j.Policy == r.Digest && time.Now().After(j.Lease) }

// Finish runs a job to its end, and reports whether it did: there may be no such
// job, or another runner may hold it.
func (r Runner) Finish(ctx context.Context, id string) (ended bool) {
	holder := event.NewID()
	j, err := r.Store.change(ctx, id, func(j *Job) bool {
		free := r.free(j) || j.Holder == holder
		j.Holder, j.Lease = holder, time.Now().Add(lease)
		return free
	})
	if j != nil {
		// While it is held, nobody else changes it, except to cancel it.
		update := func(edit func(*Job)) error {
			_, err := r.Store.change(context.WithoutCancel(ctx), id, func(j *Job) bool {
				held := j.Holder == holder
				edit(j)
				return held
			})
			return err
		}
		ended, err = r.hold(ctx, j, update)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, ErrNotFound) {
		r.Log.Warn().Err(err).Str("job", id).Msg("a job was interrupted, and will be run again")
	}
	return ended
}

// hold renews the lease for as long as the job's call takes.
func (r Runner) hold(ctx context.Context, j *Job, update func(func(*Job)) error) (ended bool, err error) {
	stop := broker.Repeat(context.Background(), renewal, func(context.Context) {
		_ = update(func(j *Job) { j.Lease = time.Now().Add(lease) }) // if it lapses, the job runs twice
	})
	code, stored, err := r.call(ctx, j)
	stop()
	switch {
	case ctx.Err() != nil:
		return false, update(func(j *Job) { j.Lease = time.Time{} })
	case errors.Is(err, cases.ErrErased):
		code = event.CaseClosed
	case errors.Is(err, broker.ErrNotFound): // its request has expired
		code = event.TimedOut
	case err != nil, code == event.Cancelled, code == event.Overloaded:
		return false, err // unless its owner cancelled it, it runs again when the lease ends
	}
	return true, update(func(j *Job) {
		if j.State, j.Code, j.Result = tool.JobDone, code, stored; code != "" {
			j.State = tool.JobFailed
		}
	})
}

func (r Runner) call(ctx context.Context, j *Job) (event.Code, blob, error) {
	c, err := r.Cases.Open(ctx, j.Case)
	if err != nil {
		return "", blob{}, err
	}
	var asked storedCall
	if err := r.Store.blobs.get(ctx, c, j.Request, &asked); err != nil {
		return "", blob{}, err
	}
	reply := r.Call(ctx, pipeline.ClientCall{Caller: asked.Caller, Method: tool.CallTool, Name: asked.Tool, Arguments: asked.Arguments, Job: j.ID})
	if reply.Code != "" {
		return reply.Code, blob{}, nil
	}
	stored, err := r.Store.blobs.put(ctx, c, result{string(reply.Body), *reply.Contents})
	return "", stored, err
}
