// Package fetch is the second stage: it has the operation read the sources, now or as a
// background job, and charges the case for what it read.
package fetch

import (
	"context"
	"errors"
	"time"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/decide"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/task"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/state/job"
	"scrim/pipeline/state/oversight"
	"scrim/pipeline/state/taskstore"
)

// hybridWait is how long a HYBRID call may read before it becomes a job.
const hybridWait = 2 * time.Second

// A Budget counts the records released in each case, and each principal's guesses.
type Budget interface {
	// Charge spends all of records, or none.
	Charge(ctx context.Context, call oversight.Call, records int) (bool, error)
	ReserveGuesses(ctx context.Context, call oversight.Call, n int) (*oversight.Guesses, error)
}

// Stage is the fetch stage.
type Stage struct {
	sources read.Sources
	shared  *pipeline.Shared
	budget  Budget
	tasks   *taskstore.Store
	jobs    *job.Store
}

// New returns the stage that reads some tables.
func New(shared *pipeline.Shared, sources read.Sources, budget Budget, tasks *taskstore.Store, jobs *job.Store) *Stage {
	sources.Overrides, sources.Runs, sources.Log = overrides{tasks, shared.Journal}, jobs, shared.Log
	return &Stage{sources, shared, budget, tasks, jobs}
}

// overrides records each review in the audit log.
type overrides struct {
	*taskstore.Store
	journal pipeline.Journal
}

func (o overrides) Review(ctx context.Context, override task.Override, now task.Reading) error {
	return o.Store.Review(ctx, o.journal, override, now)
}

// Name implements pipeline.Stage.
func (*Stage) Name() event.Stage { return event.Fetch }

// Run implements pipeline.Stage.
func (s *Stage) Run(ctx context.Context, call *pipeline.Call, e *event.Event) error {
	facts, err := s.observe(ctx, call)
	if err != nil {
		return err
	}
	code, partial := decide.Fetch(facts)
	missPaid := facts.Subjects == 0 && facts.Guesses > 0
	if (code == "" || code == event.NotFound) && !call.Tool.Terms.ReadsNoRecord && !facts.Deferred && !missPaid {
		if err := s.charge(ctx, call, facts); err != nil {
			return err
		}
		code, partial = decide.Fetch(facts)
	}
	e.Rules, e.Read = decide.Rules, facts
	facts.Partial, call.Set.Partial = partial, partial
	if code != "" {
		return &pipeline.Refusal{Code: code, Hint: hint(facts)}
	}
	if !s.shared.Lane.Shared() { // so the later stages run in this process
		expectSubjects(call)
	}
	return nil
}

func hint(facts *event.Read) string {
	switch {
	case facts.Stale:
		return "The policy or your credentials have changed since this job began. Run the search again."
	case facts.Incomparable:
		return "A range, sort or total does not fit its field: only numbers can be summed, and only dates put in periods. " +
			"Compare a number with a number, and a date with an ISO date such as 2024-12-31; " +
			"a field whose values are of mixed or ambiguous kinds has no order until an operator declares its type or layout."
	case facts.Repeated:
		return "Two of the ids name the same record."
	case facts.TooManyJobs:
		return "You have too many jobs running. Wait for one, or cancel one."
	}
	return ""
}

// expectSubjects lets a small call's index entries be written while it passes the next stages.
func expectSubjects(call *pipeline.Call) {
	var few [8]pseudonym.Entry
	n := len(call.Set.Subjects)
	if n == 0 || n > len(few) {
		return
	}
	minter := call.Minter()
	for i := range n {
		person := call.Owner(i).Person()
		few[i] = minter.Identity(person).Entry(person)
	}
	call.Case.Expect(few[:n])
}

// observe runs the operation, or leaves it to a job, and returns what was seen.
func (s *Stage) observe(ctx context.Context, call *pipeline.Call) (*event.Read, error) {
	reads, stop := s.readContext(ctx, call)
	defer stop()
	guesses := new(oversight.Guesses)
	session := s.sources.Open(reads, &call.Call, func(n int) (bool, error) {
		reserved, err := s.budget.ReserveGuesses(ctx, call.Metered(), n)
		if err != nil {
			return false, err
		}
		guesses = reserved
		return reserved.Granted(), nil
	})
	defer session.End()
	if call.Job != "" {
		session.Progress = s.jobs.Reporter(reads, call.Job)
	}
	if err := s.read(ctx, call, session); err != nil {
		return nil, err
	}
	facts := session.Finish()
	facts.OverGuessLimit, facts.OverBudget = guesses.OverLimit, guesses.OverBudget
	guesses.Settle(ctx, facts.WrongGuesses)
	return facts, nil
}

func (s *Stage) read(ctx context.Context, call *pipeline.Call, session *read.Session) error {
	if call.Mode == engine.Async {
		return s.deferToJob(ctx, call, &session.Facts)
	}
	if err := s.tasks.Current(); err != nil {
		return err // a golden record without its overrides would be wrong
	}
	err := call.Operation.Fetch(session)
	if err == nil && !call.Tool.Terms.ShowsNoField && !call.Tool.Terms.ForPeople {
		session.NoteMerges()
	}
	switch {
	case session.Ctx.Err() == nil:
		return err
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		session.Facts.Expired = true
	case call.Mode == engine.Hybrid && ctx.Err() == nil:
		return s.deferToJob(ctx, call, &session.Facts)
	default:
		session.Facts.Cancelled = true
	}
	return nil
}

// readContext returns the context of the call's reads, which a job's cancellation or HYBRID's wait ends early.
func (s *Stage) readContext(ctx context.Context, call *pipeline.Call) (_ context.Context, stop func()) {
	switch {
	case call.Job != "":
		return s.jobs.UntilCancelled(query.Patient(ctx), call.Job)
	case call.Mode == engine.Hybrid:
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

// deferToJob answers with a ticket, if the caller may have another job. The job itself is stored by validate.
func (s *Stage) deferToJob(ctx context.Context, call *pipeline.Call, facts *event.Read) error {
	reserved, err := s.jobs.Reserve(ctx, call.ID, call.Caller.Principal, call.PolicyDigest)
	facts.Deferred, facts.TooManyJobs = true, !reserved
	call.Defer()
	return err
}

// charge spends a record for each one released. A miss costs one too, and so
// does a page that the budget cannot cover, since both tell the caller something.
func (s *Stage) charge(ctx context.Context, call *pipeline.Call, facts *event.Read) error {
	cost := max(1, facts.Subjects)
	ok, err := s.budget.Charge(ctx, call.Metered(), cost)
	facts.OverBudget = !ok
	if !ok && err == nil && cost > 1 {
		_, err = s.budget.Charge(ctx, call.Metered(), 1)
	}
	return err
}
