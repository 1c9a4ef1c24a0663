// Package pipeline moves calls through the five stages.
//
// Shared.Call publishes each call to authorize's subject and waits for the answer.
// Serve does, for any stage, all that the stages share: open the call, run the
// stage, store its event, and only then pass the call on or answer it. The
// stages themselves are the packages below this one.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"scrim/audit/event"
	"scrim/broker"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/wire"
	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/tool"
)

// A Journal stores events. An event is on disk when Append returns nil.
type Journal interface {
	Append(context.Context, *event.Event) error
}

// A StageJournal also lets a stage's goroutine go on to other calls while its event is being stored.
type StageJournal interface {
	Journal
	// Submit starts what Append does, and returns the wait for its end.
	Submit(*event.Event) (wait func(context.Context) error)
}

// Shared is what all stages of one lane work with.
type Shared struct {
	Policy    *policy.Policy
	Digest    string // of the policy, as the audit log has it
	Scanner   *detect.Scanner
	NamesPage string // see engine.Setting
	Cases     *cases.Store
	Stores    tool.Stores
	Lane      *broker.Lane
	Journal   StageJournal
	Log       zerolog.Logger

	Observers []Observer
}

// OpenLane returns the lane of the policy with this digest.
func OpenLane(b *broker.Broker, digest string) *broker.Lane {
	return b.Lane([]byte(wireVersion + digest))
}

// A Stage is one step of a call.
type Stage interface {
	Name() event.Stage
	// Run does the stage's work on call and puts its facts in e, also when it
	// returns a *Refusal. Any other error is logged, so it must hold no data.
	// Run must not keep call, whose memory is reused.
	Run(ctx context.Context, call *Call, e *event.Event) error
}

// Serve runs a stage on the lane until its worker is stopped.
func (s *Shared) Serve(stage Stage) (*broker.Worker, error) {
	r := &runner{Shared: s, stage: stage, position: slices.Index(event.Stages[:], stage.Name())}
	r.calls.New, r.buffers.New = func() any { return new(Call) }, func() any { return new([]byte) }
	r.sampled = s.Log.Sample(&zerolog.BurstSampler{Burst: 10, Period: time.Second})
	return s.Lane.Serve(string(stage.Name()), r.handle)
}

type runner struct {
	*Shared
	stage    Stage
	position int
	sampled  zerolog.Logger // writes few lines a second, for failures that an outage gives every call
	// The memory that calls are decoded into, and encoded into again. Each stage needs another amount.
	calls, buffers sync.Pool
}

func (r *runner) handle(ctx context.Context, d *broker.Delivery) {
	step := Step{Began: time.Now()}
	e := &event.Event{Call: d.Call, Stage: r.stage.Name(), Outcome: event.OK}
	if d.Attempt > 1 || e.Stage == event.Fetch {
		e.Attempt = d.Attempt
	}
	if e.Stage == event.Authorize {
		e.Deadline = d.Deadline.UTC()
	}
	release := func() {}
	if e.Stage == event.Fetch { // the only stage that waits for sources
		ctx, release = d.WhileWanted(ctx)
	}
	onward := r.buffers.Get().(*[]byte)
	commit, err := r.run(ctx, d, onward, e)
	d.Body = nil
	refusal := r.refusal(ctx, d.Call, err)
	if refusal != nil {
		e.Outcome, e.Code = event.Refused, refusal.Code
	}
	step.Event, step.Code, step.Decided = e, e.Code, time.Now()
	stored := r.Journal.Submit(e)

	rest := func() {
		defer release()
		defer r.buffers.Put(onward)
		// The commit point. Before it, a crash leaves a call that is delivered again;
		// after it, one that may be recorded twice. Nothing moves on unrecorded.
		if !r.recorded(step, stored(context.Background())) {
			r.refuse(d, &Refusal{Code: event.AuditUnavailable})
		} else if refusal != nil {
			r.refuse(d, refusal)
		} else if failure := r.refusal(ctx, d.Call, r.passOn(ctx, d, commit, *onward)); failure != nil {
			r.refuse(d, r.close(ctx, &event.Event{Call: d.Call, Outcome: event.Abandoned}, failure))
		}
	}
	if commit != nil { // which waits for a write of its own
		rest()
	} else {
		d.Then(len(*onward), rest)
	}
}

