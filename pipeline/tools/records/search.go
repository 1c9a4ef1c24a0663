package records

import (
	"fmt"
	"slices"
	"strings"

	"scrim/pipeline/decide"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/compare"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
	"scrim/pipeline/tool"
)

var searchEntityData = &tool.Tool{
	Name: "search_entity_data", Title: "Search an entity for a term",
	Description: "Looks for one term in all searchable fields of an entity, ignoring case, accents and a typing error. " +
		"Returns golden records, best match first, each saying how it matched. Use findRecords for precise conditions.",
	Terms: decide.Terms{Needs: []policy.Capability{policy.FindRecords}, SearchesEveryField: true},
	Arguments: []tool.Property{
		tool.EntityTypeArgument, tool.Text("What to look for, such as a product's name or an e-mail address.").As("query"),
		tool.Integer("Up to 1000.").As("limit?"),
	},
	Result: []tool.Property{
		tool.Array("", recordSchema).As("records"), tool.Integer("How many matched, shown or not.").As("total"),
		tool.Array("The fields that the term was looked for in.", tool.Text("")).As("searched"),
		tool.Array("The fields that may hold it all the same.", tool.Text("")).As("notSearched"), tool.Text("").As("hint?"),
		tool.SourcesResult, tool.FindingsResult, tool.ShortenedResult, tool.PartialResult,
	},
	New: func(tool.Stores) tool.Operation { return new(search) },
}

const (
	maxTermBytes    = 1024
	notSearchedHint = "The fields in notSearched are protected and were not searched, so a record may still match. " +
		"To find a person, ask your user for their id or SUBJ-… pseudonym, or filter on a field that can be searched."
)

type search struct {
	Term     record.Value
	Paging   engine.Paging
	Coverage read.Coverage
	Hint     string
}

func (op *search) Parse(r *arguments.Reader) {
	r.EntityType("entityType")
	op.Paging = r.Limit("limit")
	term := strings.TrimSpace(r.Value("query").Reveal())
	op.Term = record.StringValue(term)
	r.Require(normalise.Fold(term) != "" && len(term) <= maxTermBytes, "query", termHint)
}

var termHint = fmt.Sprintf("query is a text of 1 to %d bytes.", maxTermBytes)

func (op *search) Fetch(s *read.Session) (err error) {
	op.Coverage, err = s.FindTerm(op.Term.Reveal(), op.Paging)
	op.Hint = coverageHint(s, op.Coverage)
	return err
}

// coverageHint says what to do about the fields that were not searched, if there are any.
func coverageHint(s *read.Session, coverage read.Coverage) string {
	holdsNames := func(name string) bool {
		return slices.ContainsFunc(s.Entity.Leaf(name).Fields, func(f *policy.Field) bool { return f.Namespace.Person() })
	}
	switch {
	case slices.ContainsFunc(coverage.NotSearched, holdsNames):
		return notSearchedHint + " They can turn a name into its pseudonym at " + s.NamesPage + " or with scrim conceal."
	case len(coverage.NotSearched) > 0:
		return notSearchedHint
	}
	return ""
}

func (*search) Compare(c *compare.Comparer) {
	c.InstructionsIn(whole(c.Call))
	c.SharedKeys()
}

func (op *search) Write(w *render.Writer) {
	w.Records("records", w.Set.Roots, whole(w.Call), render.Extras{})
	w.Number("total", w.Set.Total)
	w.Texts("searched", op.Coverage.Searched)
	w.Texts("notSearched", op.Coverage.NotSearched)
	w.Text("hint", op.Hint)
	w.Sources()
	w.FindingList(w.Findings, render.WithRecord)
}

func (op *search) Check(w *check.Walker, reply record.Value) {
	w.Allow(op.Hint)
	checkPage(w, reply, whole(w.Call))
}
