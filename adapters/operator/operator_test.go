package operator_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"scrim/adapters/operator"
	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/pipeline/model/approval"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/state/oversight"
	"scrim/test/testbed/must"
)

// everything returns each action that changes something or shows a value, in an
// order in which the system user can take them all.
func everything(d *desk, who operator.Actor) []func() error {
	ctx, id := d.t.Context(), d.propose("status")
	q := operator.Question{Text: d.release("CASE-1", "CUSTOMER", "c-secret").ID(), Reason: "a secret reason"}
	theirs, err := d.Ask(ctx, person("ann", "asker"), q, time.Hour)
	must.OK(d.t, err)
	own, err := d.Ask(ctx, root, q, time.Hour)
	must.OK(d.t, err)
	must.OK(d.t, failure(d.Decide(ctx, person("olga", "officer"), own.ID, approval.Approve)))
	target := oversight.Target{Case: "CASE-1"}
	must.OK(d.t, failure(d.Pause(ctx, root, target)))
	return []func() error{
		func() error { return failure(d.OpenCase(ctx, who, "CASE-2", cases.Terms{})) },
		func() error { return failure(d.AmendCase(ctx, who, "CASE-1", cases.Terms{Budget: new(int64(5))})) },
		func() error { return failure(d.Pause(ctx, who, oversight.Target{})) },
		func() error { return failure(d.Resume(ctx, who, target)) },
		func() error { return failure(d.ResumeAll(ctx, who)) },
		func() error { return failure(d.RotateKeys(ctx, who)) },
		func() error { return failure(d.RevokeTokens(ctx, who)) },
		func() error { return failure(d.ShowTask(ctx, who, id)) },
		func() error { return failure(d.MoveTask(ctx, who, id, approval.Approve, "")) },
		func() error { return d.Changes(ctx, who, 0, false, func(operator.Notice) error { return nil }) },
		func() error { return failure(d.Reidentify(ctx, who, q)) },
		func() error { return failure(d.Ask(ctx, who, q, time.Hour)) },
		func() error { return failure(d.ShowRequest(ctx, who, theirs.ID)) },
		func() error { return failure(d.Decide(ctx, who, theirs.ID, approval.Approve)) },
		func() error { return failure(d.Collect(ctx, who, own.ID)) },
		func() error { return failure(d.Who(ctx, who, "CUSTOMER", "c-secret")) },
		func() error { return failure(d.CloseCase(ctx, who, "CASE-1")) },
		func() error { return failure(d.EraseCase(ctx, who, "CASE-1")) },
	}
}

func TestEachActionIsRecordedOnceAndValueFree(t *testing.T) {
	d := newDesk(t)
	for i, act := range everything(d, root) {
		before := len(d.log())
		must.OK(t, act())
		if added := d.log()[before:]; len(added) != 1 || added[0].Outcome != event.OK || added[0].Principal != root.Principal {
			t.Errorf("action %d left %d events", i, len(added))
		}
	}
}

func TestAnAgentsRolesOpenNothing(t *testing.T) {
	d := newDesk(t)
	ctx, agent := t.Context(), person(root.Principal, "agent")
	for _, act := range everything(d, agent) {
		d.refused(operator.NotPermitted, act())
	}
	d.refused(operator.NotPermitted, failure(d.Cases(ctx, agent)))
	d.refused(operator.NotPermitted, failure(d.Case(ctx, agent, "CASE-1")))
	d.refused(operator.NotPermitted, failure(d.Keys(ctx, agent)))
	d.refused(operator.NotPermitted, failure(d.Pauses(ctx, agent)))
	d.refused(operator.NotPermitted, failure(d.Tasks(ctx, agent, false)))
	d.refused(operator.NotPermitted, failure(d.Requests(ctx, agent)))
}

func TestNothingHappensWhileTheLogCannotBeWritten(t *testing.T) {
	d := newDesk(t)
	ctx, actions := t.Context(), everything(d, root)
	must.OK(t, d.node.Journal.Close())
	for i, act := range actions {
		if err := act(); !errors.Is(err, journal.ErrUnavailable) {
			t.Errorf("action %d: %v", i, err)
		}
	}
	list, err := d.Cases(ctx, root)
	must.OK(t, err)
	keys, err := d.Keys(ctx, root)
	must.OK(t, err)
	pauses, err := d.Pauses(ctx, root)
	must.OK(t, err)
	requests, err := d.Requests(ctx, root)
	must.OK(t, err)
	if len(list) != 1 || list[0].State != cases.Open || list[0].Budget != 0 || len(pauses) != 1 || pauses[0].Case == "" ||
		d.node.Tasks.Overrides("CUSTOMER") != nil || slices.ContainsFunc(keys, func(k operator.Key) bool { return !k.Current }) ||
		len(requests) != 2 || requests[0].State == requests[1].State || len(requests[0].History)+len(requests[1].History) != 3 {
		t.Errorf("something changed: %+v %+v %+v %+v", list, keys, pauses, requests)
	}
}

