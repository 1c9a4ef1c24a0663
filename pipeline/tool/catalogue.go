package tool

import (
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
)

func needs(name Name, operation Operation, capabilities ...policy.Capability) Tool {
	return Tool{Name: name, Operation: operation, Capabilities: capabilities}
}

// NotSearchedHint tells an agent what to do when a search passed over some fields.
const NotSearchedHint = "The fields in notSearched are protected and were not searched, so a record may still match. " +
	"To find a person, ask your user for their id or SUBJ-… pseudonym, or filter on a field that can be searched."

var catalogue = []*Tool{
	define(needs(GetEntityContext, Get, policy.GetEntityContext), Definition{
		Title: "Get one subject from every source",
		Description: "Everything that the sources hold about one subject, merged and pseudonymised, with findings on where they disagree. " +
			"Names that differ between sources all show as one pseudonym, so read the findings before you conclude that the sources agree.",
	}, subjectArguments,
		property{"entityType", text("")}, property{"subject", text("The subject's id in this case.")}, sourcesResult, findingsResult,
		property{"entity", fieldsSchema},
		property{"conflicts?", mapOf("For each field whose released values differ, each source's.", typed("object", "", ""))},
		rowsResult, partialResult),

	define(needs(CompareEntitySources, Get, policy.CompareEntitySources), Definition{
		Title: "Compare what the sources hold",
		Description: "Whether the sources agree about one subject: a finding for each thing compared, agreements included, " +
			"saying which sources hold the same value but never what it is.",
	}, subjectArguments,
		property{"entityType", text("")}, property{"subject", text("")},
		property{"identity", typed("object", "The released value of each field that a finding is about.", "")}, findingsResult,
		optional(sourcesResult), partialResult),

	define(needs(DescribeEntityModel, Describe, policy.ReadMetadata), Definition{
		Title: "Describe the whole model",
		Description: "Every entity that you may use, with its fields, how each is protected and can be searched, its relations and views. " +
			"The quickest way to begin.",
	}, []property{optional(property{"entityType", text("Describe only this entity.")})},
		property{"legend", text("")},
		property{"entities", array("", object("",
			property{"name", text("")}, property{"description?", text("")}, property{"key?", text("")},
			property{"fields", mapOf("", text(""))}, property{"relations?", mapOf("", text(""))},
			property{"views", array("", text(""))}, property{"sources", array("", text(""))},
		))}, partialResult),

	define(needs(SearchEntityData, Find, policy.FindRecords), Definition{
		Title: "Search an entity for a term",
		Description: "Looks for one term in all searchable fields of an entity, ignoring case and accents. " +
			"Returns golden records, best match first, each saying how it matched. Use findRecords for precise conditions.",
	}, []property{entityTypeArgument, {"query", text("What to look for, such as a product's name or an e-mail address.")}, {"limit?", integer("1 to 1000; 30 by default.")}},
		property{"records", array("", recordSchema)}, property{"total", integer("How many matched, shown or not.")},
		property{"searched", array("The fields that the term was looked for in.", text(""))},
		property{"notSearched", array("The fields that may hold it all the same.", text(""))}, property{"hint?", text("")},
		sourcesResult, findingsResult, partialResult),

	define(needs(ListEntityIDs, Describe, policy.ReadMetadata), Definition{
		Title:       "List all entities",
		Description: "Every master and instance entity that you may use. Each can be passed, as it is, as the entity of another tool.",
	}, nil, entitiesResult),

	define(needs(ListInstanceEntities, Describe, policy.ReadMetadata), Definition{
		Title:       "List instance entities",
		Description: "The instance layer: each entity as one source holds it, before merging.",
	}, nil, entitiesResult),

	define(needs(ListMasterEntities, Describe, policy.ReadMetadata), Definition{
		Title:       "List master entities",
		Description: "The master layer: each entity's golden record, once for each of its views.",
	}, nil, entitiesResult),

	define(needs(GetEntity, Describe, policy.ReadMetadata), Definition{
		Title:       "Describe an entity",
		Description: "An entity's attributes (name, type, meaning, protection, how it can be searched) and relationships. Read it before you write a filter.",
	}, []property{entityArgument},
		property{"name", text("")}, property{"type", text("")}, property{"view?", text("")}, property{"source?", text("")},
		property{"label?", text("")}, property{"description?", text("")},
		property{"key?", text("The name under which a filter can test the id with EQ.")}, attributesResult, relationshipsResult, partialResult),

	define(needs(GetRecord, Get, policy.ReadRecords), Definition{
		Title:       "Get a record",
		Description: "One record by its id, pseudonymised.",
	}, []property{entityArgument, {"id", idSchema}, provenanceArgument},
		property{"id", text("")}, property{"fields", fieldsSchema}, provenanceResult, rowsResult, sourcesResult, findingsResult, partialResult),

	define(needs(GetRecordWithRelation, Get, policy.ReadRecords), Definition{
		Title: "Get a record with its related records",
		Description: "One record and those related to it, nested, in one call. Every relation is a list of {id, fields, relations}, " +
			"also where it leads to one record.",
	}, []property{
		entityArgument, {"id", idSchema},
		{"relations?", array("Paths of relationship names from getEntity, joined by dots, such as invoices.lines.", text(""))},
		{"jsonPath?", text("An RFC 9535 JSONPath over the result, such as $.relations.invoices[*].fields.total. Only its matches are returned.")},
		provenanceArgument,
	},
		property{"id?", text("")}, property{"fields?", fieldsSchema}, provenanceResult, rowsResult,
		property{"relations?", mapOf("", array("", recordSchema))},
		property{"matches?", array("With jsonPath, in place of the record.", anything("A node that the path selected."))},
		sourcesResult, findingsResult, partialResult),

	define(needs(FindRecords, Find, policy.FindRecords), Definition{
		Title: "Find records",
		Description: "Records that meet a filter, a page at a time. getEntity says how each field may be searched. " +
			"To find who shares a protected value, filter with EQ on its TOK-… token; to find a record's children, on the ref field with its SUBJ-… id.",
	}, []property{
		entityArgument,
		{"filter?", object("Leave out for all records.",
			property{"operator?", oneOf("AND by default.", query.And, query.Or)}, property{"conditions", array("", conditionSchema)})},
		paginationArgument,
		{"sort?", array("Only by fields whose search is any. Nulls come last.", object("", property{"field", text("")}, property{"descending?", flag("")}))},
		{"fields?", array("Return only these fields.", text(""))},
		executionArgument, provenanceArgument,
	}, append([]property{{"records?", array("", recordSchema)}, optional(sourcesResult), optional(findingsResult)}, pageResults...)...),

	define(needs(FindTasks, Tasks, policy.ReadTasks), Definition{
		Title:       "Find stewardship tasks",
		Description: "Tasks in which a change to a record awaits a data steward, newest first.",
	}, []property{
		{"assignedToMe?", flag("Only those assigned to you.")}, {"fromClosed?", flag("List closed tasks instead of open ones.")},
		optional(entityArgument),
		{"id?", text("With entity, only those about this record.")}, paginationArgument, executionArgument,
	}, append([]property{{"tasks?", array("", object("", taskResults...))}}, pageResults...)...),

	define(needs(GetTask, Tasks, policy.ReadTasks), Definition{
		Title:       "Get a task",
		Description: "A task's state, assignee, history, what a steward can do with it next, and the id of its draft.",
	}, []property{{"taskId", text("From findTasks or proposeChange.")}, closedArgument},
		append(taskResults[:len(taskResults):len(taskResults)],
			property{"history", array("", object("", property{"time", text("")}, property{"action", text("")}, property{"by", text("")}))},
			property{"transitions", array("", text(""))})...),

	define(needs(GetDraft, Tasks, policy.ReadTasks), Definition{
		Title:       "Get a proposed change",
		Description: "Each field of a draft before and after the change, protected like any record. Where both look alike, differs says whether they are.",
	}, []property{{"draftId", text("From getTask.")}, closedArgument},
		property{"draftId", text("")}, property{"taskId", text("")}, property{"state", text("")}, property{"entity", text("")}, property{"record", text("")},
		property{"changes", array("", object("",
			property{"field", text("")}, property{"before", anything("The golden value when the change was proposed.")},
			property{"after", anything("The proposed value.")}, property{"source?", text("The source whose value is proposed.")},
			property{"differs?", flag("Absent where an agent typed a value for a protected field.")},
		))}, findingsResult, partialResult),

	define(needs(ProposeChange, Get, policy.ProposeChanges), Definition{
		Title: "Propose a change",
		Description: "Asks a data steward to change fields of a golden record. Nothing changes until a person approves, and no source is written. " +
			"For a value that you cannot see, name the source that has the right one.",
		Effect: true,
	}, []property{
		entityArgument, {"id", idSchema},
		{"changes", array("", object("A field, with either a value or a source.",
			property{"field", text("")}, property{"value?", anything("The new value: a string, number, boolean or null.")},
			property{"source?", text("Take this source's value; as a finding or listInstanceEntities names it.")}))},
		{"reason?", text("For the steward.")},
	}, property{"taskId", text("")}, property{"draftId", text("")}, property{"state", text("")}, property{"entity", text("")}, property{"record", text("")}, partialResult),

	define(needs(GetJob, Jobs, policy.FindRecords, policy.ReadTasks), Definition{
		Title:       "Collect a background search",
		Description: "The state of one of your jobs and, once it is DONE, its result. A job is kept for an hour.",
	}, jobArguments,
		property{"jobId", text("")}, property{"state", jobStateSchema},
		property{"result?", typed("object", "What the search would have returned.", "")}, property{"code?", text("Why it FAILED.")}),

	define(needs(CancelJob, Jobs, policy.FindRecords, policy.ReadTasks), Definition{
		Title:       "Cancel a background search",
		Description: "Stops one of your jobs, and its query in the source. A job that has ended is left as it is.",
		Effect:      true, Idempotent: true,
	}, jobArguments, property{"jobId", text("")}, property{"state", jobStateSchema}),
}
