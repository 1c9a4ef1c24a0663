package operator

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
)

// A Value is a real value of one field, as JSON, and the sources that hold it.
type Value struct {
	Value   jsontext.Value `json:"value"`
	Sources []string       `json:"sources"`

	key string // its normal form
}

// stewardsFields returns the fields of an entity whose real values an actor is shown beside those of a task's changes.
// Credentials and special categories are never among them.
func (o *Operator) stewardsFields(who Actor, e *policy.Entity) []*policy.Field {
	if e == nil {
		return nil
	}
	grant := o.parts.Policy().Access(who.Roles, "", policy.StewardTasks).Grant(e)
	return slices.DeleteFunc(slices.Clone(e.Fields), func(f *policy.Field) bool {
		return f.Class.Unnamed() || !who.keyholder && (grant == nil || !grant.Action(f).Shown())
	})
}

// namesOf returns the names of some fields, each once, in the configuration's order.
func namesOf(fields []*policy.Field) (names []string) {
	for _, f := range fields {
		if !slices.Contains(names, f.Leaf.Name) {
			names = append(names, f.Leaf.Name)
		}
	}
	return names
}

// valuesOf returns each different value that the sources hold under a name, in those of some fields that have it.
func valuesOf(now task.Reading, fields []*policy.Field, name string) (values []Value) {
	for i := range now.Subject.Rows {
		now.Subject.WalkRow(now.Entity, &now.Subject.Rows[i], func(c golden.Cell) {
			if c.Field == nil || c.Field.Leaf.Name != name || c.Blank() || !slices.Contains(fields, c.Field) {
				return
			}
			text := jsontext.Value(record.AppendJSON(nil, c.Value))
			at := slices.IndexFunc(values, func(v Value) bool { return slices.Equal(v.Value, text) })
			if at < 0 {
				at, values = len(values), append(values, Value{Value: text, key: c.Key()})
			}
			if source := c.Field.Record.Source; !slices.Contains(values[at].Sources, source) {
				values[at].Sources = append(values[at].Sources, source)
			}
		})
	}
	return values
}

const betweenFields = ", "

// noteFields puts in an act the names of the fields whose real values it shows.
func (a *act) noteFields(names []string) { a.note("fields", strings.Join(names, betweenFields)) }

// notedFields returns what noteFields put in an event's details.
func notedFields(details map[string]string) []string {
	return slices.DeleteFunc(strings.Split(details["fields"], betweenFields), func(name string) bool { return name == "" })
}
