package render_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/enginetest"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
	"scrim/pipeline/privacy/pseudonym"
)

// standIns fills in what replaces customer C1's values.
var standIns = func() *strings.Replacer {
	minter := pseudonym.New(enginetest.Case{}.Key())
	c1 := minter.Identity(pseudonym.Person{Entity: "CUSTOMER", ID: "C1"})
	return strings.NewReplacer("$ID", c1.ID(), "$NAME", c1.As(normalise.PersonName), "$EMAIL", minter.Token("EMAIL", "pat@example.com"),
		"$ORDER", minter.Identity(pseudonym.Person{Entity: "ORDER", ID: "7"}).ID(), "$CRM", minter.Alias("crm"))
}()

func wantReply(t *testing.T, call *engine.Call, want string, write func(*render.Writer)) *render.Writer {
	t.Helper()
	w := render.New(call, nil)
	if got := string(w.Reply(write)); got != standIns.Replace(want) {
		t.Errorf("got  %s\nwant %s", got, standIns.Replace(want))
	}
	return w
}

func whole(w *render.Writer) *golden.Layout { return golden.LayoutOf(w.Owner(0).Grant, w.View, nil) }

func fields(w *render.Writer) { w.Golden(w.Owner(0), w.View) }

func TestEachValueGoesThroughItsFieldsAction(t *testing.T) {
	for name, test := range map[string]struct{ held, want string }{
		"pass":                  {`{"tier": "gold \"plus\""}`, `{"tier":"gold \"plus\""}`},
		"pass keeps digits":     {`{"tier": 12345678901234567890.10}`, `{"tier":12345678901234567890.10}`},
		"pseudonymise":          {`{"name": "Patrick Murphy"}`, `{"name":"$NAME"}`},
		"tokenise":              {`{"email": " Pat@Example.com"}`, `{"email":"$EMAIL"}`},
		"generalise":            {`{"balance": 1234.5}`, `{"balance":"1000 to under 10000"}`},
		"redact":                {`{"phone": 871234567}`, `{"phone":"[REDACTED]"}`},
		"remove":                {`{"password": "hunter2", "tier": true}`, `{"tier":true}`},
		"undeclared":            {`{"secret": "x"}`, `{}`},
		"null and blank":        {`{"name": " ", "email": null}`, `{"name":" ","email":null}`},
		"the policy's order":    {`{"region": "north", "tier": "gold"}`, `{"tier":"gold","region":"north"}`},
		"an object":             {`{"home": {"city": "Cork", "door": "4711"}}`, `{"home":{"city":"Cork","door":"[REDACTED]"}}`},
		"a null object":         {`{"home": null}`, `{"home":null}`},
		"empty shapes":          {`{"home": {}, "cards": []}`, `{"home":{},"cards":[]}`},
		"a list of objects":     {`{"cards": [{"pin": 1, "brand": "V", "number": 4}, null]}`, `{"cards":[{"brand":"V","number":"[REDACTED]"},null]}`},
		"a card in public text": {`{"tier": "see 4111 1111 1111 1111"}`, `{"tier":"see [CARD]"}`},
	} {
		t.Run(name, func(t *testing.T) {
			call := enginetest.Call("agent", "CUSTOMER")
			enginetest.Add(call, "CUSTOMER", "C1", "crm "+test.held)
			wantReply(t, call, test.want, fields)
		})
	}
}

func TestTextGetsTheStandInsOfItsRecord(t *testing.T) {
	call := enginetest.Call("agent", "CUSTOMER")
	enginetest.Add(call, "CUSTOMER", "C1", `crm {"name": "Patrick Murphy", "email": "pat@example.com", "password": "tr0ub4dor-3",
		"note": "Patrick Murphy wrote from pat@example.com, copying x@other.org, and quoted tr0ub4dor-3."}`)
	w := wantReply(t, call, `{"name":"$NAME","email":"$EMAIL","note":"$NAME wrote from $EMAIL, copying [EMAIL], and quoted [REDACTED]."}`, fields)

	replaced := 0
	for _, n := range w.Replaced {
		replaced += n
	}
	shown := map[string]bool{}
	for _, entry := range w.Shown {
		shown[entry.Value] = true
	}
	if values := slices.Sorted(maps.Keys(shown)); replaced != 4 || !slices.Equal(values, []string{"C1", "pat@example.com"}) {
		t.Errorf("it counts %v as replaced, and stand-ins of %q as shown", w.Replaced, values)
	}
}

