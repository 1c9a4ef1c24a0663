package operator

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
)

// An Override is the approved change that decides one field of the golden record.
type Override struct {
	Field    string         `json:"field"`
	ChangeID string         `json:"changeId"`
	By       string         `json:"by"`             // who approved it
	Value    jsontext.Value `json:"value,omitzero"` // only where real values are shown
}

// inForce returns the overrides of a task's fields, whichever task they come from. A field without one has its
// sources' value. Overrides that the reading shows to be out of date do not count.
func (o *Operator) inForce(ctx context.Context, t *task.Task, now *task.Reading) (found []Override, err error) {
	if err := o.parts.Tasks.Current(); err != nil {
		return nil, err
	}
	for _, change := range t.Changes {
		for _, standing := range slices.Backward(o.parts.Tasks.Overrides(t.Entity)[t.Subject.Reveal()]) {
			i := slices.IndexFunc(standing.Changes, func(c task.Change) bool { return c.Field == change.Field })
			if i < 0 || now != nil && now.Judge(standing.Basis, standing.Changes) != task.Unchanged {
				continue
			}
			approved, err := o.parts.Tasks.Find(ctx, standing.ChangeID)
			if err != nil {
				return nil, err
			}
			value := record.AppendJSON(nil, standing.Changes[i].After.Value)
			found = append(found, Override{change.Field, standing.ChangeID, approved.Approver(), value})
			break
		}
	}
	return found, nil
}

func withoutValues(overrides []Override) []Override {
	overrides = slices.Clone(overrides)
	for i := range overrides {
		overrides[i].Value = nil
	}
	return overrides
}

// InForce returns the override of one of the task's fields, or nil if it has the sources' value.
func (t Task) InForce(field string) *Override {
	if i := slices.IndexFunc(t.Overrides, func(o Override) bool { return o.Field == field }); i >= 0 {
		return &t.Overrides[i]
	}
	return nil
}
