package pipeline

import (
	"cmp"
	"context"
	"errors"
	"time"

	"scrim/audit/event"
	"scrim/broker"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/wire"
	"scrim/pipeline/tool"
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

// A ClientCall is one call as a client made it. Name and Arguments are whatever
// the client typed: authorize judges them, so that every refusal is recorded.
type ClientCall struct {
	Caller    policy.Caller
	Method    tool.Method
	Name      string // of the tool or prompt, or the resource's URI
	Arguments []byte // raw JSON; may be empty
	// Job is set only by the job runner, to the job that this call carries out.
	Job string
	// Timeout, if set, takes the place of CallTimeout. It is for a person who waits for a whole entity to be read.
	Timeout time.Duration
}

// A Reply is the one answer to a ClientCall.
type Reply struct {
	Receipt event.Receipt
	// Code is set on a refusal, and Hint then says how to mend the call.
	Code event.Code
	Hint string
	// Body is a compact JSON object, which must reach the client byte for byte
	// for its receipt to hold.
	Body []byte
	// Contents says what Body is made of, for the call of a job.
	Contents *event.Release
}

func (r *Reply) carry(c *wire.Codec) { wire.Fields(c, r) }
