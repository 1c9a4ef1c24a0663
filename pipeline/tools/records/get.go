package records

import (
	"context"
	"math"

	"scrim/pipeline/engine"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/compare"
	"scrim/pipeline/engine/jsonpath"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/tool"
)

var getRecord = &tool.Tool{
	Name: "getRecord", Title: "Get a record", Description: "One record by its id, pseudonymised.",
	Terms:     tool.Needs(policy.ReadRecords),
	Arguments: []tool.Property{tool.EntityArgument, tool.ID.As("id"), provenanceArgument},
	Result: []tool.Property{
		tool.Text("").As("id"), tool.DuplicateOfResult, tool.Fields.As("fields"), provenanceResult, tool.RowsResult,
		tool.SourcesResult, tool.FindingsResult, tool.PartialResult,
	},
	New: func(tool.Stores) tool.Operation { return new(get) },
}

var getRecordWithRelation = &tool.Tool{
	Name: "getRecordWithRelation", Title: "Get a record with its related records",
	Description: "One record and those related to it, nested, in one call. Every relation is a list of {id, fields, relations}, " +
		"also where it leads to one record.",
	Terms: tool.Needs(policy.ReadRecords),
	Arguments: []tool.Property{
		tool.EntityArgument, tool.ID.As("id"),
		tool.Array("A path alone, as a string, works too.", tool.Object("",
			tool.Text("Names of relations, joined by dots, such as invoices.lines.").As("path"), tool.Array("Return only these.", tool.Text("")).As("fields?"),
			tool.AnyObject("As in findRecords.").As("filter?"), tool.SortArgument(""), tool.Integer("For each list; up to 10000.").As("limit?"))).As("relations?"),
		tool.Text("An RFC 9535 JSONPath over the result, such as $.relations.invoices[*].fields.total. Only its matches are returned.").As("jsonPath?"),
		provenanceArgument,
	},
	Result: []tool.Property{
		tool.Text("").As("id?"), tool.DuplicateOfResult, tool.Fields.As("fields?"), provenanceResult, tool.RowsResult,
		tool.MapOf("", tool.Array("", recordSchema)).As("relations?"),
		tool.Array("With jsonPath, in place of the record.", tool.Anything("A node that the path selected.")).As("matches?"),
		truncatedResult, tool.SourcesResult, tool.FindingsResult, tool.ShortenedResult, tool.PartialResult,
	},
	New: func(tool.Stores) tool.Operation { return &get{related: true} },
}

const jsonPathHint = "jsonPath must be an RFC 9535 JSONPath, such as $.relations.invoices[*].fields.total, of up to 1024 bytes and " +
	"two descendant segments; inside a filter, a bracket takes one selector and $ may only lead to a single node."

// get is getRecord or, if related, getRecordWithRelation.
type get struct {
	ID, JSONPath record.Value
	Relations    []engine.Branch
	Provenance   bool

	related bool
}

func (op *get) Parse(r *arguments.Reader) {
	r.Reference("entity")
	op.ID, op.Relations = r.ID("id"), r.Relations("relations")
	if path := r.Value("jsonPath"); path.Held() {
		_, ok := jsonpath.Parse(path.Reveal())
		op.JSONPath, r.Facts.Narrowed = path, true
		r.Require(ok, "jsonPath", jsonPathHint)
		takeWhole(op.Relations)
	}
	op.Provenance = r.Flag("provenance")
}

// takeWhole keeps lists from being cut to fit, since a JSONPath must see all that it selects from.
func takeWhole(branches []engine.Branch) {
	for i := range branches {
		if branches[i].Search.Paging.Unlimited {
			branches[i].Search.Paging = engine.Paging{Limit: math.MaxInt32}
		}
		takeWhole(branches[i].Next)
	}
}

func (op *get) Fetch(s *read.Session) error { return s.Get(op.ID, op.Relations) }

func (*get) Compare(c *compare.Comparer) { c.InstructionsIn(whole(c.Call)) }

func (op *get) Write(w *render.Writer) {
	w.Record(w.Set.Roots[0], whole(w.Call), render.Extras{Provenance: op.Provenance, Relations: op.related})
	w.Sources()
	if op.related {
		w.FindingList(w.Findings, render.WithRecord)
	} else {
		w.FindingList(w.Findings, render.Plain)
	}
}

func (*get) Check(w *check.Walker, reply record.Value) {
	w.Record(reply, w.Set.Roots[0], whole(w.Call))
}

func (op *get) Narrows() bool { return op.JSONPath.Held() }

// Narrow keeps of the record only what the JSONPath selects.
func (op *get) Narrow(ctx context.Context, reply record.Value) (record.Value, error) {
	var keys []string
	var items []record.Value
	partKeys, partItems := []string{"matches"}, make([]record.Value, 1)
	for i, name := range reply.Keys() {
		switch item := reply.Items()[i]; name {
		case "sources", "findings", "truncated", "shortened", "partial":
			partKeys, partItems = append(partKeys, name), append(partItems, item)
		default:
			keys, items = append(keys, name), append(items, item)
		}
	}
	path, _ := jsonpath.Parse(op.JSONPath.Reveal()) // as Parse did
	matches, err := jsonpath.Select(ctx, path, record.ObjectValue(keys, items))
	partItems[0] = record.ArrayValue(matches)
	return record.ObjectValue(partKeys, partItems), err
}
