// Package authorize is the first stage: it reads a call's arguments and decides
// whether this caller may make it, now. No source is touched before it agrees.
package authorize

import (
	"context"
	"errors"
	"strings"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/state/oversight"
	"scrim/pipeline/tool"
)

// An Overseer knows the pauses, and counts calls and records against limits.
type Overseer interface {
	Paused(tool, principal, caseName string) bool
	// Admit counts one call, unless that would pass the principal's rate.
	Admit(ctx context.Context, call oversight.Call) (bool, error)
	// Spent reports whether no record is left in a case's budget.
	Spent(ctx context.Context, c *cases.Case, byDefault int) (bool, error)
}

// Stage is the authorize stage.
type Stage struct {
	*pipeline.Shared
	Overseer Overseer
}

// Name implements pipeline.Stage.
func (Stage) Name() event.Stage { return event.Authorize }

// Run implements pipeline.Stage.
func (s Stage) Run(ctx context.Context, call *pipeline.Call, e *event.Event) error {
	caller := &call.Caller
	purpose := s.Policy.Purpose(caller.Roles, caller.Purpose)
	e.Rules, e.Policy, e.Principal, e.Roles, e.Purpose = Rules, s.Digest, caller.Principal, caller.Roles, purpose
	facts := &event.Request{Job: call.Job, UnknownPurpose: purpose == "" && caller.Purpose != "", DefaultPurpose: purpose != "" && caller.Purpose == ""}

	t := tool.Called(call.Method, call.Name)
	if t != nil {
		e.Tool = string(t.Name)
	}
	c, err := s.observeStanding(ctx, call, e, &facts.Standing)
	if err != nil {
		return err
	}
	r := reader{shared: s.Shared, tool: t, facts: facts, inCase: c}
	if t != nil && c != nil {
		r.access = t.Access(s.Policy, caller.Roles, purpose)
		facts.Defect = string(r.read(&call.Request))
		e.Entity = r.request.Entity
	}
	e.Request = facts

	if code, about := decide(s.Policy, e); code != "" {
		return &pipeline.Refusal{Code: code, Hint: r.hint(about)}
	}
	caller.Purpose, call.Name, call.Parsed = purpose, e.Tool, r.request
	if call.Job != "" {
		call.Parsed.Mode = tool.Sync
	}
	if call.Parsed.Mode == tool.Sync {
		call.Arguments = nil // only a job needs them again
	}
	return nil
}

// observeStanding returns the caller's case, or nil if they may not work in it.
func (s Stage) observeStanding(ctx context.Context, call *pipeline.Call, e *event.Event, standing *event.Standing) (*cases.Case, error) {
	caller, limits := &call.Caller, s.Policy.Spec.Limits
	if call.Job == "" {
		admitted, err := s.Overseer.Admit(ctx, s.Metered(call))
		if err != nil {
			return nil, err
		}
		standing.OverRate = !admitted
	}
	c, err := s.caseOf(ctx, caller)
	if err != nil {
		return nil, err
	}
	if c == nil {
		standing.NotMember = true // and the name is only what the client typed
		return nil, nil
	}
	e.Case = caller.Scope()
	standing.Paused = s.Overseer.Paused(e.Tool, caller.Principal, e.Case)
	if standing.CaseClosed = c.Info().State != cases.Open; standing.CaseClosed {
		return nil, nil
	}
	standing.BudgetSpent, err = s.Overseer.Spent(ctx, c, limits.RecordsPerCase)
	return c, err
}

func (s Stage) caseOf(ctx context.Context, caller *policy.Caller) (*cases.Case, error) {
	if strings.HasPrefix(caller.Case, policy.OwnScope) {
		return nil, nil // it would be some principal's own
	}
	if !caller.CaseChosen {
		return s.Cases.Open(ctx, caller.Scope())
	}
	c, err := s.Cases.Lookup(ctx, caller.Case)
	if errors.Is(err, cases.ErrNoCase) || err == nil && !c.Info().HasMember(caller.Principal) {
		return nil, nil
	}
	return c, err
}
