package pipeline

import (
	"context"
	"errors"
	"time"

	"scrim/audit/event"
	"scrim/broker"
	"scrim/pipeline/tool"
	"scrim/pipeline/wire"
)

// How long a call may take, from end to end.
const (
	CallTimeout = 30 * time.Second
	JobTimeout  = 10 * time.Minute
)

// Call sends a request through the five stages and returns its one answer.
// Whatever becomes of it is recorded, or else the answer is AUDIT_UNAVAILABLE.
func (s *Shared) Call(ctx context.Context, request Request) Reply {
	call := &Call{ID: event.NewID(), Request: request}
	deadline := time.Now().Add(CallTimeout)
	if request.Job != "" {
		deadline = time.Now().Add(JobTimeout)
	}
	var reply Reply
	err := send(call.carry, func(body []byte) error {
		answer, err := s.Lane.Ask(ctx, string(event.Authorize), call.ID, deadline, body)
		if err != nil {
			return err
		}
		return wire.Decode(string(answer), reply.carry)
	})
	if err != nil {
		e := &event.Event{Call: call.ID, Outcome: event.Abandoned, Principal: request.Caller.Principal}
		if errors.Is(err, broker.ErrFull) {
			e.Outcome = event.Refused // it was never sent
		}
		if t := tool.Called(request.Method, request.Name); t != nil {
			e.Tool = string(t.Name)
		}
		reply = s.close(ctx, e, s.refusal(ctx, call, err)).reply()
	}
	reply.Receipt.Call = call.ID
	return reply
}
