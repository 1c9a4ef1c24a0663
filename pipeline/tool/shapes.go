package tool

import (
	"scrim/audit/event"
	"scrim/pipeline/model/query"
)

// The arguments that several tools take.
var (
	entityTypeArgument = property{"entityType", text("The entity's name, such as CUSTOMER.")}
	subjectArguments   = []property{entityTypeArgument, {"subjectId", idSchema}}

	idSchema     = text("The record's id: one that your user gave you, or a SUBJ-… pseudonym from an earlier result.")
	entitySchema = object("An entity, as the listing tools give it. The name alone means its golden record.",
		property{"name", text("Such as CUSTOMER.")},
		property{"type?", oneOf("master (the default) merges all sources; instance reads one.", "master", "instance")},
		property{"view?", text("For a master entity; masters by default.")},
		property{"source?", text("For an instance entity, as listInstanceEntities gave it.")},
	)
	entityArgument     = property{"entity", entitySchema}
	provenanceArgument = property{"provenance?", flag("Also say which source each value came from.")}
	closedArgument     = property{"fromClosed?", flag("Changes nothing here: an id is found among open and closed tasks alike.")}
	paginationArgument = property{"pagination?", object("",
		property{"offset?", integer("How many to skip; use nextOffset of the page before.")},
		property{"limit?", integer("1 to 1000; 30 by default.")},
		property{"includeTotal?", flag("Also count all matches.")},
	)}
	executionArgument = property{"execution?", object("", property{"mode?", oneOf(
		"SYNC (the default) waits. ASYNC returns a jobId for getJob at once. HYBRID returns one only if the search is slow.",
		Sync, Async, Hybrid)})}
	jobArguments = []property{{"jobId", text("From the ticket of an ASYNC or HYBRID search.")}}

	conditionSchema = object("A test of one field; or, with AND or OR and conditions of its own, a group.",
		property{"field?", text("A name from getEntity, in its exact case.")},
		property{"operator", oneOf("EQ and NE are exact. The CONTAINS, BEGINS and ENDS tests ignore case. Null passes only IS_NULL.",
			append(query.Tests[:len(query.Tests):len(query.Tests)], query.And, query.Or)...)},
		property{"value?", anything("A string, number or boolean; dates in ISO form. With EQ, also a TOK-… token, or a SUBJ-… pseudonym for a ref field.")},
		property{"conditions?", array("", typed("object", "", ""))},
	)
)

// The parts that several results have.
var (
	fieldsSchema  = typed("object", "The released values, by field name.", "")
	sourcesResult = property{"sources", mapOf("How each source that was asked answered.", oneOf("",
		event.Answered, event.NoData, event.SourceTimedOut, event.Failed, event.CircuitOpen, event.SkippedOverLimit))}
	partialResult  = property{"partial?", flag("Present when a source did not answer, so the result may be incomplete.")}
	findingsResult = property{"findings", array("", object("",
		property{"field", text("")},
		property{"namespace", text("")},
		property{"kind", oneOf("", event.Inconsistent, event.FormattingOnly, event.Abbreviation,
			event.MissingInSomeSources, event.SuspectedInstruction, event.SharedKey, event.Overridden, event.Consistent)},
		property{"consistent?", flag("")},
		property{"agreementGroups", array("The sources, grouped by which hold the same value.", array("", text("")))},
		property{"distinctValues", integer("")},
		property{"detail", text("")},
		property{"record?", text("The id of the record that it is about, where a result has several.")},
	))}
	provenanceResult = property{"provenance?", mapOf("The source of each field.", text(""))}
	rowsResult       = property{"rows?", mapOf("Every row of each source that has several for this id.", array("", fieldsSchema))}
	recordSchema     = object("", property{"id", text("")}, property{"fields", fieldsSchema}, provenanceResult, rowsResult,
		property{"matches?", array("", object("", property{"field", text("")}, property{"match", oneOf("", MatchKinds[1:]...)}))},
		property{"relations?", typed("object", "", "")})

	jobStateSchema = oneOf("", JobRunning, JobDone, JobFailed, JobCancelled)
	pageResults    = []property{
		{"total?", integer("")}, {"nextOffset?", integer("Absent on the last page.")},
		{"jobId?", text("With state, in place of all else, when the search runs as a job.")}, {"state?", jobStateSchema},
		partialResult,
	}

	entitiesResult = property{"entities", array("", object("",
		property{"name", text("")}, property{"type", text("")}, property{"view?", text("")}, property{"source?", text("")},
		property{"label?", text("")}, property{"description?", text("")},
	))}
	attributesResult = property{"attributes", array("", object("",
		property{"name", text("")}, property{"type", text("The type in the source; protected values are always released as strings.")},
		property{"label?", text("")}, property{"description?", text("")},
		property{"class?", text("")}, property{"namespace?", text("")},
		property{"protection", text("What is done to its values.")},
		property{"search", oneOf("any: every operator, and sorting. partial: exact, and the CONTAINS, BEGINS and ENDS tests from 3 characters. "+
			"exact: EQ and the null tests.", "any", "partial", "exact", "none")},
		property{"ref?", text("The entity whose id it holds.")}, property{"survivorship?", text("")},
	))}
	relationshipsResult = property{"relationships", array("", object("",
		property{"name", text("")}, property{"to", text("")}, property{"cardinality", oneOf("", "one", "many")},
		property{"by?", text("The field there that holds this entity's id.")}, property{"through?", text("")}, property{"description?", text("")},
	))}

	taskResults = []property{
		{"id", text("")}, {"type", text("")}, {"state", text("")}, {"assignee?", text("")}, {"created", text("")},
		{"entity", text("")}, {"record", text("The id of the record that it is about.")}, {"draftId", text("")},
	}
)

func optional(p property) property { return property{p.name + "?", p.schema} }
