package read_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/pipeline/decide"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/allowance"
	"scrim/pipeline/engine/enginetest"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/test/testbed/must"
)

// A table does the least that query.Table allows: it gives every row, and searches two at a time in no order.
type table struct {
	rows []record.Value
	err  error
}

func (t table) Types(context.Context) (map[string]query.Type, error) { return nil, t.err }

func (t table) Lookup(context.Context, []query.Match, int) ([]record.Value, error) {
	return t.rows, t.err
}

func (t table) Search(_ context.Context, s query.Search) (query.Page, error) {
	from, _ := strconv.Atoi(s.After)
	page := query.Page{Rows: t.rows[from:min(from+2, len(t.rows))]}
	if from+2 < len(t.rows) {
		page.Next = strconv.Itoa(from + 2)
	}
	return page, t.err
}

type noOverrides struct{}

func (noOverrides) Review(context.Context, task.Override, task.Reading) error { return nil }

func (noOverrides) Merges(string) task.Merges                   { return task.Merges{} }
func (noOverrides) Overrides(string) map[string][]task.Override { return nil }

var data = map[string]string{
	"crm": `[{"id": "C3", "region": "south", "tier": "tin"}, {"id": "C1", "region": "north", "tier": "gold", "phone": "0871234567"},
		{"id": "C2", "region": "north", "email": "pat@example.com"}]`,
	"billing": `[{"id": "C1", "tier": "tin"}, {"id": "C2", "tier": "gold"}, {"id": "C4", "tier": "lead"}]`,
	"legacy":  `[]`,
	"shop":    `[{"id": 10, "customer": "C1", "total": 5}, {"id": 9, "customer": "C1", "total": 70}, {"id": 11, "customer": "C3", "total": 8}]`,
}

// A fetch is one call's reads. Its caller's region is the north.
type fetch struct {
	*engine.Call
	tables     map[string]query.Table
	mayGuess   bool
	facts      *event.Read
	code       event.Code
	notAllRead bool
}

func newFetch(role, entity string) *fetch {
	f := &fetch{Call: enginetest.Call(role, entity), tables: map[string]query.Table{}, mayGuess: true}
	f.Caller.Claims = map[string][]string{"region": {"north"}}
	for source, rows := range data {
		f.hold(source, rows)
	}
	return f
}

func (f *fetch) hold(source, rows string) {
	f.tables[source] = table{rows: must.Get(record.Parse([]byte(rows))).Items()}
}

func (f *fetch) run(t *testing.T, work func(*read.Session) error) *fetch {
	t.Helper()
	sources := read.Sources{Tables: map[*policy.Record]query.Table{}, Overrides: noOverrides{}, Memory: new(allowance.Allowance)}
	for _, e := range f.Policy.Entities {
		for _, r := range e.Records {
			sources.Tables[r] = f.tables[r.Source]
		}
	}
	session := sources.Open(t.Context(), f.Call, func(int) (bool, error) { return f.mayGuess, nil })
	defer session.End()
	must.OK(t, work(session))
	f.facts = session.Finish()
	f.code, f.notAllRead = decide.Fetch(f.facts)
	return f
}

func get(id string, relations ...engine.Branch) func(*read.Session) error {
	return func(s *read.Session) error { return s.Get(record.StringValue(id), relations) }
}

func find(filter query.Filter) func(*read.Session) error {
	return func(s *read.Session) error {
		return s.Find(&engine.Search{Filter: filter, Paging: engine.Paging{Limit: 30}}, nil)
	}
}

func equal(field, value string) query.Filter {
	return query.Filter{Operator: query.Eq, Field: field, Value: record.StringValue(value)}
}

func (f *fetch) ids(nodes []golden.Node) string {
	var ids []string
	for _, node := range nodes {
		ids = append(ids, f.Set.Subjects[node.Subject].ID.Reveal())
	}
	return strings.Join(ids, " ")
}

