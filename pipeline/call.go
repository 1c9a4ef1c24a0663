package pipeline

import (
	"context"

	"scrim/audit/event"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/wire"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/tool"
)

// wireVersion is the version of Call's and Reply's layouts, and part of the lane.
const wireVersion = "2"

// A Call is what passes from stage to stage, sealed. Each stage adds its part.
type Call struct {
	ID string
	// Again says that this stage has been given the call before.
	Again bool
	// Request is what the client sent. Authorize settles the caller's purpose,
	// and replaces Name with the catalogue's.
	Request
	Parsed tool.Request // by authorize

	Set   golden.Set // by fetch, and never changed after it
	Tasks []Task     // by fetch; one for each of Set.Roots
	// Ticket is set by fetch when the reply is about a job.
	Ticket Ticket

	Findings []Finding // by correlate
	Reply    Reply     // Body by scrub, the rest by validate
	// Lengthened lists the people whose short code is someone else's in the case; by scrub.
	Lengthened []pseudonym.Person

	// The runner works these out for each stage after authorize.
	Tool   *tool.Tool
	Access *policy.Access
	Entity *policy.Entity // nil for a tool that names none
	View   *policy.View
	Case   *cases.Case

	// Commit is an effect that the runner carries out once the stage's event is
	// stored. It must not refer to the Call, and may run more than once for one.
	Commit func(context.Context) error

	// Buffer is room for Reply.Body, which one call leaves to the next.
	Buffer []byte

	encodedSet string
	minter     *pseudonym.Minter // of an earlier call, until Minter is asked
}

// A Finding says how sources agree on something, and never what they hold.
type Finding struct {
	Subject          int // in Set.Subjects
	Field, Namespace string
	Kind             event.Kind
	Groups           [][]int // of places in policy.Policy.Sources
	Distinct         int
	Detail           string
	// Attributes are those that it is about, by index.
	Attributes []int
	// IfConflict marks a difference in one attribute, which is reported only if
	// the released values differ too.
	IfConflict bool
}

// A Ticket is the state of a background job.
type Ticket struct {
	ID    string
	State tool.JobState
	Code  event.Code
	// Result is a reply that has been validated, and Subjects its pseudonyms.
	Result   string
	Subjects []string
}

// A Task is a stewardship task, without its values.
type Task struct {
	ID, DraftID, Type, State, Assignee, Created string

	History     []TaskStep
	Transitions []string
}

// A TaskStep is one entry of a task's history.
type TaskStep struct{ Time, Action, By string }

func (call *Call) carry(c *wire.Codec) {
	call.Caller.Carry(c)
	wire.String(c, &call.Method)
	wire.String(c, &call.Name)
	wire.Bytes(c, &call.Arguments)
	wire.String(c, &call.Job)
	call.Parsed.Carry(c)
	wire.Section(c, &call.encodedSet, call.Set.Carry)
	wire.List(c, &call.Tasks, carryTask)
	call.Ticket.carry(c)
	wire.List(c, &call.Findings, carryFinding)
	wire.List(c, &call.Lengthened, carryPerson)
	wire.Bytes(c, &call.Reply.Body)
}

func carryPerson(c *wire.Codec, p *pseudonym.Person) {
	wire.String(c, &p.Entity)
	wire.String(c, &p.ID)
	wire.String(c, &p.About)
}

func (t *Ticket) carry(c *wire.Codec) {
	wire.String(c, &t.ID)
	wire.String(c, &t.State)
	wire.String(c, &t.Code)
	wire.String(c, &t.Result)
	wire.List(c, &t.Subjects, wire.String)
}

func carryFinding(c *wire.Codec, f *Finding) {
	wire.Int(c, &f.Subject)
	wire.String(c, &f.Field)
	wire.String(c, &f.Namespace)
	wire.String(c, &f.Kind)
	wire.List(c, &f.Groups, func(c *wire.Codec, group *[]int) { wire.List(c, group, wire.Int) })
	wire.Int(c, &f.Distinct)
	wire.String(c, &f.Detail)
	wire.List(c, &f.Attributes, wire.Int)
	wire.Bool(c, &f.IfConflict)
}

func carryTask(c *wire.Codec, t *Task) {
	for _, text := range [...]*string{&t.ID, &t.DraftID, &t.Type, &t.State, &t.Assignee, &t.Created} {
		wire.String(c, text)
	}
	wire.List(c, &t.History, func(c *wire.Codec, step *TaskStep) {
		wire.String(c, &step.Time)
		wire.String(c, &step.Action)
		wire.String(c, &step.By)
	})
	wire.List(c, &t.Transitions, wire.String)
}
