package pipeline

import (
	"time"

	"scrim/audit/event"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/wire"
	"scrim/pipeline/tool"
)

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
