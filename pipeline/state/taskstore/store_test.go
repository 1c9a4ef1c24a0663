package taskstore_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/pipeline/model/approval"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/state/ledger"
	"scrim/pipeline/state/taskstore"
)

type site struct {
	testing.TB
	broker *broker.Broker
	cases  *cases.Store
	store  *taskstore.Store
}

func newSite(t testing.TB) *site {
	s := &site{TB: t, broker: brokertest.Open(t)}
	var err error
	s.cases, err = cases.NewStore(t.Context(), s.broker)
	s.check(err)
	s.store = s.open(s.broker)
	return s
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) open(b *broker.Broker) *taskstore.Store {
	store, err := taskstore.Open(s.Context(), b)
	s.check(err)
	s.Cleanup(store.Close)
	return store
}

// propose has an agent set a field of subject 123 to some JSON.
func (s *site) propose(call, caseName, field, after string) *task.Task {
	s.Helper()
	_, err := s.cases.Open(s.Context(), caseName)
	s.check(err)
	value, err := record.Parse([]byte(after))
	s.check(err)
	s.check(s.store.Propose(s.Context(), task.Proposal{
		Call: call, Principal: "agent", Case: caseName, Entity: "CUSTOMER", Subject: record.StringValue("123"),
		Reason: record.StringValue("Fernholt (0VYFHPY9) asked"),
		Changes: []task.Change{{Field: field, Before: task.Held{Source: "crm", Value: record.NullValue()},
			After: task.Held{Source: "crm", Value: value}, Typed: true}},
	}))
	_, draft := task.IDs(call)
	t, err := s.store.Get(s.Context(), draft)
	s.check(err)
	return t
}

func (s *site) move(t *task.Task, action approval.Action) *task.Task {
	s.Helper()
	t, err := s.store.Make(s.Context(), t.ChangeID, task.Move{Action: action, By: "steward", Assignee: "steward"})
	s.check(err)
	return t
}

func (s *site) expectOverrides(store *taskstore.Store, want string) {
	s.Helper()
	var got []string
	for _, o := range store.Overrides("CUSTOMER")["123"] {
		got = append(got, o.Changes[0].Field+"="+string(record.AppendJSON(nil, o.Changes[0].After.Value)))
	}
	if strings.Join(got, " ") != want {
		s.Errorf("overrides are %q, want %q", got, want)
	}
}

func (s *site) expectList(store *taskstore.Store, closed bool, calls ...string) {
	s.Helper()
	tasks, err := store.List(s.Context(), closed)
	s.check(err)
	if !slices.EqualFunc(tasks, calls, func(t *task.Task, call string) bool { return t.Call == call }) {
		s.Errorf("listed %d tasks, want those of %v", len(tasks), calls)
	}
}

func TestATaskFromProposalToWithdrawal(t *testing.T) {
	s := newSite(t)
	first := s.propose("a", "CASE-1", "balance", "12345678901234567890.10")
	if again := s.propose("a", "CASE-1", "balance", "1"); again.ChangeID != first.ChangeID {
		t.Error("one call opened two tasks")
	}
	second, third := s.propose("b", "CASE-1", "balance", "null"), s.propose("c", "CASE-2", "tags", `["x",{"y":1e400}]`)
	s.move(s.propose("d", "CASE-1", "balance", "0"), approval.Reject)
	s.expectList(s.store, false, "c", "b", "a")
	if s.store.Overrides("CUSTOMER") != nil {
		t.Error("there are overrides before any approval")
	}

	s.move(first, approval.Assign)
	approved := s.move(first, approval.Approve)
	if approved.Assignee != "steward" || len(approved.History) != 3 || !slices.Equal(approved.Transitions("steward"), []string{"withdraw"}) || first.Closed() {
		t.Errorf("after approval: %+v", approved)
	}
	snapshot := s.store.Overrides("CUSTOMER")
	s.move(second, approval.Approve)
	s.move(third, approval.Approve)
	if len(snapshot["123"]) != 1 || !snapshot["123"][0].Changes[0].After.Value.Held() {
		t.Error("a snapshot changed")
	}
	s.expectOverrides(s.store, `balance=12345678901234567890.10 balance=null tags=["x",{"y":1e400}]`)
	s.move(second, approval.Withdraw)
	s.move(third, approval.Withdraw)
	for _, store := range []*taskstore.Store{s.store, s.open(s.broker)} {
		s.expectOverrides(store, "balance=12345678901234567890.10")
		s.expectList(store, true, "d", "c", "b", "a")
	}
	if s.move(first, approval.Withdraw); s.store.Overrides("CUSTOMER") != nil {
		t.Error("there are overrides after the last withdrawal")
	}

	var actions []string
	s.check(s.store.Notices(t.Context(), 0, func(n taskstore.Notice) error { actions = append(actions, n.Action); return nil }))
	if got := strings.Join(actions, " "); got != "approve approve approve withdraw withdraw withdraw" {
		t.Errorf("notices: %s", got)
	}
}

