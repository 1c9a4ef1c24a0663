package pipeline

import (
	"cmp"
	"context"
	"errors"
	"time"

	"scrim/audit/event"
	"scrim/broker"
	"scrim/pipeline/model/wire"
	"scrim/pipeline/tools"
)

// How long a call may take, from end to end.
const (
	CallTimeout = 30 * time.Second
	JobTimeout  = broker.MaxDeadline
)

// Call sends a request through the five stages and returns its one answer.
// Whatever becomes of it is recorded, or else the answer is AUDIT_UNAVAILABLE.
func (s *Shared) Call(ctx context.Context, request ClientCall) Reply {
	call := &Call{Message: Message{Method: request.Method, Name: request.Name, Arguments: request.Arguments, Job: request.Job}}
	call.ID, call.Caller = event.NewID(), request.Caller
	began := time.Now()
	deadline := began.Add(cmp.Or(request.Timeout, CallTimeout))
	if request.Job != "" {
		deadline = began.Add(JobTimeout)
	}
	var reply Reply
	answer, err := s.Lane.Ask(ctx, string(event.Authorize), call.ID, deadline, wire.Encode(nil, call.carry(s.Stores)))
	if err == nil {
		err = wire.Decode(answer, reply.carry)
	}
	if err != nil {
		e := &event.Event{Call: call.ID, Outcome: event.Abandoned, Principal: request.Caller.Principal, Tool: request.tool()}
		if errors.Is(err, broker.ErrFull) {
			e.Outcome = event.Refused // it was never sent
		}
		reply = s.close(ctx, e, s.refusal(ctx, call.ID, err)).reply()
	}
	reply.Receipt.Call = call.ID
	s.observe(Step{Event: &event.Event{Call: call.ID, Stage: event.Gateway, Tool: request.tool()}, Code: reply.Code, Began: began})
	return reply
}

// tool returns the catalogue's name for what was called, and nothing for a name that it lacks.
func (r *ClientCall) tool() string {
	if t := tools.Called(r.Method, r.Name); t != nil {
		return t.Name
	}
	return ""
}
