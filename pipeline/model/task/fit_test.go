package task_test

import (
	"testing"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
	"scrim/pipeline/privacy/normalise"
	"scrim/test/testbed/must"
)

func TestATypedValueMustFitItsField(t *testing.T) {
	for _, c := range []struct {
		field                policy.FieldSpec
		inSource             query.Type
		before, fits, misfit string
		holds                string
	}{
		{policy.FieldSpec{Layout: "DD/MM/YYYY"}, "", `null`, `"01/02/1990"`, `"31/02/1990"`, "a date"},
		{policy.FieldSpec{Type: query.TypeDateTime}, "", `null`, `"1990-02-01T10:00:00Z"`, `"not a date"`, "a date"},
		{policy.FieldSpec{}, "", `"1990-02-01"`, `null`, `19`, "a date"},
		{policy.FieldSpec{}, query.TypeInteger, `null`, `"12"`, `1.5`, "a whole number"},
		{policy.FieldSpec{}, "", `3`, `1.5`, `"lots"`, "a number"},
		{policy.FieldSpec{}, "", `true`, `false`, `"perhaps"`, "true or false"},
		{policy.FieldSpec{Namespace: normalise.Email}, "", `null`, `"jo@example.com"`, `"jo at home"`, "an e-mail address"},
		{policy.FieldSpec{Namespace: normalise.Phone}, "", `null`, `"+353 87 123 4567"`, `"ask Jo"`, "a phone number"},
		{policy.FieldSpec{}, query.TypeString, `"1990-02-01"`, `"anything"`, `12`, ""},
	} {
		c.field.Class = policy.Public
		crm := policy.RecordSpec{Key: []string{"id"}, Fields: policy.Ordered[policy.FieldSpec]{{Name: "f", Value: c.field}}}
		entity := policy.EntitySpec{Records: policy.Ordered[policy.RecordSpec]{{Name: "crm", Value: crm}}}
		e := must.Get(policy.Compile(policy.Spec{
			Entities: policy.Ordered[policy.EntitySpec]{{Name: "E", Value: entity}}, Security: policy.SecuritySpec{Purposes: []string{"work"}},
		})).Entities[0]
		now := task.Reading{Entity: e, Types: map[*policy.Record]map[string]query.Type{e.Records[0]: {"f": c.inSource}}}
		held := func(text string) task.Held {
			return task.Held{Source: "crm", Value: must.Get(record.Parse([]byte(text)))}
		}
		for after, want := range map[string]string{c.fits: "", c.misfit: c.holds} {
			if got := now.Misfit(task.Change{Field: "f", Before: held(c.before), After: held(after), Typed: true}); got != want {
				t.Errorf("%s in place of %s is said not to be %q, want %q", after, c.before, got, want)
			}
		}
	}
}
