package pipeline

import (
	"context"
	"strings"
	"time"

	"scrim/pipeline/engine"
	"scrim/pipeline/model/wire"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/state/oversight"
	"scrim/pipeline/tool"
	"scrim/pipeline/tools"
	"scrim/pipeline/tools/jobs"
)

// wireVersion is the version of Call's and Reply's layouts, and part of the lane.
const wireVersion = "2"

// A Call is what passes from stage to stage, sealed.
type Call struct {
	engine.Call
	Message
	// Operation is made by authorize, and its exported fields are carried too.
	Operation tool.Operation

	// Authorize sets Tool and Case once it has found them, and the runner sets them again for each later stage.
	Tool *tools.Entry
	Case *cases.Case
	// Deadline is when the client stops waiting. Only fetch's context ends by itself then.
	Deadline time.Time
	// Again says that this stage has been given the call before.
	Again bool

	// Commit is an effect that the runner carries out once the stage's event is
	// stored. It must not refer to the Call, and may run more than once for one.
	Commit func(context.Context) error
	// Buffer is memory that scrub writes Reply.Body into. It is kept for the next call.
	Buffer []byte
}

// Message is the part of a Call that passes from stage to stage, and that only the stages use.
type Message struct {
	// What the client sent. Authorize replaces Name with the catalogue's.
	Method    tool.Method
	Name      string
	Arguments []byte
	Job       string

	Mode     engine.Mode // set by authorize
	Deferred bool        // set by fetch, if the call goes on as a job
	Reply    Reply       // scrub sets the Body, and validate the rest
}

// carry returns the layout of a call. When it reads one, it makes a new operation that uses these stores.
func (call *Call) carry(stores tool.Stores) func(*wire.Codec) {
	return func(c *wire.Codec) {
		wire.Fields(c, &call.Carried, &call.Message)
		if caller := &call.Caller; c.Reading() { // caches are keyed by these, and must not keep the whole envelope
			caller.Principal, caller.Case = strings.Clone(caller.Principal), strings.Clone(caller.Case)
		}
		if call.Mode == "" { // authorize has yet to see it
			return
		}
		if c.Reading() {
			call.Tool = tools.Named(call.Name)
			call.Operation = call.Tool.New(stores)
			if call.Deferred {
				call.Defer()
			}
		}
		wire.Fields(c, call.Operation)
	}
}

// Defer makes the call's reply the ticket of a job that will carry it out.
func (call *Call) Defer() { call.Deferred, call.Operation = true, jobs.Started(call.ID) }

// ClientCall returns the call as its client made it.
func (call *Call) ClientCall() ClientCall {
	return ClientCall{Caller: call.Caller, Method: call.Method, Name: call.Name, Arguments: call.Arguments, Job: call.Job}
}

// Metered returns what the limits need to know of the call.
func (call *Call) Metered() oversight.Call {
	return oversight.Call{ID: call.ID, Principal: call.Caller.Principal, Case: call.Case, Limits: call.Policy.Spec.Limits, Again: call.Again}
}

// Enter sets the call's case, what the caller may see with its tool, and its entity and view.
func (call *Call) Enter(c *cases.Case, purpose string) {
	call.Case, call.Setting.Case = c, c
	call.Access = call.Tool.Terms.Access(call.Policy, call.Caller.Roles, purpose)
	call.Aim()
}
