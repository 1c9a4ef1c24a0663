package replay

import (
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/pipeline/engine/enginetest"
	"scrim/test/testbed/must"
)

func TestWhyRefusedNamesJustWhatWasAtFault(t *testing.T) {
	p := must.Get(read([]byte(enginetest.Document))).Policy
	const allowed = `{"field":"region","operator":"EQ"}`
	for _, test := range []struct{ role, tool, facts, want string }{
		{"agent", "findRecords", `"conditions":[` + allowed + `]`, ""},
		{"agent", "", ``, "The caller named a tool that does not exist. Its name is not recorded."},
		{"agent", "findDisagreements", ``, "findDisagreements needs the capability FIND_RECORDS and, in the same role, COMPARE_ENTITY_SOURCES. " +
			"The caller's roles (agent) lack that. Roles that could call it: none."},
		{"regional", "getRecord", `"defaultPurpose":true`,
			"The token names no purpose, and none of its roles has a default one. The policy's purposes: support, research."},
		{"clerk", "getRecord", ``,
			"The entity CUSTOMER is not granted to the caller's roles (clerk). The caller could use: ORDER. Roles that could use it with this tool: agent, regional."},
		{"agent", "findRecords", `"conditions":[` + allowed + `,{"field":"phone","operator":"EQ"},{"field":"phone","operator":"GT"}],"sort":["region","name"]`,
			"The filter phone GT was refused: for the caller, CUSTOMER.phone has the action redact and the search grant exact. " +
				"Sorting by name was refused: for the caller, CUSTOMER.name has the action pseudonymise and the search grant none."},
		{"agent", "aggregateRecords", `"uses":[{"entity":"ORDER","field":"customer.balance","as":"measured"}]`,
			"Calculating with customer.balance was refused: for the caller, CUSTOMER.balance has the action generalise and the search grant none."},
		{"regional", "findRecords", `"fields":["region","tier"]`,
			"Asking for tier was refused: the field is hidden from the caller's roles, removed, or outside the view."},
		{"agent", "findRecords", `"fields":["region"],"defect":"field"`, "The caller named a field that does not exist. What was typed is not recorded."},
		{"agent", "findRecords", `"defect":"pagination"`, "The argument pagination is not as the tool's schema describes it. What was typed is not recorded."},
		{"agent", "findRecords", `"standing":{"paused":true}`, "A pause covered this tool, principal or case."},
	} {
		facts := strings.TrimSuffix(`"view":"masters",`+test.facts, ",")
		e := must.Get(event.Decode([]byte(`{"v":1,"purpose":"support","entity":"CUSTOMER","request":{` + facts + `}}`)))
		e.Roles, e.Tool = []string{test.role}, test.tool
		if got := strings.Join(WhyRefused(p, e), " "); got != test.want {
			t.Errorf("%s, %s, %s:\n%s", test.role, test.tool, test.facts, got)
		}
	}
}