func TestSlipsAreRefusedAndNotLoggedAsTyped(t *testing.T) {
	d := newDesk(t)
	ctx, id := t.Context(), d.propose("status")
	d.refused(event.NotFound, failure(d.CloseCase(ctx, root, "secret")))
	d.refused(event.NotFound, failure(d.EraseCase(ctx, root, "secret")))
	d.refused(event.NotFound, failure(d.Pause(ctx, root, oversight.Target{Tool: "secret"})))
	d.refused(event.NotFound, failure(d.Pause(ctx, root, oversight.Target{Case: "secret"})))
	d.refused(event.NotFound, failure(d.ShowTask(ctx, root, "secret")))
	d.refused(event.NotFound, failure(d.Collect(ctx, root, "secret.>")))
	d.refused(event.UnknownEntity, failure(d.Who(ctx, root, "secret", "1")))
	d.refused(event.InvalidArguments, failure(d.RotateKeys(ctx, root, "tokens", "secret")))
	d.refused(event.InvalidArguments, failure(d.OpenCase(ctx, root, "secret\n", cases.Terms{})))
	d.refused(event.InvalidArguments, failure(d.OpenCase(ctx, root, "secret", cases.Terms{Expires: new(time.Unix(1, 0))})))
	d.refused(operator.WrongState, failure(d.MoveTask(ctx, root, id, "secret", "")))
	must.OK(t, failure(d.Pause(ctx, root, oversight.Target{Principal: "alice"})))
	d.refused(event.NotFound, failure(d.Resume(ctx, root, oversight.Target{})))
	must.OK(t, failure(d.EraseCase(ctx, root, "CASE-1")))
	d.refused(operator.CaseErased, failure(d.OpenCase(ctx, root, "CASE-1", cases.Terms{})))
}

func TestAStewardSeesOnlyWhatTheirRoleCovers(t *testing.T) {
	d := newDesk(t)
	ctx, balance := t.Context(), d.propose("balance")
	d.propose("status")
	for role, want := range map[string]int{"steward": 2, "junior": 1, "regional": 0} {
		if tasks, err := d.Tasks(ctx, person("sam", role), false); err != nil || len(tasks) != want {
			t.Errorf("%s lists %d tasks (%v), want %d", role, len(tasks), err, want)
		}
	}
	junior := person("sam", "junior", "agent")
	d.refused(event.NotFound, failure(d.ShowTask(ctx, junior, balance)))
	d.refused(event.NotFound, failure(d.MoveTask(ctx, junior, balance, approval.Approve, "")))
	d.refused(operator.SecondPerson, failure(d.MoveTask(ctx, person("agent", "steward"), balance, approval.Approve, "")))
	must.OK(t, failure(d.MoveTask(ctx, root, balance, approval.Approve, "")))
	must.OK(t, d.Changes(ctx, junior, 0, false, func(operator.Notice) error { return errors.New("a hidden field's change was shown") }))
}

func TestAnExpiredCaseOpensOnlyWithANewExpiry(t *testing.T) {
	d := newDesk(t)
	ctx := t.Context()
	must.OK(t, failure(d.node.Cases.Begin(ctx, "CASE-1", cases.Terms{Expires: new(time.Unix(1, 0))})))
	d.refused(operator.WrongState, failure(d.OpenCase(ctx, root, "CASE-1", cases.Terms{})))
	if c, err := d.OpenCase(ctx, root, "CASE-1", cases.Terms{Expires: new(time.Time)}); err != nil || c.State != cases.Open {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestParseExpiry(t *testing.T) {
	now := time.Date(2031, 3, 1, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"90m": "2031-03-01T12:30:00Z", "30D": "2031-03-31T11:00:00Z", "2031-03-31": "2031-03-31T23:00:00Z",
		"2031-03-31T17:00:00Z": "2031-03-31T17:00:00Z", "Never": "0001-01-01T00:00:00Z", "03/04/2031": "", "30": "", "3M": "", "": "",
	} {
		got, err := operator.ParseExpiry(text, now)
		if (err != nil) != (want == "") || err == nil && got.UTC().Format(time.RFC3339) != want {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
}
