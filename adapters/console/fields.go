package console

import (
	"slices"
	"strings"

	"scrim/audit/event"
	"scrim/audit/index"
	"scrim/pipeline/model/policy"
)

// replyFields says what was done to the fields of a call's reply.
type replyFields struct {
	Fields []treated
	// Exact says that the reply held these fields. Otherwise they are all that it could have held.
	Exact  bool
	MadeBy *event.JobResult
}

// treated is what scrub did to one field.
type treated struct{ Entity, Source, Path, Class, Action string }

// An account is the facts of one call that bear on its fields. Any can be missing.
type account struct {
	asked   event.Event
	plan    []event.Rule
	release *event.Release
}

func accountOf(entries []index.Entry) (a account) {
	for _, entry := range entries {
		switch e := entry.Event; {
		case e.Request != nil:
			a.asked = *e
		case e.Treatment != nil:
			a.plan = e.Treatment.Plan
		case e.Release != nil && e.Outcome == event.OK:
			a.release = e.Release
		}
	}
	return a
}

func (v *visit) replyFields(entries []index.Entry) (shown replyFields) {
	a := accountOf(entries)
	if a.release != nil && a.release.Result != nil {
		shown.MadeBy = a.release.Result
		entries, _ = v.index.Events(v.r.Context(), shown.MadeBy.Call) // without them, the timeline still names the fields
		a = accountOf(entries)
	}
	for _, rule := range a.plan {
		for _, field := range rule.Fields {
			source, path, _ := strings.Cut(field, ":")
			shown.Fields = append(shown.Fields, treated{rule.Entity, source, path, rule.Class, rule.Action})
		}
	}
	if a.release == nil || a.release.Fields == nil || shown.Fields == nil {
		return shown
	}
	if p, err := v.version(a.asked.Policy); err == nil { // if not, the page's replay says why
		shown.Exact, shown.Fields = true, slices.DeleteFunc(shown.Fields, func(t treated) bool { return !a.holds(p.Policy, t) })
	}
	return shown
}

// holds reports whether a declared field is one that the reply was made of.
func (a account) holds(p *policy.Policy, t treated) bool {
	asked, e := a.asked.Request, p.Entity(t.Entity)
	oneSource := asked.Source != "" && t.Entity == a.asked.Entity && len(asked.Relations)+len(asked.Uses) == 0
	if e == nil || oneSource && t.Source != asked.Source || !policy.Action(t.Action).Shown() {
		return false
	}
	return slices.ContainsFunc(e.Fields, func(f *policy.Field) bool {
		return f.Record.Source == t.Source && f.Path.String() == t.Path && a.release.Holds(e.Name, f.Leaf.Name)
	})
}
