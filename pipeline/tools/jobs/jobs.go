// Package jobs has the tools that collect and cancel background jobs.
package jobs

import (
	"context"

	"scrim/pipeline/decide"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/compare"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/tool"
)

var (
	// A job's owner needs the capability of whatever the job runs.
	terms       = decide.Terms{Needs: []policy.Capability{policy.FindRecords, policy.FindDuplicates, policy.ReadTasks}, ReadsNoRecord: true}
	jobArgument = []tool.Property{tool.Text("From the ticket of an ASYNC or HYBRID search.").As("jobId")}
)

// Tools lists the family.
var Tools = []*tool.Tool{{
	Name: "getJob", Title: "Collect a background search",
	Description: "The state of one of your jobs and, once it is DONE, its result. A job is kept for an hour.",
	Terms:       terms, Arguments: jobArgument,
	Result: []tool.Property{
		tool.Text("").As("jobId"), tool.JobStates.As("state"),
		tool.AnyObject("What the search would have returned.").As("result?"), tool.Text("Why it FAILED.").As("code?"),
	},
	New: func(s tool.Stores) tool.Operation { return &collect{jobs: s.Jobs} },
}, {
	Name: "cancelJob", Title: "Cancel a background search",
	Description: "Stops one of your jobs, and its query in the source. A job that has ended is left as it is.",
	Terms:       terms, Arguments: jobArgument, Effect: true, Idempotent: true,
	Result: []tool.Property{tool.Text("").As("jobId"), tool.JobStates.As("state")},
	New:    func(s tool.Stores) tool.Operation { return &cancel{collect{jobs: s.Jobs}} },
}}

// Started returns what takes the place of a call's own operation once it has been left to a job.
func Started(id string) tool.Operation {
	return &collect{Ticket: tool.Ticket{ID: id, State: tool.JobRunning}}
}

// collect is getJob.
type collect struct {
	Asked  record.Value
	Ticket tool.Ticket

	jobs tool.Jobs
}

func (op *collect) Parse(r *arguments.Reader) { op.Asked = r.StoredID("jobId") }

func (op *collect) Fetch(s *read.Session) (err error) {
	op.Ticket, err = op.jobs.Ticket(s.Ctx, s.Call, op.Asked.Reveal(), true)
	s.Facts.Missing, s.Facts.Stale = op.Ticket.ID == "", op.Ticket.Stale
	return err
}

func (*collect) Compare(*compare.Comparer) {} // the result has the findings of the job's own call

func (op *collect) Write(w *render.Writer) {
	w.Text("jobId", op.Ticket.ID)
	w.Text("state", string(op.Ticket.State))
	w.Text("code", string(op.Ticket.Code))
	w.Validated("result", op.Ticket.Result)
}

func (op *collect) Check(w *check.Walker, reply record.Value) {
	w.Job = op.Ticket.ID
	w.Allow(op.Ticket.ID, string(op.Ticket.Code))
	w.Member(reply, "result", func(v record.Value) { w.Validated(v, op.Ticket.Result, op.Ticket.Contents) })
}

// cancel is cancelJob.
type cancel struct{ collect }

func (op *cancel) Fetch(s *read.Session) error {
	t, err := op.jobs.Ticket(s.Ctx, s.Call, op.Asked.Reveal(), false)
	if t.State == tool.JobRunning {
		t.State = tool.JobCancelled
	}
	op.Ticket, s.Facts.Missing = tool.Ticket{ID: t.ID, State: t.State}, t.ID == ""
	return err
}

func (op *cancel) Commit(*engine.Call) func(context.Context) error {
	return func(ctx context.Context) error { return op.jobs.Cancel(ctx, op.Ticket.ID) }
}
