package records

import (
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/compare"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/tool"
)

var findRecords = &tool.Tool{
	Name: "findRecords", Title: "Find records",
	Description: "Records that meet a filter, a page at a time. getEntity says how each field may be searched. " +
		"To find who shares a protected value, filter with EQ on its TOK-… token; to find a record's children, on the ref field with its SUBJ-… id.",
	Terms: tool.Needs(policy.FindRecords),
	Arguments: []tool.Property{
		tool.EntityArgument, tool.FilterArgument, tool.PaginationArgument,
		tool.Array("Only by fields whose search is any. Nulls come last.",
			tool.Object("", tool.Text("").As("field"), tool.Flag("").As("descending?"))).As("sort?"),
		tool.Array("Return only these fields.", tool.Text("")).As("fields?"),
		tool.ExecutionArgument, provenanceArgument,
	},
	Result: tool.Paged(tool.Array("", recordSchema).As("records?"), tool.SourcesResult.Optional(), tool.FindingsResult.Optional()),
	New:    func(tool.Stores) tool.Operation { return new(find) },
}

type find struct {
	Search     engine.Search
	Fields     []string
	Provenance bool
}

func (op *find) Parse(r *arguments.Reader) {
	r.Reference("entity")
	op.Search.Filter, op.Search.Sort, op.Fields = r.Filter("filter"), r.Sort("sort"), r.Fields("fields")
	op.Search.Paging = r.Pagination("pagination")
	r.Execution("execution")
	op.Provenance = r.Flag("provenance")
}

// selection returns the view asked for, less the attributes that the choice of fields leaves out.
func (op *find) selection(call *engine.Call) *policy.View {
	return call.View.Select(call.Entity, op.Fields)
}

func (op *find) Fetch(s *read.Session) error { return s.Find(op.Search) }

func (op *find) Compare(c *compare.Comparer) {
	c.InstructionsIn(op.selection(c.Call))
	c.SharedKeys()
}

func (op *find) Write(w *render.Writer) {
	w.Records("records", w.Set.Roots, op.selection(w.Call), render.Extras{Provenance: op.Provenance})
	w.Paging()
	w.Sources()
	w.FindingList(w.Findings, render.WithRecord)
}

func (op *find) Check(w *check.Walker, reply record.Value) { checkPage(w, reply, op.selection(w.Call)) }

func checkPage(w *check.Walker, reply record.Value, view *policy.View) {
	w.Member(reply, "records", func(v record.Value) { w.Records(v, w.Set.Roots, view) })
}
