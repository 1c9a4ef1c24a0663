package operator

import (
	"slices"

	"scrim/audit/export"
	"scrim/audit/index"
	"scrim/audit/journal"
	"scrim/pipeline/model/policy"
)

// Exporter returns the exporter of a log, whose reports count each disagreement once.
func Exporter(j *journal.Journal, x *index.Index) export.Exporter {
	return export.Exporter{Journal: j, Index: x, Repeats: func(documents [][]byte) map[string]bool {
		var policies []*policy.Policy
		for _, document := range documents {
			if _, p, err := policy.ReadDocument(document); err == nil { // a report is still due without it
				policies = append(policies, p)
			}
		}
		return Conflicts(policies...)
	}}
}

// Conflicts has the name of each field under which a finding is recorded only when its
// sources differ. It is true where that finding repeats one of a comparison, in
// every entity and policy that has the field.
func Conflicts(policies ...*policy.Policy) map[string]bool {
	repeats, comparisons := map[string]bool{}, []string{}
	for _, p := range policies {
		for _, e := range p.Entities {
			var compared []*policy.Field
			for _, c := range e.Comparisons {
				compared, comparisons = append(compared, c.Fields...), append(comparisons, c.Name)
			}
			for _, f := range e.Fields {
				name := f.Slot.Attribute.Name
				if so, seen := repeats[name]; len(f.Leaf.Fields) > 1 && (so || !seen) {
					repeats[name] = slices.Contains(compared, f)
				}
			}
		}
	}
	for _, name := range comparisons {
		delete(repeats, name)
	}
	return repeats
}
