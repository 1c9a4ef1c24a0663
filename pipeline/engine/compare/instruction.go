package compare

import (
	"slices"

	"scrim/audit/event"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/detect"
)

// Instructions flags the texts of the call that read like an instruction, among those that the reply shows.
func (c *Comparer) Instructions(shown func(golden.Cell) bool) {
	for i := range c.Set.Subjects {
		c.flagSubject(i, shown)
	}
}

// InstructionsIn is Instructions for a reply of records: the roots in a view, and all that are related to
// them in their default one. A value that lost is shown only as one of a source's several rows.
func (c *Comparer) InstructionsIn(view *policy.View) {
	views := make([][]*policy.View, len(c.Set.Subjects))
	var visit func(nodes []golden.Node, view *policy.View)
	visit = func(nodes []golden.Node, view *policy.View) {
		for _, node := range nodes {
			if !slices.Contains(views[node.Subject], view) {
				views[node.Subject] = append(views[node.Subject], view)
			}
			for _, related := range node.Relations {
				visit(related.Nodes, c.Owner(node.Subject).Model.Relation(related.Name).Target.Views[0])
			}
		}
	}
	for i := range c.Set.Subjects {
		c.flagSubject(i, func(cell golden.Cell) bool {
			if views[i] == nil { // few calls come this far
				visit(c.Set.Roots, view)
			}
			s, e, a := cell.Subject, cell.Field.Record.Entity, cell.Field.Slot.Attribute
			return slices.ContainsFunc(views[i], func(view *policy.View) bool {
				return s.Pick(e, view, a).Row == cell.Row || view.Choices[a.Index] != nil && s.Several(view, cell.Field.Record)
			})
		})
	}
}

func (c *Comparer) flagSubject(index int, shown func(golden.Cell) bool) {
	s := &c.Set.Subjects[index]
	e := c.Policy.Entities[s.Entity]
	grant := c.Access.Grant(e)
	var flagged map[*policy.Leaf][]holding
	for i := range s.Rows {
		row := &s.Rows[i]
		s.WalkRow(e, row, func(cell golden.Cell) {
			f := cell.Field
			if cell.Value.Kind() != record.String || !grant.Action(f).Readable() || !detect.Instruction(cell.Value.Reveal()) || !shown(cell) {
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
	if c.Facts.Instructions == nil {
		c.Facts.Instructions = map[string]int{}
	}
	for _, l := range e.Leaves {
		if held := flagged[l]; held != nil {
			groups := partition(held).groups
			name := e.Name + "." + l.Name
			if slices.ContainsFunc(l.Fields, func(f *policy.Field) bool { return f.Class.Unnamed() }) {
				name = e.Name // the agent must be warned, but the log must not say who has this field
			}
			c.Facts.Instructions[name] += len(held)
			c.Findings = append(c.Findings, engine.Finding{
				Subject: index, Field: l.Name, Namespace: noNamespace, Kind: event.SuspectedInstruction,
				Groups: groups, Distinct: len(groups), Detail: details[event.SuspectedInstruction], Attributes: []int{l.Attribute.Index},
			})
		}
	}
}