// want checks the roots' ids, or else the refusal.
func (f *fetch) want(t *testing.T, want string) {
	t.Helper()
	got := string(f.code)
	if got == "" {
		got = f.ids(f.Set.Roots)
	}
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASubjectGetsItsOwnRowsAndNoOthers(t *testing.T) {
	f := newFetch("agent", "CUSTOMER").run(t, get("C1"))
	f.want(t, "C1")
	want := []golden.Source{{Index: 0, Status: event.Answered}, {Index: 1, Status: event.Answered}, {Index: 2, Status: event.NoData}}
	if len(f.Set.Subjects) != 1 || len(f.Set.Subjects[0].Rows) != 2 || !slices.Equal(f.Set.Sources, want) {
		t.Errorf("%d subjects, from %v", len(f.Set.Subjects), f.Set.Sources)
	}
	newFetch("agent", "CUSTOMER").run(t, get("C9")).want(t, "NOT_FOUND")
}

func TestAFilterIsOfGoldenValues(t *testing.T) {
	newFetch("agent", "CUSTOMER").run(t, find(query.Filter{})).want(t, "C1 C2 C3 C4")
	newFetch("agent", "CUSTOMER").run(t, find(equal("tier", "gold"))).want(t, "C1 C2")
	newFetch("agent", "CUSTOMER").run(t, find(equal("tier", "tin"))).want(t, "C3") // C1's tin lost to another source's value
	newFetch("agent", "CUSTOMER").run(t, find(query.Filter{Operator: query.IsNull, Field: "region"})).want(t, "C4")
}

func TestAPageIsSortedAndCounted(t *testing.T) {
	f := newFetch("agent", "ORDER").run(t, func(s *read.Session) error {
		return s.Find(&engine.Search{Sort: []query.Sort{{Field: "total", Descending: true}}, Paging: engine.Paging{Offset: 1, Limit: 1, Total: true}}, nil)
	})
	if f.want(t, "11"); f.Set.Total != 3 || f.Set.Next != 2 {
		t.Errorf("the total is %d, and the next page starts at %d", f.Set.Total, f.Set.Next)
	}
}

func TestRelatedRecordsComeInTheOrderOfTheirKeys(t *testing.T) {
	f := newFetch("agent", "CUSTOMER").run(t, get("C1", engine.Branch{Name: "orders", Search: engine.Search{Paging: engine.Paging{Limit: 30}}}))
	if got := f.ids(f.Set.Roots[0].Relations[0].Nodes); got != "9 10" || f.facts.Subjects != 3 {
		t.Errorf("the orders are %q, among %d subjects", got, f.facts.Subjects)
	}
}

func TestRowRulesHoldOnEveryWayIn(t *testing.T) {
	newFetch("regional", "CUSTOMER").run(t, get("C3")).want(t, "NOT_FOUND")
	newFetch("regional", "CUSTOMER").run(t, find(query.Filter{})).want(t, "C1 C2")
	newFetch("regional", "ORDER").run(t, get("11")).want(t, "NOT_FOUND")
	newFetch("regional", "ORDER").run(t, find(query.Filter{})).want(t, "9 10")
}

func TestASourceThatIsDownIsNeverTakenToHoldNothing(t *testing.T) {
	without := func(source, role, entity string) *fetch {
		f := newFetch(role, entity)
		f.tables[source] = table{err: errors.New("down")}
		return f
	}
	f := without("billing", "agent", "CUSTOMER").run(t, get("C1"))
	if f.want(t, "C1"); !f.notAllRead {
		t.Error("the reply is not partial")
	}
	without("billing", "agent", "CUSTOMER").run(t, get("C4")).want(t, "SOURCES_UNAVAILABLE")
	without("crm", "regional", "CUSTOMER").run(t, get("C1")).want(t, "SOURCES_UNAVAILABLE") // the row rule cannot be decided
	without("shop", "agent", "ORDER").run(t, find(query.Filter{})).want(t, "SOURCES_UNAVAILABLE")
}

func TestAnUndeclaredFieldRefusesOnlyCallsThatWouldReleaseItsRow(t *testing.T) {
	for id, want := range map[string]string{"C1": "UNCLASSIFIED_FIELD", "C2": "C2"} {
		f := newFetch("agent", "CUSTOMER")
		f.hold("legacy", `[{"id": "C1", "secret": 1}]`)
		f.run(t, get(id)).want(t, want)
	}
}

func TestPseudonymsAndTokensFindWhatTheyStandFor(t *testing.T) {
	minter, c1 := pseudonym.New(enginetest.Case{}.Key()), pseudonym.Person{Entity: "CUSTOMER", ID: "C1"}
	identity, token := minter.Identity(c1), minter.Token("EMAIL", "pat@example.com")
	inCase := func(entity string) *fetch {
		f := newFetch("agent", entity)
		f.Case = enginetest.Case{identity.Handle(): identity.Entry(c1), token: {Kind: pseudonym.KindToken, Scope: "EMAIL", Value: "pat@example.com"}}
		return f
	}
	inCase("CUSTOMER").run(t, get(identity.ID())).want(t, "C1")
	inCase("CUSTOMER").run(t, find(equal("email", token))).want(t, "C2")
	inCase("ORDER").run(t, find(equal("customer", identity.ID()))).want(t, "9 10")
	inCase("ORDER").run(t, get(identity.ID())).want(t, "NOT_FOUND")
	newFetch("agent", "CUSTOMER").run(t, get(identity.ID())).want(t, "NOT_FOUND") // in another case
}

func TestGuessesAreReservedBeforeAnyReadAndWrongOnesCounted(t *testing.T) {
	either := func() query.Filter {
		return query.Filter{Operator: query.Or, Conditions: []query.Filter{equal("phone", "0871234567"), equal("phone", "0870000000")}}
	}
	f := newFetch("agent", "CUSTOMER").run(t, find(either()))
	if f.want(t, "C1"); f.facts.Guesses != 2 || f.facts.WrongGuesses != 1 {
		t.Errorf("%d guesses, %d wrong", f.facts.Guesses, f.facts.WrongGuesses)
	}
	f = newFetch("agent", "CUSTOMER")
	f.mayGuess = false
	if f.run(t, find(either())); f.facts.Sources != nil || f.Set.Subjects != nil {
		t.Errorf("with no guess left, it read %v", f.facts.Sources)
	}
}
