// Package fetch is the second stage: it reads the sources, and keeps of what
// they return only the subjects that were asked for and that the caller may see.
package fetch

import (
	"context"
	"errors"
	"slices"
	"time"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/engine/allowance"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/state/job"
	"scrim/pipeline/state/oversight"
	"scrim/pipeline/state/taskstore"
	"scrim/pipeline/tool"
)

// Limits on one call.
const (
	maxRecords   = 10_000   // in a reply, and rows of one subject
	maxBatchRows = 500_000  // of one record, for a batch of subjects
	maxBytes     = 24 << 20 // of values in a reply
	hybridWait   = 2 * time.Second
)

// A Budget counts the records released in each case.
type Budget interface {
	// Charge spends all of records, or none.
	Charge(ctx context.Context, call oversight.Call, records int) (bool, error)
	ReserveGuesses(ctx context.Context, call oversight.Call, n int) (*oversight.Guesses, error)
}

// Stage is the fetch stage.
type Stage struct {
	*pipeline.Shared
	// Tables has every record of the policy, and each join's cross-reference table.
	Tables map[*policy.Record]query.Table
	Budget Budget
	Tasks  *taskstore.Store
	Jobs   *job.Store
	// Memory is shared by all calls of the process.
	Memory *allowance.Allowance
}

// Name implements pipeline.Stage.
func (*Stage) Name() event.Stage { return event.Fetch }

// Run implements pipeline.Stage.
func (s *Stage) Run(ctx context.Context, call *pipeline.Call, e *event.Event) error {
	r := s.newReader(call)
	r.memory, r.public = s.Memory.Lease(call.Caller.Principal), golden.Public{Access: call.Access, Scanner: s.Scanner, Minter: call.Minter()}
	defer r.memory.End()
	if err := r.observe(ctx); err != nil {
		return err
	}
	r.settleGuesses(ctx)
	facts := r.finish()
	code, partial := Decide(facts)
	if (code == "" || code == event.NotFound) && call.Tool.Charged() && !facts.Deferred && (facts.Subjects > 0 || facts.Guesses == 0) {
		if err := r.charge(ctx); err != nil {
			return err
		}
		code, partial = Decide(facts)
	}
	e.Rules, e.Read = Rules, facts
	facts.Partial, call.Set.Partial = partial, partial
	switch {
	case facts.Stale:
		return &pipeline.Refusal{Code: code, Hint: "The policy or your credentials have changed since this job began. Run the search again."}
	case facts.Incomparable:
		return &pipeline.Refusal{Code: code, Hint: "A range or sort does not fit its field. Compare a number with a number, and a date with an ISO date such as 2024-12-31; " +
			"a field whose values are of mixed or ambiguous kinds has no order until an operator declares its type or layout."}
	case facts.TooManyJobs:
		return &pipeline.Refusal{Code: code, Hint: "You have too many jobs running. Wait for one, or cancel one."}
	}
	if code == "" && !s.Lane.Shared() { // so validate runs in this process
		expectSubjects(call)
	}
	return pipeline.Refuse(code)
}

// expectSubjects lets a small call's index entries share another call's write.
func expectSubjects(call *pipeline.Call) {
	var few [8]pseudonym.Entry
	n := len(call.Set.Subjects)
	if n == 0 || n > len(few) {
		return
	}
	for i := range n {
		person := call.Owner(i).Person()
		few[i] = pipeline.SubjectEntry(person, call.Minter().Identity(person))
	}
	call.Case.Expect(few[:n])
}

// observe runs the tool's operation now, or leaves it to a job.
func (r *reader) observe(ctx context.Context) error {
	mode := r.call.Parsed.Mode
	if mode == tool.Async {
		return r.deferToJob(ctx)
	}
	if err := r.Tasks.Current(); err != nil {
		return err // a golden record without its overrides would be wrong
	}
	var stop func()
	r.ctx, stop = r.readContext(ctx)
	defer stop()

	err := operations[r.call.Tool.Operation](r)
	switch {
	case r.ctx.Err() == nil:
		return err
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		r.facts.Expired = true
	case mode == tool.Hybrid && ctx.Err() == nil:
		return r.deferToJob(ctx)
	default:
		r.facts.Cancelled = true
	}
	return nil
}

// readContext returns the context of the call's reads, which a job's cancellation or HYBRID's wait ends early.
func (r *reader) readContext(ctx context.Context) (_ context.Context, stop func()) {
	switch {
	case r.call.Job != "":
		return r.Jobs.UntilCancelled(query.Patient(ctx), r.call.Job)
	case r.call.Parsed.Mode == tool.Hybrid:
		// Cancelled, not timed out: a slow search is no fault of the source's.
		ctx, cancel := context.WithCancel(query.Patient(ctx))
		timer := time.AfterFunc(hybridWait, cancel)
		return ctx, func() {
			timer.Stop()
			cancel()
		}
	}
	return ctx, func() {}
}

var operations = map[tool.Operation]func(*reader) error{
	tool.Describe: (*reader).describe,
	tool.Get:      (*reader).get,
	tool.Find:     (*reader).find,
	tool.Tasks:    (*reader).tasks,
	tool.Jobs:     (*reader).job,
}

// charge spends a record for each one released. A miss costs one too, and so
// does a page that the budget cannot cover, since both tell the caller something.
func (r *reader) charge(ctx context.Context) error {
	call, cost := r.Metered(r.call), max(1, r.facts.Subjects)
	ok, err := r.Budget.Charge(ctx, call, cost)
	if r.facts.OverBudget = !ok; !ok && err == nil && cost > 1 {
		_, err = r.Budget.Charge(ctx, call, 1)
	}
	return err
}

// Rules is the version of Decide. Raise it with any change to what it decides.
const Rules = 1

// Decide derives from what fetch saw the refusal, or "", and whether the reply
// must say that it is partial.
func Decide(facts *event.Read) (code event.Code, partial bool) {
	down := slices.ContainsFunc(facts.Sources, func(s event.SourceRead) bool { return s.Status.Down() })
	unclassified := slices.ContainsFunc(facts.Sources, func(s event.SourceRead) bool { return s.Unclassified > 0 })
	switch {
	case facts.TooManyJobs:
		return event.RateLimited, false
	case facts.OverGuessLimit:
		return event.TooManyGuesses, false
	case facts.Deferred:
		return "", false
	case facts.Cancelled:
		return event.Cancelled, false
	case facts.Expired:
		return event.TimedOut, false
	case facts.Stale:
		return event.ToolNotPermitted, false
	case facts.Ambiguous:
		return event.AmbiguousPseudonym, false
	case facts.Incomparable:
		return event.InvalidArguments, false
	case facts.Unsupported:
		return event.SearchUnsupported, false
	case facts.TooLarge:
		return event.ResultTooLarge, false
	case unclassified:
		return event.UnclassifiedField, false
	case facts.Undecided, facts.Missing && down:
		return event.SourcesUnavailable, false
	case facts.OverBudget:
		return event.BudgetExhausted, false
	case facts.Missing:
		return event.NotFound, false
	}
	return "", down
}
