package golden_test

import (
	"slices"
	"testing"

	"scrim/pipeline/engine/enginetest"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
	"scrim/test/testbed/must"
)

func customer(rows ...string) golden.Owner {
	call := enginetest.Call("agent", "CUSTOMER")
	return call.Owner(enginetest.Add(call, "CUSTOMER", "C1", rows...).Subject)
}

func tier(s *golden.Subject, e *policy.Entity, view *policy.View) string {
	return string(record.AppendJSON(nil, s.Pick(e, view, e.Leaf("tier").Attribute).Value))
}

func TestWhichValueSurvives(t *testing.T) {
	three := []string{`crm {"tier": "a", "changed": "2024-01-01"}`, `billing {"tier": "bb", "changed": "2024-01-02"}`, `legacy {"tier": "bb"}`}
	for name, test := range map[string]struct {
		view, want string
		rows       []string
	}{
		"the first source's":       {"masters", `"a"`, three},
		"the view's own order":     {"billed", `"bb"`, three},
		"only the view's sources":  {"billed", `null`, three[2:]},
		"never null over a value":  {"masters", `"b"`, []string{`crm {"tier": null}`, `billing {"tier": "b"}`}},
		"only a first row":         {"masters", `"c"`, []string{`crm {}`, `crm {"tier": "a"}`, `legacy {"tier": "c"}`}},
		"the most recent":          {"recent", `"bb"`, three},
		"Unix seconds and a date":  {"recent", `"a"`, []string{`crm {"tier": "a", "changed": 1735689600}`, three[1]}},
		"an unknown time is old":   {"recent", `"bb"`, []string{`crm {"tier": "a"}`, three[1]}},
		"the most frequent":        {"frequent", `"bb"`, three},
		"a tie goes by precedence": {"frequent", `"a"`, three[:2]},
		"the most characters":      {"longest", `"abc"`, []string{`crm {"tier": "éé"}`, `billing {"tier": "abc"}`}},
	} {
		o := customer(test.rows...)
		if got := tier(o.Subject, o.Model, o.Model.View(test.view)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestAStewardsValueWinsInMasterViewsAndADraftsInNone(t *testing.T) {
	o := customer(`crm {"tier": "source"}`)
	field := o.Model.Leaf("tier").Fields[0]
	o.Rows = append(o.Rows, golden.Single(field, golden.FromAgent, record.StringValue("typed by an agent")),
		golden.Single(field, golden.FromSteward, record.StringValue("ok")))
	for view, want := range map[*policy.View]string{o.Model.Views[0]: `"ok"`, o.Model.View("longest"): `"ok"`, field.Record.View: `"source"`} {
		if got := tier(o.Subject, o.Model, view); got != want {
			t.Errorf("in %s, got %s", view.Name, got)
		}
	}
}

func TestEachRowThatSharesAKeyIsOneReading(t *testing.T) {
	o := customer(`crm {"tier": 1}`, `crm {"tier": 2}`, `billing {"tier": 3}`, `billing {"tier": 4}`)
	var got []string
	for reading := range o.Readings() {
		got = append(got, tier(reading, o.Model, o.Model.Record("crm").View)+tier(reading, o.Model, o.Model.Record("billing").View))
	}
	if !slices.Equal(got, []string{"13", "23", "14"}) || o.Surplus() != 2 || len(o.Rows) != 4 {
		t.Errorf("the readings are %v, of %d rows with a surplus of %d", got, len(o.Rows), o.Surplus())
	}
}

func TestADocumentFitsOnlyAsDeclared(t *testing.T) {
	crm := enginetest.Policy().Entity("CUSTOMER").Record("crm")
	for document, want := range map[string]bool{
		`{"id": 1, "home": null, "cards": [{"brand": "V"}]}`: true,
		`{"other": 1}`:              false,
		`{"cards": [{"other": 1}]}`: false,
		`{"tier": {"inner": 1}}`:    false,
		`{"home": "Cork"}`:          false,
	} {
		if _, fits := golden.Bind(crm, must.Get(record.Parse([]byte(document)))); fits != want {
			t.Errorf("%s fits: %t", document, fits)
		}
	}
}

func TestPublicValuesAreTestedAsTheyAreReleased(t *testing.T) {
	call := enginetest.Call("agent", "CUSTOMER")
	public := golden.Public{Access: call.Access, Scanner: call.Scanner, Minter: call.Minter()}
	enginetest.Add(call, "CUSTOMER", "C1", `crm {"name": "Patrick Murphy"}`)
	o := call.Owner(0)
	name := call.Minter().Identity(o.Person()).As(normalise.PersonName)
	for _, test := range []struct{ held, released, kept string }{
		{"gold", "gold", "gold"},
		{"for Patrick Murphy", "for " + name, "for \uffff"},
		{"card 4111 1111 1111 1111", "card [CARD]", "card \uffff"},
	} {
		cell := golden.Cell{Subject: o.Subject, Row: &o.Rows[0], Field: o.Model.Leaf("tier").Fields[0], Value: record.StringValue(test.held)}
		released, kept := public.Released(cell).Reveal(), public.Kept(cell).Reveal()
		if released != test.released || kept != test.kept || public.Fixed(o.Model, cell.Value) != (test.held == test.released) {
			t.Errorf("%q is released as %q, and kept as %q", test.held, released, kept)
		}
	}
	for operand, want := range map[string]bool{"gold": false, "[": true, "card": true, name: true} {
		if public.Quotes(operand) != want {
			t.Errorf("%q could be in a stand-in: %t", operand, !want)
		}
	}
}
