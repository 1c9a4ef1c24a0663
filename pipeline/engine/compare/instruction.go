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

// InstructionsIn is Instructions for a reply of records, whose roots have this layout.
// A value that lost is shown only as one of a source's several rows.
func (c *Comparer) InstructionsIn(layout *golden.Layout) {
	var views map[int][]*policy.View
	for i := range c.Set.Subjects {
		c.flagSubject(i, func(cell golden.Cell) bool {
			if views == nil { // few calls come this far
				views = map[int][]*policy.View{}
				c.gatherViews(views, c.Set.Roots, layout)
			}
			s, e, a := cell.Subject, cell.Field.Record.Entity, cell.Field.Slot.Attribute
			return slices.ContainsFunc(views[i], func(view *policy.View) bool {
				return s.Pick(e, view, a).Row == cell.Row || view.Choices[a.Index] != nil && s.Several(view, cell.Field.Record)
			})
		})
	}
}

// gatherViews notes the views in which each subject is shown.
func (c *Comparer) gatherViews(views map[int][]*policy.View, nodes []golden.Node, layout *golden.Layout) {
	for _, node := range nodes {
		views[node.Subject] = append(views[node.Subject], layout.View)
		for _, column := range layout.Columns {
			if column.Path == 0 || column.Attribute == nil {
				continue
			}
			for _, end := range node.Paths[column.Path-1] {
				o := c.Owner(end)
				views[end] = append(views[end], layout.ViewAt(node, o, column.Attribute).Select(o.Model, []string{column.Attribute.Name}))
			}
		}
		for _, related := range node.Relations {
			c.gatherViews(views, related.Nodes, related.Layout(c.Access, c.Owner(node.Subject)))
		}
	}
}

// InstructionsInFigures flags the fields that gave a total a text which reads like an instruction.
func (c *Comparer) InstructionsInFigures() {
	flagged := map[*policy.Leaf]bool{}
	for _, f := range slices.Concat(c.Set.Figures...) {
		if f.Field == 0 || f.Value.Kind() != record.String {
			continue
		}
		field := c.Policy.Entities[f.Entity].Fields[f.Field-1]
		if !flagged[field.Leaf] && c.Access.GrantAt(f.Entity).Action(field).Readable() && detect.Instruction(f.Value.Reveal()) {
			flagged[field.Leaf] = true
			c.flag(-1, field.Record.Entity, field.Leaf, []holding{{source: field.Record.SourceIndex}})
		}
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
	for _, l := range e.Leaves {
		if flagged[l] != nil {
			c.flag(index, e, l, flagged[l])
		}
	}
}

func (c *Comparer) flag(subject int, e *policy.Entity, l *policy.Leaf, held []holding) {
	if c.Facts.Instructions == nil {
		c.Facts.Instructions = map[string]int{}
	}
	groups, name := partition(held).groups, e.Name+"."+l.Name
	if slices.ContainsFunc(l.Fields, func(f *policy.Field) bool { return f.Class.Unnamed() }) {
		name = e.Name // the agent must be warned, but the log must not say who has this field
	}
	c.Facts.Instructions[name] += len(held)
	c.Findings = append(c.Findings, engine.Finding{
		Subject: subject, Field: l.Name, Fields: []string{l.Name}, Namespace: noNamespace, Kind: event.SuspectedInstruction,
		Groups: groups, Distinct: len(groups), Detail: details[event.SuspectedInstruction], Attributes: []int{l.Attribute.Index},
	})
}
