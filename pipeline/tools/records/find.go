package records

import (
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

var findRecords = &tool.Tool{
	Name: "findRecords", Title: "Find records",
	Description: "Records that meet a filter, a page at a time. Any field can be a path through relations. To count, sum or rank, use aggregateRecords. " +
		"To find who shares a protected value, filter with EQ on its TOK-… token; to find a record's children, on the ref field with its SUBJ-… id.",
	Terms: tool.Needs(policy.FindRecords),
	Arguments: []tool.Property{
		tool.EntityArgument, tool.FilterArgument, tool.PaginationArgument,
		tool.SortArgument("By fields or paths whose search is any. Nulls come last."),
		tool.Array("Return only these fields, or paths such as customer.country.", tool.Text("")).As("fields?"),
		tool.OneOf("table names each field once, and takes about half the tokens.", "records", "table").As("format?"),
		tool.ExecutionArgument, provenanceArgument,
	},
	Result: tool.Paged(tool.Array("", recordSchema).As("records?"), tool.TableResult,
		tool.MapOf("Beside a table: the duplicateOf of each id that has one.", tool.Text("")).As("duplicates?"),
		tool.SourcesResult.Optional(), tool.FindingsResult.Optional()),
	New: func(tool.Stores) tool.Operation { return new(find) },
}

type find struct {
	Search            engine.Search
	Fields            []string
	Provenance, Table bool
}

func (op *find) Parse(r *arguments.Reader) {
	r.Reference("entity")
	op.Search.Filter, op.Search.Sort, op.Fields = r.Filter("filter"), r.Sort("sort"), r.Fields("fields")
	op.Search.Paging = r.Pagination("pagination")
	r.Execution("execution")
	format, ok := arguments.Word(r.Value("format"), "records", "table")
	op.Provenance, op.Table = r.Flag("provenance"), format == "table"
	r.Require(ok && (!op.Table || !op.Provenance), "format", "format is records or table. A table has no provenance.")
}

func (op *find) layout(call *engine.Call) *golden.Layout {
	grant := call.Access.Grant(call.Entity)
	layout := golden.LayoutOf(grant, call.View, op.Fields)
	if op.Table {
		layout.Columns = golden.Columns(grant, call.View, op.Fields)
	}
	return layout
}

func (op *find) Fetch(s *read.Session) error {
	err := s.Find(&op.Search, op.Fields)
	if op.Table && !s.Set.Counted { // a table has no place for the other rows of a key, so a finding tells of them
		for _, root := range s.Set.Roots {
			s.Set.Surplus += s.Set.Subjects[root.Subject].Surplus()
		}
	}
	return err
}

func (op *find) Compare(c *compare.Comparer) {
	c.InstructionsIn(op.layout(c.Call))
	c.SharedKeys()
}

func (op *find) Write(w *render.Writer) {
	if op.Table {
		w.RecordTable(op.layout(w.Call))
	} else {
		w.Records("records", w.Set.Roots, op.layout(w.Call), render.Extras{Provenance: op.Provenance})
	}
	w.Paging()
	w.Sources()
	w.FindingList(w.Findings, render.WithRecord)
}

func (op *find) Check(w *check.Walker, reply record.Value) {
	if op.Table {
		w.Duplicates(reply.At("duplicates"))
		w.Members(reply, func(name string, v record.Value) bool {
			if name == "table" {
				w.RecordTable(v, op.layout(w.Call))
			}
			return name == "table" || name == "duplicates"
		})
	} else {
		checkPage(w, reply, op.layout(w.Call))
	}
}

func checkPage(w *check.Walker, reply record.Value, layout *golden.Layout) {
	w.Member(reply, "records", func(v record.Value) { w.Records(v, w.Set.Roots, layout) })
}

// whole returns the layout of all that the call's view has.
func whole(call *engine.Call) *golden.Layout {
	return &golden.Layout{Whole: call.View, View: call.View}
}
