// Package context has the tools that show one subject as all its sources hold it.
package context

import (
	"slices"

	"scrim/pipeline/engine"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/compare"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/tool"
)

var subjectArguments = []tool.Property{tool.EntityTypeArgument, tool.ID.As("subjectId")}

// Tools lists the family.
var Tools = []*tool.Tool{{
	Name: "get_entity_context", Title: "Get one subject from every source",
	Description: "Everything that the sources hold about one subject, merged and pseudonymised, with findings on where they disagree. " +
		"Names that differ between sources all show as one pseudonym, so read the findings before you conclude that the sources agree.",
	Terms: tool.Needs(policy.GetEntityContext), Arguments: subjectArguments,
	Result: []tool.Property{
		tool.Text("").As("entityType"), tool.Text("The subject's id in this case.").As("subject"), tool.DuplicateOfResult,
		tool.SourcesResult, tool.FindingsResult, tool.Fields.As("entity"),
		tool.MapOf("For each field whose released values differ, each source's.", tool.AnyObject("")).As("conflicts?"),
		tool.RowsResult, tool.PartialResult,
	},
	New: func(tool.Stores) tool.Operation { return new(whole) },
}, {
	Name: "compare_entity_sources", Title: "Compare what the sources hold",
	Description: "Whether the sources agree about one subject: a finding for each thing compared, agreements included, " +
		"saying which sources hold the same value but never what it is.",
	Terms: tool.Needs(policy.CompareEntitySources), Arguments: subjectArguments,
	Result: []tool.Property{
		tool.Text("").As("entityType"), tool.Text("").As("subject"), tool.DuplicateOfResult,
		tool.AnyObject("The released value of each field that a finding is about.").As("identity"), tool.FindingsResult,
		tool.SourcesResult.Optional(), tool.PartialResult,
	},
	New: func(tool.Stores) tool.Operation { return new(comparison) },
}}

// subject is what the two tools share.
type subject struct{ ID record.Value }

func (s *subject) Parse(r *arguments.Reader) {
	r.EntityType("entityType")
	s.ID = r.ID("subjectId")
}

func (s *subject) Fetch(session *read.Session) error { return session.Get(s.ID, nil) }

func (*subject) compare(c *compare.Comparer, withAgreements bool) {
	c.Instructions(func(golden.Cell) bool { return true })
	c.Sources(0, withAgreements)
	c.Overrides(0)
}

// A conflict is the released values of one attribute, by source, where they differ.
type conflict []render.Alternative

// open writes what both replies begin with, and returns the findings to report.
func (*subject) open(w *render.Writer, o golden.Owner) ([]engine.Finding, map[int]conflict) {
	w.Text("entityType", o.Model.Name)
	w.Text("subject", w.ID(o))
	w.DuplicateOf("duplicateOf", o)
	conflicts := map[int]conflict{}
	return slices.DeleteFunc(slices.Clone(w.Findings), func(f engine.Finding) bool {
		if f.IfConflict {
			conflicts[f.Attributes[0]] = w.Conflict(o, o.Model.Attributes[f.Attributes[0]])
		}
		return f.Repeats || f.IfConflict && conflicts[f.Attributes[0]] == nil
	}), conflicts
}

func (*subject) Check(w *check.Walker, reply record.Value) {
	o := w.Owner(0)
	w.DuplicateOf(o, reply.At("duplicateOf"))
	w.Members(reply, func(name string, v record.Value) bool {
		switch name {
		case "subject":
			w.ID(o, v)
		case "entity", "identity":
			w.Golden(o, v, w.View, name == "entity")
		case "rows":
			w.Rows(o, v, w.View)
		case "conflicts":
			w.Conflicts(o, v)
		default:
			return name == "duplicateOf"
		}
		return true
	})
}

// whole is get_entity_context.
type whole struct{ subject }

func (op *whole) Compare(c *compare.Comparer) { op.compare(c, false) }

func (op *whole) Write(w *render.Writer) {
	o := w.Owner(0)
	findings, conflicts := op.open(w, o)
	w.Sources()
	w.FindingList(findings, render.Plain)
	w.Object("entity", func() { w.Golden(o, w.View) })
	w.Optional("conflicts", func() {
		for _, a := range o.Model.Attributes {
			w.Alternatives(a.Name, conflicts[a.Index])
		}
	})
	w.Rows(o, w.View)
}

// comparison is compare_entity_sources.
type comparison struct{ subject }

func (op *comparison) Compare(c *compare.Comparer) { op.compare(c, true) }

func (op *comparison) Write(w *render.Writer) {
	o := w.Owner(0)
	findings, _ := op.open(w, o)
	var named []int
	for _, f := range findings {
		named = append(named, f.Attributes...)
	}
	w.Object("identity", func() { w.Attributes(o, w.View, named) })
	w.FindingList(findings, render.WithVerdict)
	if w.Set.Partial {
		w.Sources()
	}
}
