package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"scrim/adapters/config"
	"scrim/adapters/node"
	"scrim/adapters/operator"
	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/model/approval"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/state/oversight"
	"scrim/pipeline/tool"
)

// The shop's staff. Whoever tries the console is the Visitor, and is asked for
// the second opinion on what the Colleague has requested.
var (
	Visitor   = operator.Actor{Principal: "dana", Roles: []string{"auditor", "steward", "operator", "clerk"}}
	Colleague = operator.Actor{Principal: "sam", Roles: []string{"steward"}}
	manager   = operator.Actor{Principal: "olu", Roles: []string{"operator"}}
)

// The shop's agents.
var (
	helpdesk = policy.Caller{Principal: "helpdesk-agent", Roles: []string{"support"}, Case: "HELPDESK"}
	fraud    = investigator("fraud-agent", "FRAUD-7")
	quality  = investigator("quality-agent", "DATA-REVIEW")
	trial    = investigator("trial-agent", "TRIAL")
	retired  = investigator("fraud-agent", "FRAUD-3")
)

func investigator(principal, inCase string) policy.Caller {
	return policy.Caller{Principal: principal, Roles: []string{"investigator"}, Purpose: "investigation", Case: inCase}
}

// An errand is a call that an agent makes now and then. Its arguments can have
// a verb, for a customer's number.
type errand struct {
	weight    int
	caller    policy.Caller
	tool      string
	arguments string
}

const (
	aCustomer = `{"entity": {"name": "CUSTOMER"}, "id": "%d"`
	aSubject  = `{"entityType": "CUSTOMER", "subjectId": "%d"}`
)

var errands = []errand{
	{14, helpdesk, "getRecord", aCustomer + `}`}, // not found, unless the customer is active
	{5, helpdesk, "getRecordWithRelation", aCustomer + `, "relations": ["invoices"]}`},
	{8, helpdesk, "findRecords", `{"entity": {"name": "INVOICE"}, "filter": {"field": "total", "operator": "GT", "value": %d}, "pagination": {"limit": 3}}`},
	{1, helpdesk, "get_entity_context", aSubject}, // beyond its role
	{26, fraud, "get_entity_context", aSubject},
	{6, fraud, "getRecordWithRelation", aCustomer + `, "relations": ["invoices.products"]}`},
	{1, fraud, "findRecords", `{"entity": {"name": "CUSTOMER"}, "filter": {"field": "balance", "operator": "GT", "value": %d}}`}, // on a protected field
	{30, quality, "compare_entity_sources", aSubject},
	{5, quality, "findRecords", `{"entity": {"name": "CUSTOMER"}, "pagination": {"offset": %d, "limit": 5}}`},
	{1, quality, "getRecord", `{"entity": {"name": "CLIENT"}, "id": "%d"}`}, // no such entity
	{3, trial, "get_entity_context", aSubject},
}

type activity struct {
	*node.Service
	dice dice
}

func (a activity) call(ctx context.Context, caller policy.Caller, name string, arguments string, args ...any) pipeline.Reply {
	return a.Call(ctx, pipeline.ClientCall{Caller: caller, Method: tool.CallTool, Name: name, Arguments: fmt.Appendf(nil, arguments, args...)})
}

// runErrands makes some calls. Those that are refused are part of the picture.
func (a activity) runErrands(ctx context.Context, count int) {
	const heaviest = 30
	for count > 0 && ctx.Err() == nil {
		if e := pick(a.dice, errands); a.dice.IntN(heaviest) < e.weight {
			a.call(ctx, e.caller, e.tool, e.arguments, 1+a.dice.IntN(customers))
			count--
		}
	}
}

// Prelude makes some calls under an earlier policy, which let support see that
// customers have a balance, so that the policy has a history.
func Prelude(ctx context.Context, path string, options node.Options) error {
	current, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	earlier := bytes.Replace(current, []byte("hide: [balance]"), []byte("hide: []"), 1)
	earlier = bytes.Replace(earlier, []byte(", action: generalise"), []byte(", action: pass"), 1)
	cfg, err := config.Parse(path, earlier)
	if err != nil {
		return err
	}
	return node.Run(ctx, cfg, options, manager.Principal, event.Stages[:], func(s *node.Service) error {
		if told(ctx, s) {
			return nil
		}
		err := openCases(ctx, s)
		activity{s, newDice()}.runErrands(ctx, 20)
		return err
	})
}

