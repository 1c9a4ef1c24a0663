package check

import (
	"testing"

	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/detect"
	"scrim/test/testbed/must"
)

// Scrub and validate share the detectors, so a miss of theirs must be caught another way.
func TestOwnValuesAreCaughtWhenTheDetectorsMissThem(t *testing.T) {
	p := must.Get(policy.Compile(policy.Spec{
		Entities: policy.Ordered[policy.EntitySpec]{{Name: "CUSTOMER", Value: policy.EntitySpec{
			Records: policy.Ordered[policy.RecordSpec]{{Name: "crm", Value: policy.RecordSpec{Key: []string{"id"}, Fields: policy.Ordered[policy.FieldSpec]{
				{Name: "home", Value: policy.FieldSpec{Class: policy.Address}},
				{Name: "segment", Value: policy.FieldSpec{Class: policy.Confidential}},
				{Name: "label", Value: policy.FieldSpec{Class: policy.Public}},
				{Name: "note", Value: policy.FieldSpec{Class: policy.FreeText}},
			}}}},
		}}},
		Security: policy.SecuritySpec{
			Purposes: []string{"work"},
			Roles:    policy.Ordered[policy.RoleSpec]{{Name: "agent", Value: policy.RoleSpec{Capabilities: []policy.Capability{policy.ReadRecords}}}},
		},
	}))

	call := &engine.Call{Setting: engine.Setting{
		Policy: p, Scanner: must.Get(detect.New(detect.Config{})), Access: p.Access([]string{"agent"}, "work", policy.ReadRecords),
	}}
	// Its searcher has no subjects, and so knows none of this one's values.
	c := &Walker{Call: call, searcher: call.Searcher(), public: protected{streets: true}}

	subject := &golden.Subject{Rows: []golden.Row{{Values: []record.Value{
		record.StringValue("12 Main Street, Dublin 12"), record.StringValue("gold partner"), {}, {}}}}}
	owner := golden.Owner{Subject: subject, Model: p.Entities[0], Grant: call.Access.GrantAt(0)}
	label, note := owner.Model.Fields[2], owner.Model.Fields[3]
	for _, test := range []struct {
		field  *policy.Field
		text   string
		passes bool
	}{
		{label, "Deliver to 12 Main Street.", false}, {label, "112 Main Street", true}, {label, "Dublin 12", true},
		{label, "a gold partner since 2019", true}, {note, "a gold partner since 2019", false}, {note, "a partner since 2019", true},
	} {
		raw := golden.Cell{Subject: subject, Row: &subject.Rows[0], Field: test.field, Value: record.StringValue(test.text)}
		if got := c.readable(owner, raw.Value, raw, owner.Grant.Action(test.field)); got != test.passes {
			t.Errorf("%q, released unchanged as %s, passes: %t", test.text, test.field.Class, got)
		}
	}
}
