package engine

import "scrim/pipeline/engine/linkage"

// Duplicates asks for a page of the groups of subjects that are the same person or thing.
type Duplicates struct {
	// Search has the page, and a filter that some member of each group must meet.
	Search Search
	// With, if set, names a second entity. Each group then has members of both.
	With  string
	Least linkage.Score
}

// A DuplicateGroup is some subjects that are the same, and why.
type DuplicateGroup struct {
	Subjects []int // in Set.Subjects
	Score    linkage.Score
	Evidence []FieldEvidence
}

// FieldEvidence says how a group compares in one field.
type FieldEvidence struct {
	Field    string
	Evidence linkage.Evidence
}
