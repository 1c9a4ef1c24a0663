package operator_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"scrim/adapters/config"
	"scrim/adapters/node"
	"scrim/adapters/operator"
	"scrim/audit/event"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/state/cases"
	"scrim/test/testbed/must"
)

const deskConfig = `
sources: {crm: {type: file, path: crm.csv}}
entities:
  CUSTOMER:
    records: {crm: {key: id, fields: {status: PUBLIC, balance: FINANCIAL}}}
  LINE:
    records: {crm: {key: [id, n], fields: {status: PUBLIC}}}
security-policy:
  purposes: [work]
  roles:
    agent: [READ_RECORDS, READ_TASKS, PROPOSE_CHANGES]
    steward: [STEWARD_TASKS]
    junior: {capabilities: [STEWARD_TASKS], entities: {CUSTOMER: {hide: [balance]}}}
    regional: {capabilities: [STEWARD_TASKS], entities: {CUSTOMER: {rows: [{field: status, operator: EQ, value: ACTIVE}]}}}
    asker: [REQUEST_REIDENTIFICATION]
    officer: [REQUEST_REIDENTIFICATION, APPROVE_REIDENTIFICATION]
    auditor: [VIEW_AUDIT]
`

var root = operator.SystemUser()

func person(name string, roles ...string) operator.Actor {
	return operator.Actor{Principal: name, Roles: roles}
}

// A desk is an operator on real stores.
type desk struct {
	*operator.Operator
	t    testing.TB
	node *node.Node
}

func newDesk(t testing.TB) *desk {
	path := filepath.Join(t.TempDir(), "scrim.yaml")
	must.OK(t, os.WriteFile(path, []byte(deskConfig), 0o600))
	cfg, err := config.Load(path)
	must.OK(t, err)
	return openDesk(t, cfg)
}

func openDesk(t testing.TB, cfg *config.Config) *desk {
	n, err := node.Open(t.Context(), cfg, node.Options{})
	must.OK(t, err)
	t.Cleanup(func() { _ = n.Close() })
	return &desk{t: t, node: n, Operator: n.Operator()}
}

func failure[T any](_ T, err error) error { return err }

// release puts a subject in a case's index, and returns their pseudonyms.
func (d *desk) release(caseName, entity, id string) pseudonym.Identity {
	c, err := d.node.Cases.Open(d.t.Context(), caseName)
	must.OK(d.t, err)
	identity := pseudonym.New(c.Key()).Identity(pseudonym.Person{Entity: entity, ID: id})
	d.remember(c, pseudonym.Entry{Handle: identity.Handle(), Kind: pseudonym.KindSubject, Scope: entity, Value: id})
	return identity
}

func (d *desk) remember(c *cases.Case, entries ...pseudonym.Entry) {
	must.Get(c.Claim(d.t.Context(), entries))
}

// propose opens a task to change a field of CUSTOMER c-secret, and returns its id.
func (d *desk) propose(field string) string {
	d.release("CASE-1", "CUSTOMER", "c-secret")
	call := event.NewID()
	must.OK(d.t, d.node.Tasks.Propose(d.t.Context(), task.Proposal{
		Call: call, Principal: "agent", Case: "CASE-1", Entity: "CUSTOMER", Subject: record.StringValue("c-secret"), Reason: record.StringValue("a secret reason"),
		Changes: []task.Change{{Field: field, After: task.Held{Source: "crm", Value: record.StringValue("a secret value")}, Typed: true}},
	}))

	id, _ := task.IDs(call)
	return id
}

// log returns the audit log, in which nothing may be "secret".
func (d *desk) log() (events []*event.Event) {
	d.t.Helper()
	for batch, err := range d.node.Journal.Batches(d.t.Context()) {
		must.OK(d.t, err)
		for _, line := range batch.Lines {
			if strings.Contains(strings.ToLower(string(line)), "secret") {
				d.t.Fatalf("the log holds a value: %s", line)
			}
			e, err := event.Decode(line)
			must.OK(d.t, err)
			events = append(events, e)
		}
	}
	return events
}

// refused checks that an action was refused with a code, and that the log says so last.
func (d *desk) refused(code event.Code, err error) {
	d.t.Helper()
	if refusal, ok := errors.AsType[*operator.Refusal](err); !ok || refusal.Code != code || strings.Contains(refusal.Message, "secret") {
		d.t.Fatalf("got %v, want a refusal with %s", err, code)
	}
	events := d.log()
	if last := events[len(events)-1]; last.Outcome != event.Refused || last.Code != code {
		d.t.Errorf("the log ends with %s %s, not the refusal", last.Outcome, last.Code)
	}
}