// openCases sets the budgets before the first call, so that every record is charged to them.
func openCases(ctx context.Context, s *node.Service) error {
	month := time.Now().AddDate(0, 1, 0).Truncate(time.Hour)
	open := func(name string, terms cases.Terms) error {
		_, err := s.Operator().OpenCase(ctx, manager, name, terms)
		return err
	}
	return errors.Join(
		open(fraud.Case, cases.Terms{Budget: new(int64(5000)), Expires: &month, AddMembers: []string{fraud.Principal, Colleague.Principal}}),
		open(quality.Case, cases.Terms{Budget: new(int64(4000))}),
		open(trial.Case, cases.Terms{Budget: new(int64(2))}))
}

// told reports whether an earlier run in this folder has left its story there.
func told(ctx context.Context, s *node.Service) bool {
	_, err := s.Cases.Lookup(ctx, retired.Case)
	return err == nil
}

// Populate gives the console something to show, through real calls and actions:
// cases with budgets, a pause, open and decided tasks, and a waiting request.
func Populate(ctx context.Context, s *node.Service) error {
	if told(ctx, s) {
		return nil
	}
	a, o := activity{s, newDice()}, s.Operator()
	var failures error
	did := func(_ any, err error) { failures = errors.Join(failures, err) }

	a.call(ctx, retired, "get_entity_context", aSubject, 17)
	did(o.CloseCase(ctx, manager, retired.Case))
	a.call(ctx, retired, "get_entity_context", aSubject, 18)
	for range 3 {
		a.call(ctx, trial, "get_entity_context", aSubject, 1+a.dice.IntN(customers))
	}
	did(o.Pause(ctx, manager, oversight.Target{Principal: trial.Principal}))
	a.runErrands(ctx, 50)
	for _, e := range errands { // the rare ones too
		a.call(ctx, e.caller, e.tool, e.arguments, featured.id)
	}

	did(member(a.call(ctx, quality, "proposeMerge", `{"entity": "CUSTOMER", "ids": [42, %d], "reason": %q}`, customers,
		"The name, date of birth, e-mail address and phone number are equal. Only the address differs."), "taskId"))
	for _, p := range proposals {
		reply := a.call(ctx, quality, "proposeChange", aCustomer+`, "changes": [%s], "reason": %q}`, p.customer, p.changes, p.reason)
		task, err := member(reply, "taskId")
		if did(nil, err); err == nil && p.next != "" {
			did(o.MoveTask(ctx, Colleague, task, p.next, Visitor.Principal))
		}
	}
	subject, err := member(a.call(ctx, fraud, "get_entity_context", aSubject, featured.id), "subject")
	did(nil, err)
	did(o.Ask(ctx, Colleague, operator.Question{
		Case: fraud.Case, Text: subject, Reason: "A note on this customer's order tries to instruct our agents. We need to ask who wrote it.",
	}, operator.DefaultLifetime))
	if failures != nil {
		return fmt.Errorf("if the demo's files have been edited, run it in a new folder: %w", failures)
	}
	return nil
}

// proposals are what an agent asks the stewards for, and what one of them does next.
var proposals = []struct {
	customer        int
	changes, reason string
	next            approval.Action
}{
	{41, `{"field": "status", "value": "DORMANT"}`, "No order or invoice for a long time.", approval.Approve},
	{58, `{"field": "email", "value": null}`, "The address may be out of date.", approval.Reject},
	{77, `{"field": "status", "value": "CLOSED"}, {"field": "address", "value": null}`,
		"The customer has moved abroad and asked to close the account.", approval.Assign},
	{featured.id, `{"field": "note", "value": "Customer called re delivery."}`,
		"The note holds an instruction aimed at agents. This keeps only what the customer said.", ""},
}

func member(reply pipeline.Reply, name string) (string, error) {
	if reply.Code != "" {
		return "", fmt.Errorf("a call was refused with %s: %s", reply.Code, reply.Hint)
	}
	body, err := record.Parse(reply.Body)
	return body.At(name).Reveal(), err
}

// Bustle keeps the agents at work for half an hour, or until ctx ends, so that
// the console's live pages move and its charts fill.
func Bustle(ctx context.Context, s *node.Service) {
	const pause, shift = 2 * time.Second, 30 * time.Minute
	a, pace := activity{s, newDice()}, 3
	for end := time.Now().Add(shift); time.Now().Before(end); {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		pace = min(max(pace+a.dice.IntN(3)-1, 1), 6)
		a.runErrands(context.WithoutCancel(ctx), a.dice.IntN(pace+1))
	}
}
