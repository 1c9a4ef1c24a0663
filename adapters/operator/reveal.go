package operator

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/tool"
	"scrim/pipeline/tools/people"
)

// maxRequestText is the longest text that a request keeps, to be revealed once it is approved.
const maxRequestText = 256 << 10

// Reveal returns a text with real values in place of its stand-ins. With no case named, it is in the actor's own.
func (o *Operator) Reveal(ctx context.Context, who Actor, caseName string, arguments people.Arguments) (people.Result, error) {
	return o.callAs(ctx, who, caseName, people.Reveal, people.RevealLocal, arguments)
}

// Conceal returns a text with stand-ins in place of the people whom it names.
func (o *Operator) Conceal(ctx context.Context, who Actor, caseName string, arguments people.Arguments) (people.Result, error) {
	return o.callAs(ctx, who, caseName, people.Conceal, people.ConcealLocal, arguments)
}

// callAs leaves every decision, and its record, to the five stages.
func (o *Operator) callAs(
	ctx context.Context, who Actor, caseName string, method, local tool.Method, arguments people.Arguments,
) (people.Result, error) {
	caller, err := o.callerOf(who)
	if err != nil {
		return people.Result{}, err
	}
	if who.keyholder {
		method = local
	}
	caller.CaseChosen = !who.keyholder && caseName != "" && caseName != caller.Case
	caller.Case = cmp.Or(caseName, caller.Case)
	return o.call(ctx, caller, method, arguments)
}

// callerOf returns the actor as the stages know them. The system user has the local caller's roles.
func (o *Operator) callerOf(who Actor) (policy.Caller, error) {
	if !who.keyholder {
		return policy.Caller{Principal: who.Principal, Roles: who.Roles, Purpose: who.Purpose, Case: who.Case, Claims: who.Claims}, nil
	}
	caller, err := o.parts.LocalCaller()
	if caller.Case != "" { // or else its case goes by its own name
		caller.Principal = who.Principal
	}
	return caller, err
}

func (o *Operator) call(ctx context.Context, caller policy.Caller, method tool.Method, arguments people.Arguments) (people.Result, error) {
	var result people.Result
	encoded, err := json.Marshal(arguments)
	if err != nil {
		return result, refuse(event.InvalidArguments, "the text must be UTF-8")
	}
	reply, err := o.parts.Call(ctx, pipeline.ClientCall{Caller: caller, Method: method, Arguments: encoded})
	switch {
	case err != nil:
		return result, err
	case reply.Code == event.ToolNotPermitted:
		return result, refuse(reply.Code, "this needs a role with %s; or ask a second person, with scrim reidentify request", policy.Reveal)
	case reply.Code != "":
		return result, &Refusal{reply.Code, reply.Hint}
	case json.Unmarshal(reply.Body, &result) != nil: // its error could quote a value
		return people.Result{}, errors.New("the reply could not be read")
	}
	return result, nil
}

// passing lists the refusals after which it is worth trying again.
var passing = []event.Code{event.SourcesUnavailable, event.Overloaded, event.TimedOut, event.RateLimited, event.Cancelled}

// revealApproved adds an approved request's text to its answer, with only the approved pseudonyms replaced.
// If that cannot be done for some time to come, the answer says why and goes without.
func (o *Operator) revealApproved(ctx context.Context, who Actor, r opened, answer *Answer) error {
	if r.question.Text == "" || o.parts.Call == nil {
		return nil
	}
	caller, err := o.callerOf(who)
	var result people.Result
	if err == nil {
		caller.Case = r.Case
		result, err = o.call(ctx, caller, people.RevealApproved, people.Arguments{Text: r.question.Text, Only: r.question.Handles})
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok && slices.Contains(passing, refusal.Code) {
		return err
	}
	answer.Text, answer.Unresolved = result.Text, result.Unresolved
	if err != nil {
		answer.NoText = err.Error()
	}
	return nil
}
