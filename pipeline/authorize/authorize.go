// Package authorize is the first stage: it reads a call's arguments and decides
// whether this caller may make it, now. No source is touched before it agrees.
package authorize

import (
	"context"
	"errors"
	"strings"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/decide"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/state/oversight"
	"scrim/pipeline/tool"
	"scrim/pipeline/tools"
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
	Cases    *cases.Store
	Stores   tool.Stores
	Overseer Overseer
}

// Name implements pipeline.Stage.
func (Stage) Name() event.Stage { return event.Authorize }

// Run implements pipeline.Stage.
func (s Stage) Run(ctx context.Context, call *pipeline.Call, e *event.Event) error {
	caller := &call.Caller
	purpose := call.Policy.Purpose(caller.Roles, caller.Purpose)
	e.Rules, e.Policy, e.Principal, e.Roles, e.Purpose = decide.Rules, call.PolicyDigest, caller.Principal, caller.Roles, purpose
	facts := &event.RequestFacts{Job: call.Job, UnknownPurpose: purpose == "" && caller.Purpose != "", DefaultPurpose: purpose != "" && caller.Purpose == ""}
	call.Tool = tools.Called(call.Method, call.Name)
	if call.Tool != nil {
		e.Tool = call.Tool.Name
	}
	c, err := s.observeStanding(ctx, call, e, &facts.Standing)
	if err != nil {
		return err
	}
	r := arguments.New(&call.Call, facts)
	if call.Tool != nil && c != nil {
		call.Enter(c, purpose)
		s.parse(call, r)
	}
	e.Entity, e.Request = call.Target.Entity, facts

	if code, about := decide.Authorize(call.Policy, tools.Terms(e.Tool), e); code != "" {
		return &pipeline.Refusal{Code: code, Hint: r.Hint(about)}
	}
	caller.Purpose, call.Name, call.Mode = purpose, e.Tool, r.Mode
	if call.Job != "" {
		call.Mode = engine.Sync
	}
	if call.Mode == engine.Sync {
		call.Arguments = nil // only a job needs them again
	}
	return nil
}

func (s Stage) parse(call *pipeline.Call, r *arguments.Reader) {
	if call.Method == tool.CallTool || call.Tool.Terms.ForPeople {
		r.Open(call.Arguments, call.Tool.Required, call.Tool.Optional)
	} else {
		r.OpenName(call.Name)
	}
	call.Operation = call.Tool.New(s.Stores)
	call.Operation.Parse(r)
}

// observeStanding returns the caller's case, or nil if they may not work in it.
func (s Stage) observeStanding(ctx context.Context, call *pipeline.Call, e *event.Event, standing *event.Standing) (*cases.Case, error) {
	caller, limits := &call.Caller, call.Policy.Spec.Limits
	if call.Job == "" {
		admitted, err := s.Overseer.Admit(ctx, call.Metered())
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
	name, _, _ := strings.Cut(e.Tool, ".") // a pause of reveal holds for reveal.local too
	standing.Paused = s.Overseer.Paused(name, caller.Principal, e.Case)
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
