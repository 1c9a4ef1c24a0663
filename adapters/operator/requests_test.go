package operator_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"scrim/adapters/operator"
	"scrim/audit/event"
	"scrim/pipeline/model/approval"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/test/testbed/must"
)

func TestARequestNeedsASecondPerson(t *testing.T) {
	d := newDesk(t)
	ctx, ann, olga := t.Context(), person("ann", "officer"), person("olga", "officer")
	q := operator.Question{Text: d.release("CASE-1", "CUSTOMER", "c-secret").ID(), Reason: "a secret reason"}
	ask := func(lifetime time.Duration) string {
		r, err := d.Ask(ctx, ann, q, lifetime)
		must.OK(t, err)
		return r.ID
	}
	d.refused(operator.SecondPerson, failure(d.Reidentify(ctx, ann, q)))
	d.refused(event.InvalidArguments, failure(d.Ask(ctx, ann, operator.Question{Text: q.Text, Reason: " "}, time.Hour)))
	d.refused(event.InvalidArguments, failure(d.Ask(ctx, ann, q, operator.MaxLifetime+1)))

	id := ask(operator.MaxLifetime)
	d.refused(operator.WrongState, failure(d.Collect(ctx, ann, id)))
	d.refused(operator.SecondPerson, failure(d.Decide(ctx, ann, id, approval.Approve)))
	d.refused(event.NotFound, failure(d.ShowRequest(ctx, person("eve", "asker"), id)))
	if shown, err := d.ShowRequest(ctx, olga, strings.ToLower(id)); err != nil || shown.Reason != q.Reason || shown.Pseudonyms[0] != q.Text {
		t.Errorf("the approver sees %+v, %v", shown, err)
	}
	must.OK(t, failure(d.Decide(ctx, olga, id, approval.Approve)))
	d.refused(operator.NotPermitted, failure(d.Collect(ctx, olga, id)))
	if answer, err := d.Collect(ctx, ann, id); err != nil || answer.Identities[0].ID != "c-secret" {
		t.Errorf("collected %+v, %v", answer, err)
	}
	d.refused(operator.WrongState, failure(d.Collect(ctx, ann, id)))

	rejected, approved := ask(time.Hour), ask(time.Hour)
	must.OK(t, failure(d.Decide(ctx, olga, rejected, approval.Reject)))
	d.refused(operator.WrongState, failure(d.Collect(ctx, ann, rejected)))
	d.refused(operator.WrongState, failure(d.Decide(ctx, olga, ask(time.Nanosecond), approval.Approve)))

	must.OK(t, failure(d.Decide(ctx, olga, approved, approval.Approve)))
	must.OK(t, failure(d.EraseCase(ctx, root, "CASE-1")))
	d.refused(operator.CaseErased, failure(d.Collect(ctx, ann, approved)))
	if left, err := d.Requests(ctx, olga); err != nil || len(left) > 0 {
		t.Errorf("after the erasure: %+v, %v", left, err)
	}
}

func TestTwoReplicasUseOneApprovalOnce(t *testing.T) {
	d := newDesk(t)
	ctx, ann, replicas := t.Context(), person("ann", "asker"), []*desk{d, openDesk(t, d.node.Config)}
	q := operator.Question{Text: d.release("CASE-1", "CUSTOMER", "c-secret").ID(), Reason: "refund"}
	const rounds = 10
	var answers atomic.Int64
	for range rounds {
		r, err := d.Ask(ctx, ann, q, time.Hour)
		must.OK(t, err)
		must.OK(t, failure(d.Decide(ctx, root, r.ID, approval.Approve)))
		var collecting sync.WaitGroup
		for i := range 4 {
			collecting.Go(func() {
				if answer, _ := replicas[i%2].Collect(ctx, ann, r.ID); answer.Identities != nil {
					answers.Add(1)
				}
			})
		}
		collecting.Wait()
	}
	standing := 0
	for _, e := range d.log() {
		switch {
		case e.Action == nil: // a stage of the reveal
		case e.Action.Name == "reidentify.collect" && e.Outcome == event.OK:
			standing++
		case e.Action.Details["corrects"] != "":
			standing--
		}
	}
	if answers.Load() != rounds || standing != rounds {
		t.Errorf("%d approvals gave %d answers, and the log says %d", rounds, answers.Load(), standing)
	}
}

