// Package duplicates has the tool that finds records which are about the same person or thing.
package duplicates

import (
	"slices"
	"strconv"

	"scrim/pipeline/engine"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/compare"
	"scrim/pipeline/engine/linkage"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/tool"
)

// Tools lists the family.
var Tools = []*tool.Tool{{
	Name: "findDuplicates", Title: "Find duplicate records",
	Description: "Groups of records that are probably the same person or thing, the surest first. Scrim compares the real values, allowing for " +
		"typing errors, nicknames and swapped or missing fields, and gives only pseudonyms and evidence. " +
		"A first page reads the whole entity, so ask for it ASYNC if that is large; later pages are quick.",
	Terms: tool.Needs(policy.FindDuplicates),
	Arguments: []tool.Property{
		tool.EntityArgument,
		tool.Object("A second entity. Each group then has records of both.", tool.Text("").As("name")).As("with?"),
		tool.Text("Only the group of this record: a SUBJ-… pseudonym, or an id that your user gave you.").As("id?"),
		tool.AnyObject("In place of id, a filter as in findRecords: only groups with a record that meets it.").As("filter?"),
		tool.Number("From 0.5 to 1; 0.9 by default.").As("minScore?"),
		tool.PaginationArgument, tool.ExecutionArgument,
	},
	Result: tool.Paged(tool.Array("", tool.Object("",
		tool.Array("Those of entity come before those of with.", tool.Text("")).As("ids"),
		tool.Number("The estimated probability of the group's least sure match.").As("score"),
		tool.MapOf("By field.", tool.OneOf("",
			linkage.Equal.String(), linkage.Similar.String(), linkage.Different.String(), linkage.Missing.String())).As("evidence"),
	)).As("groups?")),
	New: func(tool.Stores) tool.Operation { return new(find) },
}}

type find struct {
	Asked  engine.Duplicates
	ID     record.Value
	Groups []engine.DuplicateGroup
}

func (op *find) Parse(r *arguments.Reader) {
	r.Reference("entity")
	r.Require(!r.Value("id").Held() || !r.Value("filter").Held(), "arguments", "Give id or filter, and not both.")
	op.ID, op.Asked.Search.Filter = r.ID("id"), r.Filter("filter")
	op.Asked.Least, op.Asked.Search.Paging = r.Score("minScore"), r.Pagination("pagination")
	r.Execution("execution")
	op.Asked.With = r.OtherEntity("with")
}

func (op *find) Fetch(s *read.Session) (err error) {
	op.Groups, err = s.Duplicates(&op.Asked, op.ID)
	return err
}

func (*find) Compare(*compare.Comparer) {} // the reply has no value to find anything in

func (op *find) Write(w *render.Writer) {
	w.Array("groups", func() {
		for _, g := range op.Groups {
			var ids []string
			for _, subject := range g.Subjects {
				ids = append(ids, w.ID(w.Owner(subject)))
			}
			w.Object("", func() {
				w.Texts("ids", ids)
				w.Fraction("score", float64(g.Score)/float64(linkage.Certain))
				w.Object("evidence", func() {
					for _, e := range g.Evidence {
						w.Text(e.Field, e.Evidence.String())
					}
				})
			})
		}
	})
	w.Paging()
}

func (op *find) Check(w *check.Walker, reply record.Value) {
	w.Member(reply, "groups", func(groups record.Value) {
		w.Each(groups, len(op.Groups), func(i int, v record.Value) { checkGroup(w, v, op.Groups[i]) })
	})
}

func checkGroup(w *check.Walker, v record.Value, g engine.DuplicateGroup) {
	w.Account(slices.Equal(v.Keys(), []string{"ids", "score", "evidence"}))
	w.Each(v.At("ids"), len(g.Subjects), func(i int, id record.Value) { w.ID(w.Owner(g.Subjects[i]), id) })
	score := v.At("score")
	w.Account(score.Kind() == record.Number && record.CompareNumbers(score.Reveal(), strconv.Itoa(int(g.Score))+"e-3") == 0)

	evidence, grant := v.At("evidence"), w.Access.Grant(w.Entity)
	w.Account(evidence.Kind() == record.Object && len(evidence.Keys()) == len(g.Evidence))
	for _, e := range g.Evidence {
		l := w.Entity.Leaf(e.Field)
		w.Account(grant.Sees(l) && !slices.ContainsFunc(l.Fields, func(f *policy.Field) bool { return f.Class.Unnamed() || !grant.Action(f).Shown() }))
		w.Account(evidence.At(e.Field).Equal(record.StringValue(e.Evidence.String())))
	}
}
