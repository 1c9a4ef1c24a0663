// Package analysis has the tool that counts, sums and ranks records.
package analysis

import (
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/compare"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/total"
	"scrim/pipeline/tool"
)

// Tools lists the family.
var Tools = []*tool.Tool{{
	Name: "aggregateRecords", Title: "Count, sum and rank records",
	Description: "Totals in one call, like SQL's GROUP BY: counts, sums, averages, rankings and trends. Use it instead of paging through records. " +
		"Any field can be a path through relations, such as order.customer.country. Groups are by released values: a subject by its pseudonym, " +
		"a token by the token. Only fields that are released as they are can be summed.",
	Terms: tool.Needs(policy.FindRecords),
	Arguments: []tool.Property{
		tool.EntityArgument, tool.FilterArgument,
		tool.Array("Leave out for one row. A path alone, as a string, works too.", tool.Object("",
			tool.Text("A field or path. One that ends in a relation, a ref or id is that subject.").As("field"),
			tool.Text("year, quarter, month, week, day, weekday or hour for a date; or the width of a band, for a number.").As("by?"),
			tool.Text("The column's name.").As("as?"))).As("groupBy?"),
		tool.Array("Leave out to count records.", tool.Object("",
			tool.OneOf("Leave out for arithmetic on earlier columns, such as revenue / customers.", total.Ops...).As("op?"),
			tool.Text("A path, or arithmetic on paths and numbers, with days(from, to). Over a relation to many it takes each related record once.").As("of?"),
			tool.AnyObject("As filter: only these records count for this measure.").As("filter?"),
			tool.Text("The column's name.").As("as?"))).As("measures?"),
		tool.AnyObject("As filter, but of the columns.").As("having?"),
		tool.SortArgument("By columns. Nulls come last."), tool.PaginationArgument, tool.ExecutionArgument,
	},
	Result: tool.Paged(tool.TableResult, tool.SourcesResult.Optional(), tool.FindingsResult.Optional()),
	New:    func(tool.Stores) tool.Operation { return new(aggregate) },
}}

type aggregate struct{ Total engine.Total }

func (op *aggregate) Parse(r *arguments.Reader) {
	r.Reference("entity")
	op.Total = r.Total()
	op.Total.Search.Paging = r.Pagination("pagination")
	r.Execution("execution")
}

func (op *aggregate) Fetch(s *read.Session) error { return s.Total(&op.Total) }

func (*aggregate) Compare(c *compare.Comparer) {
	c.InstructionsInFigures()
	c.SharedKeys()
}

func (op *aggregate) Write(w *render.Writer) {
	w.FigureTable(op.Total.Columns())
	w.Paging()
	w.Sources()
	w.FindingList(w.Findings, render.Plain)
}

func (op *aggregate) Check(w *check.Walker, reply record.Value) {
	w.Member(reply, "table", func(v record.Value) { w.FigureTable(v, &op.Total) })
}