func TestPseudonymsAreFoundAsPeopleBringThem(t *testing.T) {
	d := newDesk(t)
	ctx, elsewhere := t.Context(), d.release("CASE-2", "CUSTOMER", "c-secret")
	p := d.release("CASE-1", "CUSTOMER", "c-secret")
	for _, text := range []string{
		p.ID(), p.Handle(), strings.ToLower(p.ID()) + "\r\n", p.As("PERSON_NAME"), "Write to " + p.As("EMAIL") + ".",
		`{"text":"found:\n` + p.ID() + `"}`, "_" + p.ID() + "_", "see SUBJ\u2011" + p.Handle(), "| **" + p.ID() + "** | " + p.As("PERSON_NAME"),
	} {
		answer, err := d.Reidentify(ctx, root, operator.Question{Text: text})
		if want := (operator.Identity{Pseudonym: p.ID(), Entity: "CUSTOMER", ID: "c-secret"}); err != nil || answer.Case != "CASE-1" ||
			len(answer.Identities) != 1 || answer.Identities[0] != want {
			t.Errorf("%q: %+v, %v", text, answer, err)
		}
	}
	both := operator.Question{Text: p.ID() + " and " + elsewhere.ID()}
	d.refused(event.InvalidArguments, failure(d.Reidentify(ctx, root, both)))
	both.Case = "CASE-2"
	if answer, err := d.Reidentify(ctx, root, both); err != nil || answer.Identities[0].Problem == "" || answer.Identities[1].ID != "c-secret" {
		t.Errorf("one known and one not: %+v, %v", answer, err)
	}
	d.refused(event.NotFound, failure(d.Reidentify(ctx, root, operator.Question{Text: "SUBJ-00000000"})))
	d.refused(event.InvalidArguments, failure(d.Reidentify(ctx, root, operator.Question{Text: "a secret"})))

	long := p.ID() + strings.Repeat(" ", 16<<20-len(p.ID()))
	must.OK(t, failure(d.Reidentify(ctx, root, operator.Question{Text: long})))
	d.refused(event.InvalidArguments, failure(d.Reidentify(ctx, root, operator.Question{Text: long + " "})))

	many := p.ID()
	for i := range 9_999 {
		many += fmt.Sprintf(" SUBJ-%08d", i)
	}
	must.OK(t, failure(d.Reidentify(ctx, root, operator.Question{Text: many})))
	d.refused(event.InvalidArguments, failure(d.Reidentify(ctx, root, operator.Question{Text: many + " " + elsewhere.ID()})))
}

func TestWho(t *testing.T) {
	d := newDesk(t)
	ctx := t.Context()
	stage := func(e event.Event) { must.OK(t, d.node.Journal.Append(ctx, &e)) }
	show := func(principal, caseName string, outcome event.Outcome, subjects ...string) {
		call := event.NewID()
		stage(event.Event{Call: call, Stage: event.Authorize, Outcome: event.OK, Principal: principal, Case: caseName})
		stage(event.Event{Call: call, Stage: event.Gateway, Outcome: event.Abandoned})
		for range 2 { // as after a redelivery
			stage(event.Event{Call: call, Stage: event.Validate, Outcome: outcome, Release: &event.Release{Subjects: subjects}})
		}
	}
	const uuid = "0a1b2c3d-0000-4000-8000-00000000abcd"
	first, second := d.release("CASE-1", "CUSTOMER", uuid), d.release("CASE-2", "CUSTOMER", uuid)
	other, line := d.release("CASE-1", "CUSTOMER", "7").ID(), d.release("CASE-1", "LINE", `["7","1"]`).ID()
	show("ann", "CASE-1", event.OK, other, first.ID())
	show("refused", "CASE-1", event.Refused, first.ID())
	show("lines", "CASE-1", event.OK, other, line)
	show("coincidence", "CASE-2", event.OK, first.ID())
	show("bob", "CASE-2", event.OK, second.ID())
	show("erased", "CASE-3", event.OK, d.release("CASE-3", "CUSTOMER", uuid).ID())
	must.OK(t, failure(d.EraseCase(ctx, root, "CASE-3")))
	c, err := d.node.Cases.Lookup(ctx, "CASE-2")
	must.OK(t, err)
	d.remember(c, pseudonym.Entry{Handle: second.Handle(), Kind: pseudonym.KindSubject, Scope: "CUSTOMER", Value: "twin"}) // too late to share it

	for _, c := range []struct{ entity, id, want string }{
		{"customer", strings.ToUpper(uuid), "ann:false bob:false "}, {"LINE", `[7, "1"]`, "lines:false "}, {"CUSTOMER", "secret", ""},
	} {
		found, err := d.Who(ctx, person("dpo", "auditor", "officer"), c.entity, c.id)
		got := ""
		for _, s := range found.Calls {
			got += fmt.Sprintf("%s:%t ", s.Principal, s.Uncertain)
		}
		if err != nil || got != c.want || found.Cases != 2 || found.ErasedCases != 1 {
			t.Errorf("%s %s: %+v, %v", c.entity, c.id, found, err)
		}
	}
	d.refused(operator.NotPermitted, failure(d.Who(ctx, person("ida", "auditor"), "CUSTOMER", "7")))
	d.refused(event.InvalidArguments, failure(d.Who(ctx, root, "CUSTOMER", other)))
	d.refused(event.InvalidArguments, failure(d.Who(ctx, root, "LINE", "7")))
}

func BenchmarkWho(b *testing.B) {
	const writers, calls = 200, 250
	d := newDesk(b)
	d.release("CASE-1", "CUSTOMER", "7")
	var writing sync.WaitGroup
	for range writers {
		writing.Go(func() {
			for i := range calls {
				call := event.NewID()
				for _, stage := range event.Stages {
					e := event.Event{Call: call, Stage: stage, Outcome: event.OK}
					if stage == event.Validate {
						e.Release = &event.Release{Subjects: []string{fmt.Sprintf("SUBJ-%08d", i)}}
					}
					if err := d.node.Journal.Append(b.Context(), &e); err != nil {
						b.Error(err)
					}
				}
			}
		})
	}
	writing.Wait()
	for b.Loop() {
		must.OK(b, failure(d.Who(b.Context(), root, "CUSTOMER", "7")))
	}
	b.ReportMetric(float64(b.N*writers*calls*len(event.Stages))/b.Elapsed().Seconds(), "events/s")
}