func TestTextIsWithheldWhenItsSubjectsSecretsCouldNotBeRead(t *testing.T) {
	call := enginetest.Call("agent", "CUSTOMER")
	enginetest.Add(call, "CUSTOMER", "C1", `crm {"tier": "gold", "note": "all is well"}`)
	call.Set.Subjects[0].Incomplete, call.Set.Partial = true, true
	wantReply(t, call, `{"tier":"gold","note":"[REDACTED]","partial":true}`, fields)
}

func TestARoleGetsNeitherHiddenFieldsNorTheSourcesNames(t *testing.T) {
	call := enginetest.Call("regional", "CUSTOMER")
	node := enginetest.Add(call, "CUSTOMER", "C1", `crm {"tier": "gold", "region": "north"}`)
	call.Set.Sources = []golden.Source{{Index: 0, Status: event.Answered}}
	wantReply(t, call, `{"id":"$ID","fields":{"region":"north"},"provenance":{"region":"$CRM"},"sources":{"$CRM":"ANSWERED"}}`, func(w *render.Writer) {
		w.Record(node, whole(w), render.Extras{Provenance: true})
		w.Sources()
	})
}

func TestARecordHasAllItsRowsAndItsRelatedRecords(t *testing.T) {
	call := enginetest.Call("agent", "CUSTOMER")
	node := enginetest.Add(call, "CUSTOMER", "C1", `billing {"name": "Pat Murphy", "tier": "gold"}`, `billing {"tier": "tin"}`)
	order := enginetest.Add(call, "ORDER", "7", `shop {"id": 7, "customer": "C1", "total": 9.50}`)
	node.Relations = []golden.Related{{Name: "orders", Nodes: []golden.Node{order}}}
	const want = `{"id":"$ID","fields":{"name":"$NAME","tier":"gold"},"rows":{"billing":[{"name":"$NAME","tier":"gold"},{"tier":"tin"}]},` +
		`"relations":{"orders":[{"id":"$ORDER","fields":{"id":7,"customer":"$ID","total":9.50},"relations":{}}]}}`
	wantReply(t, call, want, func(w *render.Writer) { w.Record(node, whole(w), render.Extras{Relations: true}) })
}

func TestOnlyReleasedValuesThatDifferAreAConflict(t *testing.T) {
	call := enginetest.Call("agent", "CUSTOMER")
	enginetest.Add(call, "CUSTOMER", "C1", `crm {"name": "Patrick Murphy", "tier": "gold"}`, `billing {"name": "Ann Other", "tier": "tin"}`)
	wantReply(t, call, `{"tier":{"crm":"gold","billing":"tin"}}`, func(w *render.Writer) {
		for _, a := range w.Entity.Attributes {
			w.Alternatives(a.Name, w.Conflict(w.Owner(0), a))
		}
	})
}

// Its token would tell the agent whether it had guessed the real value.
func TestAProtectedValueThatAnAgentTypedIsRedacted(t *testing.T) {
	call := enginetest.Call("agent", "CUSTOMER")
	enginetest.Add(call, "CUSTOMER", "C1")
	email := call.Entity.Leaf("email")
	row := golden.Single(email.Fields[0], golden.FromAgent, record.StringValue("pat@example.com"))
	wantReply(t, call, `{"after":"[REDACTED]"}`, func(w *render.Writer) { w.Holding("after", w.Owner(0), row.Holding(w.Entity, email.Attribute)) })
}