// recorded tells the process log and the observers how the storing of a step's event ended, and reports whether it ended well.
func (r *runner) recorded(step Step, err error) bool {
	if e := step.Event; err != nil {
		r.sampled.Error().Err(err).Str("call", e.Call).Str("stage", string(e.Stage)).Msg("call refused: its event was not stored")
		step.Code = event.AuditUnavailable
	} else {
		r.Log.Debug().Str("call", e.Call).Str("stage", string(e.Stage)).Str("outcome", string(e.Outcome)).Str("code", string(e.Code)).Msg("stage recorded")
	}
	r.observe(step)
	return err == nil
}

func (r *runner) refuse(d *broker.Delivery, why *Refusal) {
	reply := why.reply()
	if err := d.Answer(wire.Encode(nil, reply.carry)); err != nil {
		r.sampled.Warn().Err(err).Str("call", d.Call).Msg("a refusal was not delivered")
	}
}

// run encodes into onward what the next stage or the client gets. The decoded call is far larger,
// so it is not held while its event is stored.
func (r *runner) run(ctx context.Context, d *broker.Delivery, onward *[]byte, e *event.Event) (commit func(context.Context) error, err error) {
	defer func() {
		// The value of a panic may quote data, so only its type and the stack are logged.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic (%T) at %s", cause, debug.Stack())
		}
	}()
	call := r.calls.Get().(*Call)
	defer func() {
		call.Reset()
		*call = Call{Call: call.Call, Buffer: call.Buffer[:0]}
		r.calls.Put(call)
	}()
	call.ID, call.Deadline, call.Again = d.Call, d.Deadline, d.Attempt > 1
	call.Policy, call.PolicyDigest, call.Scanner, call.NamesPage = r.Policy, r.Digest, r.Scanner, r.NamesPage
	layout := call.carry(r.Stores)
	if err := wire.Decode(d.Body, layout); err != nil {
		return nil, err
	}
	if e.Stage != event.Authorize {
		c, err := r.Cases.Open(ctx, call.Caller.Scope())
		if err != nil {
			return nil, err
		}
		call.Enter(c, call.Caller.Purpose)
	}
	if err := r.stage.Run(ctx, call, e); err != nil {
		return nil, err
	}
	if e.Stage == event.Validate {
		layout = call.Reply.carry
	}
	*onward = wire.Encode((*onward)[:0], layout)
	return call.Commit, nil
}

func (r *runner) passOn(ctx context.Context, d *broker.Delivery, commit func(context.Context) error, onward []byte) error {
	if commit != nil {
		ctx, cancel := context.WithDeadline(ctx, d.Deadline)
		defer cancel()
		if err := commit(ctx); err != nil {
			return err
		}
	}
	if r.stage.Name() == event.Fetch {
		if err := d.WaitIfLarge(ctx, len(onward)); err != nil {
			return err
		}
	}
	if r.position == len(event.Stages)-1 {
		return d.Answer(onward)
	}
	return d.Forward(string(event.Stages[r.position+1]), onward)
}

// refusal turns whatever stopped a call into a code.
func (s *Shared) refusal(ctx context.Context, call string, err error) *Refusal {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return &Refusal{Code: event.Cancelled}
	case ctx.Err() != nil, errors.Is(err, broker.ErrTimeout), errors.Is(err, context.DeadlineExceeded):
		return &Refusal{Code: event.TimedOut}
	case errors.Is(err, cases.ErrErased):
		return &Refusal{Code: event.CaseClosed}
	case errors.Is(err, broker.ErrTooLarge):
		return &Refusal{Code: event.ResultTooLarge}
	case errors.Is(err, broker.ErrFull), errors.Is(err, broker.ErrDown):
		return &Refusal{Code: event.Overloaded}
	}
	s.Log.Error().Err(err).Str("call", call).Msg("call failed")
	return &Refusal{Code: event.Internal}
}

// close records the end of a call that stopped outside its stages, and returns the refusal that its client gets.
func (s *Shared) close(ctx context.Context, e *event.Event, why *Refusal) *Refusal {
	e.Stage, e.Code = event.Gateway, why.Code
	if s.Journal.Append(context.WithoutCancel(ctx), e) != nil {
		return &Refusal{Code: event.AuditUnavailable}
	}
	return why
}
