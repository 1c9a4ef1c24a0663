package check_test

import (
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/enginetest"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
	"scrim/pipeline/privacy/pseudonym"
)

// right is the reply to the call that walk builds. It is written out, so that the renderer has no part in these tests.
const right = `{"id":"$ID","fields":{"name":"$NAME","email":"$EMAIL","phone":"[REDACTED]","balance":"1000 to under 10000","tier":"gold",` +
	`"note":"$NAME wrote to [EMAIL] today","home":{"city":"Cork","door":"[REDACTED]"},"cards":[{"brand":"V","number":"[REDACTED]"}]},` +
	`"rows":{"billing":[{"tier":"tin"},{"tier":"lead"}]},` +
	`"relations":{"orders":[{"id":"$ORDER","fields":{"id":7,"customer":"$ID","total":9.50}}]},` +
	`"sources":{"crm":"ANSWERED"},"findings":[{"field":"tier","kind":"INCONSISTENT","distinctValues":3}],"total":1,"partial":true}`

var standIns = func() *strings.Replacer {
	minter := pseudonym.New(enginetest.Case{}.Key())
	c1 := minter.Identity(pseudonym.Person{Entity: "CUSTOMER", ID: "C1"})
	return strings.NewReplacer("$ID", c1.ID(), "$NAME", c1.As(normalise.PersonName), "$EMAIL", minter.Token("EMAIL", "pat@example.com"),
		"$ORDER", minter.Identity(pseudonym.Person{Entity: "ORDER", ID: "7"}).ID())
}()

func walk(reply string, policyChanges ...string) *check.Walker {
	call := enginetest.Call("agent", "CUSTOMER", policyChanges...)
	root := enginetest.Add(call, "CUSTOMER", "C1", `crm {"name": "Patrick Murphy", "email": "pat@example.com", "phone": "0871234567",
		"balance": 1234.5, "password": "hunter2", "tier": "gold", "note": "Patrick Murphy wrote to x@other.org today",
		"home": {"city": "Cork", "door": "4711"}, "cards": [{"brand": "V", "number": "4242", "pin": "0000"}]}`,
		`billing {"tier": "tin"}`, `billing {"tier": "lead"}`)
	order := enginetest.Add(call, "ORDER", "7", `shop {"id": 7, "customer": "C1", "total": 9.50}`)
	root.Relations = []golden.Related{{Name: "orders", Nodes: []golden.Node{order}}}
	call.Set.Sources, call.Set.Partial, call.Set.Total, call.Set.Counted = []golden.Source{{Status: event.Answered}}, true, 1, true
	call.Findings = []engine.Finding{{Field: "tier", Kind: event.Inconsistent, Distinct: 3}}

	schema := map[string]bool{}
	for word := range strings.FieldsSeq("sources ANSWERED findings field kind INCONSISTENT distinctValues total partial") {
		schema[word] = true
	}
	w := check.New(call, schema)
	parsed, err := record.Parse([]byte(standIns.Replace(reply)))
	w.Reply(parsed, err, func(w *check.Walker, v record.Value) {
		w.Record(v, root, golden.LayoutOf(w.Owner(0).Grant, w.View, nil))
	})
	return w
}

func TestARightReplyPassesAndItsStandInsAreListedOnce(t *testing.T) {
	w := walk(right)
	if w.Violations != nil || strings.Join(w.Subjects, " ") != standIns.Replace("$ID $ORDER") {
		t.Errorf("violations %v, subjects %v", w.Violations, w.Subjects)
	}
}

func TestEachTamperingIsRefused(t *testing.T) {
	for name, test := range map[string]struct{ from, to, violation string }{
		"a real id":                    {`"id":"$ID"`, `"id":"C1"`, "wrongSubject"},
		"another's pseudonym":          {`"id":"$ORDER"`, `"id":"$ID"`, "wrongSubject"},
		"a real name":                  {`"name":"$NAME"`, `"name":"Patrick Murphy"`, "wrongStandIn"},
		"a real value for a token":     {`"$EMAIL"`, `"pat@example.com"`, "wrongStandIn"},
		"a real value for a redaction": {`"phone":"[REDACTED]"`, `"phone":"0871234567"`, "wrongStandIn"},
		"a real number for a band":     {`"1000 to under 10000"`, `1234.5`, "wrongStandIn"},
		"a real value in an object":    {`"door":"[REDACTED]"`, `"door":"4711"`, "wrongStandIn"},
		"a real value in a list":       {`"number":"[REDACTED]"`, `"number":"4242"`, "wrongStandIn"},
		"a real ref":                   {`"customer":"$ID"`, `"customer":"C1"`, "wrongStandIn"},
		"a removed field":              {`"tier":"gold"`, `"password":"[REDACTED]","tier":"gold"`, "withheldField"},
		"a removed field in a list":    {`"brand":"V"`, `"brand":"V","pin":"[REDACTED]"`, "withheldField"},
		"an own value left in text":    {`$NAME wrote`, `Patrick Murphy wrote`, "wrongText"},
		"an address left in text":      {`[EMAIL]`, `x@other.org`, "wrongText"},
		"more text":                    {` today`, ` today 4711`, "wrongText"},
		"a changed value":              {`"Cork"`, `"Cobh"`, "wrongText"},
		"a rounded number":             {`9.50`, `9.5`, "wrongText"},
		"a number as text":             {`9.50`, `"9.50"`, "wrongText"},
		"a changed row":                {`"lead"`, `"tin"`, "wrongText"},
		"an undeclared field":          {`"total":9.50`, `"total":9.50,"extra":1`, "unaccounted"},
		"an undeclared member":         {`"brand":"V"`, `"brand":"V","extra":1`, "unaccounted"},
		"a value as a name":            {`"crm":"ANSWERED"`, `"hunter2":"ANSWERED"`, "unaccounted"},
		"a value in a finding":         {`"field":"tier"`, `"field":"Patrick Murphy"`, "unaccounted"},
		"a value as a count":           {`"distinctValues":3`, `"distinctValues":4711`, "unaccounted"},
		"a wrong total":                {`"total":1`, `"total":2`, "unaccounted"},
		"a false flag":                 {`"partial":true`, `"partial":false`, "unaccounted"},
		"a missing field":              {`"tier":"gold",`, ``, "malformed"},
		"a missing element":            {`[{"brand":"V","number":"[REDACTED]"}]`, `[]`, "malformed"},
		"a missing row":                {`,{"tier":"lead"}`, ``, "malformed"},
		"a related record too many":    {`"orders":[`, `"orders":[{},`, "malformed"},
		"a part that looks whole":      {`,"partial":true`, ``, "malformed"},
		"a repeated name":              {`"total":1`, `"total":1,"total":1`, "malformed"},
		"no JSON":                      {`true}`, `true`, "malformed"},
	} {
		t.Run(name, func(t *testing.T) {
			if !strings.Contains(right, test.from) {
				t.Fatalf("the reply has no %s", test.from)
			}
			if w := walk(strings.Replace(right, test.from, test.to, 1)); w.Violations[test.violation] == 0 {
				t.Errorf("the violations are %v, without %s", w.Violations, test.violation)
			}
		})
	}
}

func TestAReplyThatIsRightForOneRoleIsRefusedForAnother(t *testing.T) {
	w := walk(right, `"purpose": "support"`, `"entities": {"CUSTOMER": {"hide": ["home.city"]}, "ORDER": {}}`)
	if w.Violations["withheldField"] != 1 {
		t.Errorf("with a hidden field, the violations are %v", w.Violations)
	}
}