func TestWhatCannotBeApproved(t *testing.T) {
	s := newSite(t)
	for i, c := range []struct {
		after, by string
		want      error
	}{
		{`"fine"`, "agent", approval.ErrOwn},
		{`"[REDACTED]"`, "steward", task.ErrStandIn},
		{`["ask Fernholt (0VYFHPY9) first"]`, "steward", task.ErrStandIn},
	} {
		proposed := s.propose(fmt.Sprint(i), "CASE-1", "note", c.after)
		if _, err := s.store.Make(t.Context(), proposed.ChangeID, task.Move{Action: approval.Approve, By: c.by}); !errors.Is(err, c.want) {
			t.Errorf("%s by %s: %v, want %v", c.after, c.by, err, c.want)
		}
	}
	s.expectOverrides(s.store, "")
}

func TestTwoReplicasDecideOnce(t *testing.T) {
	s := newSite(t)
	other := s.open(brokertest.Join(t, s.broker.StateDir()))
	for i := range 20 {
		id := s.propose(fmt.Sprint(i), "CASE-1", "n", fmt.Sprint(i)).ChangeID
		var approved, rejected error
		var deciding sync.WaitGroup
		deciding.Go(func() { _, approved = s.store.Make(t.Context(), id, task.Move{Action: approval.Approve, By: "ann"}) })
		deciding.Go(func() { _, rejected = other.Make(t.Context(), id, task.Move{Action: approval.Reject, By: "bob"}) })
		deciding.Wait()
		if (approved == nil) == (rejected == nil) || !errors.Is(errors.Join(approved, rejected), approval.ErrState) {
			t.Fatalf("approval: %v; rejection: %v", approved, rejected)
		}
	}
}

func TestErasureTakesTheTasksAndLeavesTheOverrides(t *testing.T) {
	s := newSite(t)
	open := s.propose("call-one", "CASE-1", "status", `"GONE"`)
	approved := s.move(s.propose("call-two", "CASE-1", "status", `"ACTIVE"`), approval.Approve)
	s.propose("call-three", "CASE-2", "status", `"NEW"`)
	_, err := s.cases.Erase(t.Context(), "CASE-1")
	s.check(err)

	for _, store := range []*taskstore.Store{s.store, s.open(s.broker)} {
		s.expectList(store, false, "call-three")
		if left, err := store.List(t.Context(), true); err != nil || len(left) != 1 || left[0].ChangeID != approved.ChangeID || left[0].ID != "" {
			t.Errorf("the decided tasks should be the one whose override stands: %+v, %v", left, err)
		}
		s.expectOverrides(store, `status="ACTIVE"`)
		for _, id := range []string{open.ID, open.ChangeID, approved.ID, approved.DraftID} {
			if _, err := store.Find(t.Context(), id); !errors.Is(err, task.ErrNotFound) {
				t.Errorf("%s: %v", id, err)
			}
		}
	}

	// Whoever holds the keyring can open the events, and must find no way to a call.
	l, err := ledger.Open(t.Context(), s.broker, ledger.Config{Stream: "SCRIM_TASKS", Topic: "task"})
	s.check(err)
	var readable string
	s.check(l.Read(t.Context(), "*", 0, func(e ledger.Event) error { readable += string(e.Data); return nil }))
	if !strings.Contains(readable, "ACTIVE") {
		t.Fatal("the search does not find the override")
	}
	for _, link := range []string{"call-two", approved.ID, "0VYFHPY9", "agent", "GONE"} {
		if strings.Contains(readable, link) {
			t.Errorf("the keyring still reveals %s", link)
		}
	}

	if left := s.move(approved, approval.Withdraw); left.ID != "" || left.Case != "" || left.State != approval.Withdrawn {
		t.Errorf("what is left: %+v", left)
	}
	s.expectOverrides(s.store, "")
}

// BenchmarkOpen is what each short process pays for a thousand approved changes.
func BenchmarkOpen(b *testing.B) {
	s := newSite(b)
	for i := range 1000 {
		s.move(s.propose(fmt.Sprint(i), "CASE-1", "n", fmt.Sprint(i)), approval.Approve)
	}
	for b.Loop() {
		store, err := taskstore.Open(b.Context(), s.broker)
		s.check(err)
		store.Close()
	}
}
