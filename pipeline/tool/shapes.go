package tool

import (
	"slices"

	"scrim/audit/event"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/model/query"
)

// The arguments that several families of tools take.
var (
	EntityTypeArgument = Text("The entity's name, such as CUSTOMER.").As("entityType")
	ID                 = Text("The record's id: one that your user gave you, or a SUBJ-… pseudonym from an earlier result.")
	EntityArgument     = Object("An entity, as the listing tools give it. The name alone means its golden record.",
		Text("Such as CUSTOMER.").As("name"),
		OneOf("master (the default) merges all sources; instance reads one.", "master", "instance").As("type?"),
		Text("For a master entity; masters by default.").As("view?"),
		Text("For an instance entity, as listInstanceEntities gave it.").As("source?"),
	).As("entity")
	PaginationArgument = Object("",
		Integer("How many to skip; use nextOffset of the page before.").As("offset?"),
		Integer("Up to 1000, or 0 for only the count. Leave out for a page that fits.").As("limit?"),
		Flag("Also count all matches.").As("includeTotal?"),
	).As("pagination?")
	ExecutionArgument = Object("", OneOf(
		"SYNC (the default) waits. ASYNC returns a jobId for getJob at once. HYBRID returns one only if the search is slow.",
		engine.Sync, engine.Async, engine.Hybrid).As("mode?")).As("execution?")
	FilterArgument = Object("Leave out for all records. One test, or a group of conditions.",
		append(test(), Array("", Object("", append(test(), Array("", AnyObject("")).As("conditions?"))...)).As("conditions?"))...).As("filter?")
)

func test() []Property {
	return []Property{
		Text("A name from the model, a path such as customer.country, or arithmetic such as days(ordered, shipped).").As("field?"),
		OneOf("AND and OR join conditions. EQ and NE are exact; CONTAINS, BEGINS and ENDS ignore case; null passes only IS_NULL. ANY and NONE test a relation.",
			append(slices.Clip(arguments.Operators), query.And, query.Or, query.Some, query.None)...).As("operator?"),
		Text("Text, a number, true or false, an ISO date, a TOK-… token or a SUBJ-… pseudonym. For IN and NOT_IN, a JSON array of them.").As("value?"),
		Text("In place of value: another field or path.").As("otherField?"),
		Text("In place of field, with ANY or NONE.").As("relation?"),
		AnyObject("With relation: a filter of the related records.").As("filter?"),
	}
}

// SortArgument returns the argument sort.
func SortArgument(description string) Property {
	return Array(description, Object("", Text("").As("field"), Flag("").As("descending?"))).As("sort?")
}

// The parts that the results of several families have.
var (
	Fields        = AnyObject("The released values, by field name.")
	SourcesResult = MapOf("How each source that was asked answered.", OneOf("",
		event.Answered, event.NoData, event.SourceTimedOut, event.Failed, event.CircuitOpen, event.SkippedOverLimit)).As("sources")
	PartialResult  = Flag("Present when a source did not answer, so the result may be incomplete.").As("partial?")
	FindingsResult = Array("", Object("",
		Text("").As("field"),
		Array("The fields that it is about, by the names that other tools take.", Text("")).As("fields"),
		Text("").As("namespace"),
		OneOf("", event.Inconsistent, event.FormattingOnly, event.Abbreviation,
			event.MissingInSomeSources, event.SuspectedInstruction, event.SharedKey, event.Overridden, event.Consistent).As("kind"),
		Flag("").As("consistent?"),
		Array("The sources, grouped by which hold the same value.", Array("", Text(""))).As("agreementGroups"),
		Array("In a survey, the pairs of sources whose values really differ.", Array("", Text(""))).As("differing?"),
		Integer("").As("distinctValues"),
		Text("").As("detail"),
		Text("The id of the record that it is about, where a result has several.").As("record?"),
	)).As("findings")
	DuplicateOfResult = Text("Present if a steward has said that this record is a duplicate: the id of the one to use.").As("duplicateOf?")
	TableResult       = Object("", Array("", Text("")).As("columns"), Array("", Array("", Anything("A value."))).As("rows")).As("table?")
	ShortenedResult   = Text("Present when the reply was cut to fit.").As("shortened?")
	RowsResult        = MapOf("Every row of each source that has several for this id.", Array("", Fields)).As("rows?")

	JobStates = OneOf("", JobRunning, JobDone, JobFailed, JobCancelled)
)

// Paged returns the result of a tool that gives a page of something, or a ticket for a job.
func Paged(page ...Property) []Property {
	return append(page, Integer("").As("total?"), Integer("Absent on the last page.").As("nextOffset?"),
		Text("With state, in place of all else, when the search runs as a job.").As("jobId?"), JobStates.As("state?"), ShortenedResult, PartialResult)
}
