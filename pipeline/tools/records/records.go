// Package records has the tools that get, find and search for records.
package records

import (
	"scrim/pipeline/engine/read"
	"scrim/pipeline/tool"
)

var (
	provenanceArgument = tool.Flag("Also say which source each value came from.").As("provenance?")
	provenanceResult   = tool.MapOf("The source of each field.", tool.Text("")).As("provenance?")
	recordSchema       = tool.Object("", tool.Text("").As("id"), tool.DuplicateOfResult, tool.Fields.As("fields"), provenanceResult, tool.RowsResult,
		tool.Array("", tool.Object("", tool.Text("").As("field"), tool.OneOf("", read.MatchKinds[1:]...).As("match"),
			tool.Text("Set if only this source holds the value that matched.").As("source?"))).As("matches?"),
		tool.AnyObject("").As("relations?"), truncatedResult)
	truncatedResult = tool.MapOf("The whole length of each list that was cut.", tool.Integer("")).As("truncated?")
)

// Tools lists the family.
var Tools = []*tool.Tool{searchEntityData, getRecord, getRecordWithRelation, findRecords}
