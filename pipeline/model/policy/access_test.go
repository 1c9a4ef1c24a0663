package policy_test

import (
	"slices"
	"testing"

	"scrim/pipeline/engine/enginetest"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

func customers(p *policy.Policy, purpose string, roles ...string) *policy.Grant {
	return p.Access(roles, purpose, policy.ReadRecords).Grant(p.Entity("CUSTOMER"))
}

func TestAFieldsActionAndSearchGrant(t *testing.T) {
	p := enginetest.Policy()
	for _, test := range []struct {
		role, purpose, field string
		action               policy.Action
		search               policy.Search // none if the field is not seen
	}{
		{"agent", "support", "tier", policy.Pass, policy.SearchAny},
		{"agent", "support", "note", policy.Scan, policy.SearchNone},
		{"agent", "support", "name", policy.Pseudonymise, policy.SearchNone},
		{"agent", "support", "email", policy.Tokenise, policy.SearchNone},
		{"agent", "support", "phone", policy.Redact, policy.SearchExact},
		{"agent", "support", "password", policy.Remove, ""},
		{"agent", "research", "email", policy.Redact, policy.SearchNone}, // the purpose's profile is stricter than the field
		{"agent", "research", "note", policy.Redact, policy.SearchNone},
		{"regional", "support", "tier", policy.Hide, ""},
	} {
		grant := customers(p, test.purpose, test.role)
		l := grant.Entity.Leaf(test.field)
		if action := grant.Action(l.Fields[0]); action != test.action || grant.Search(l) != test.search || grant.Sees(l) != (test.search != "") {
			t.Errorf("%+v: got %s and %q", test, action, grant.Search(l))
		}
	}
}

func TestTheNarrowestStatedSearchGrantWins(t *testing.T) {
	spec := enginetest.Policy().Spec
	records := spec.Entities[0].Value.Records
	records[0].Value.Fields[0].Value.Search, records[1].Value.Fields[0].Value.Search = policy.SearchAny, policy.SearchPartial
	p, err := policy.Compile(spec)
	if err != nil {
		t.Fatal(err)
	}
	if got := customers(p, "support", "agent").Search(p.Entity("CUSTOMER").Leaf("name")); got != policy.SearchPartial {
		t.Errorf("got %s", got)
	}
}

func TestOneRolesToolNeverReachesAnothersData(t *testing.T) {
	p := enginetest.Policy(`"clerk": {"capabilities": ["READ_RECORDS"]`, `"clerk": {"capabilities": ["READ_TASKS"]`)
	customer := p.Entity("CUSTOMER")
	access := p.Access([]string{"agent", "clerk", "unknown"}, "support", policy.ReadTasks)
	if !slices.Equal(access.Roles, []string{"clerk"}) || access.Grant(customer) != nil || access.Grant(p.Entity("ORDER")) == nil {
		t.Errorf("the roles are %v, with %d entities", access.Roles, len(access.Entities()))
	}
	if access.Follows(customer.Relation("orders")) {
		t.Error("a relation is followed from an entity that is not granted")
	}
}

func TestOneRolesRowsAreNeverSeenWithAnothersFields(t *testing.T) {
	const southern = `"clerk": {"capabilities": ["READ_RECORDS"], "entities": {"CUSTOMER": {"rows": [{"field": "region", "value": "south"}]}, `
	p := enginetest.Policy(`"clerk": {"capabilities": ["READ_RECORDS"], "entities": {`, southern)
	tier := p.Entity("CUSTOMER").Leaf("tier")
	if grant := customers(p, "support", "regional", "clerk"); grant.Sees(tier) || len(grant.Rows) != 2 {
		t.Errorf("with two narrow roles, tier is seen: %t, under %d lists of rules", grant.Sees(tier), len(grant.Rows))
	}
	if grant := customers(p, "support", "regional", "agent"); !grant.Sees(tier) || grant.Rows != nil {
		t.Errorf("with a role that sees all, tier is seen: %t, under %d lists of rules", grant.Sees(tier), len(grant.Rows))
	}
}

func TestARowRuleOnAClaim(t *testing.T) {
	for _, test := range []struct {
		operator string
		claim    []string
		holds    bool
	}{
		{"EQ", []string{"south", "north"}, true}, {"EQ", []string{"south"}, false}, {"EQ", nil, false},
		{"NE", []string{"south", "north"}, false}, {"NE", []string{"south"}, true}, {"NE", nil, false},
	} {
		p := enginetest.Policy(`"claim": "region"`, `"claim": "region", "operator": "`+test.operator+`"`)
		filter := customers(p, "support", "regional").Rows[0][0].Filter(&policy.Caller{Claims: map[string][]string{"region": test.claim}})
		if filter.Matches(func(leaf *query.Filter) bool { return leaf.Holds(record.StringValue("north")) }) != test.holds {
			t.Errorf("%+v is wrong for a customer in the north", test)
		}
	}
}

func TestWhatARealIDMayBeUsedFor(t *testing.T) {
	for declared, want := range map[string]policy.KeyUse{
		`{"class": "PUBLIC"}`:                           policy.KeyOpen,
		`{"class": "GOVERNMENT_ID", "search": "exact"}`: policy.KeyGuessed,
		`{"class": "GOVERNMENT_ID"}`:                    policy.KeyClosed,
		`{"class": "CREDENTIAL"}`:                       policy.KeyClosed,
	} {
		p := enginetest.Policy(`"id": {"class": "PUBLIC"}`, `"id": `+declared)
		access := p.Access([]string{"agent"}, "support", policy.ReadRecords)
		if got := access.Key(p.Entity("ORDER")); got != want || access.Key(p.Entity("CUSTOMER")) != policy.KeyOpen {
			t.Errorf("a key declared as %s has use %d, want %d", declared, got, want)
		}
	}
}

func TestAPurposeIsStatedOrARolesDefault(t *testing.T) {
	p := enginetest.Policy()
	for _, test := range [][3]string{{"agent", "", "support"}, {"agent", "research", "research"}, {"agent", "fun", ""}, {"clerk", "", ""}} {
		if got := p.Purpose(test[:1], test[1]); got != test[2] {
			t.Errorf("%q: got %q", test, got)
		}
	}
}
