package correlate

import (
	"slices"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/detect"
)

// flagInstructions looks at every value that the reply could show as text.
func (c *correlator) flagInstructions() {
	set := &c.call.Set
	views := make([]*policy.View, len(set.Subjects)) // nil for the default one
	selection := c.call.Selection()
	for _, root := range set.Roots {
		views[root.Subject] = selection
		if len(root.Relations) > 0 {
			views[root.Subject] = nil // a relation may lead back to it
		}
	}
	for i := range set.Subjects {
		c.flagSubject(i, views[i])
	}
}

func (c *correlator) flagSubject(index int, view *policy.View) {
	s := &c.call.Set.Subjects[index]
	e := c.policy.Entities[s.Entity]
	grant := c.call.Access.Grant(e)
	var flagged map[*policy.Leaf][]holding
	for i := range s.Rows {
		row := &s.Rows[i]
		s.WalkRow(e, row, func(cell golden.Cell) {
			f := cell.Field
			if cell.Value.Kind() != record.String || !grant.Action(f).Readable() || !detect.Instruction(cell.Value.Reveal()) || !c.released(cell, view) {
				return
			}
			if flagged == nil {
				flagged = map[*policy.Leaf][]holding{}
			}
			flagged[f.Leaf] = append(flagged[f.Leaf], holding{source: f.Record.SourceIndex, values: []value{valueOf(cell)}})
		})
	}
	if flagged == nil {
		return
	}
	if c.facts.Instructions == nil {
		c.facts.Instructions = map[string]int{}
	}
	for _, l := range e.Leaves {
		if held := flagged[l]; held != nil {
			groups := partition(held).groups
			name := e.Name + "." + l.Name
			if slices.ContainsFunc(l.Fields, func(f *policy.Field) bool { return f.Class.Unnamed() }) {
				name = e.Name // the agent must be warned, but the log must not say who has this field
			}
			c.facts.Instructions[name] += len(held)
			c.call.Findings = append(c.call.Findings, pipeline.Finding{
				Subject: index, Field: l.Name, Namespace: noNamespace, Kind: event.SuspectedInstruction,
				Groups: groups, Distinct: len(groups), Detail: details[event.SuspectedInstruction], Attributes: []int{l.Attribute.Index},
			})
		}
	}
}

// released reports whether the reply shows a cell: a value that lost is shown
// only as a conflict, or as one of a source's several rows.
func (c *correlator) released(cell golden.Cell, view *policy.View) bool {
	s, e, a := cell.Subject, cell.Field.Record.Entity, cell.Field.Slot.Attribute
	if isDraft := len(c.call.Tasks) > 0; isDraft || c.call.Tool.Correlates() {
		return !isDraft || cell.Row.Origin >= golden.FromDraft
	}
	views := []*policy.View{view}
	if view == nil {
		views = []*policy.View{e.Views[0]}
		if s == &c.call.Set.Subjects[0] {
			views = append(views, c.call.View)
		}
	}
	return slices.ContainsFunc(views, func(view *policy.View) bool {
		return s.Pick(e, view, a).Row == cell.Row || view.Choices[a.Index] != nil && s.Several(view, cell.Field.Record)
	})
}
