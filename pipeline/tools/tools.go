// Package tools is the catalogue. Each package below it is one family of tools.
package tools

import (
	"slices"

	"scrim/pipeline/decide"
	"scrim/pipeline/tool"
	"scrim/pipeline/tools/analysis"
	"scrim/pipeline/tools/context"
	"scrim/pipeline/tools/duplicates"
	"scrim/pipeline/tools/jobs"
	"scrim/pipeline/tools/metadata"
	"scrim/pipeline/tools/people"
	"scrim/pipeline/tools/quality"
	"scrim/pipeline/tools/records"
	"scrim/pipeline/tools/stewardship"
)

// families has one line for each family.
var families = slices.Concat(
	context.Tools,
	metadata.Tools,
	records.Tools,
	analysis.Tools,
	quality.Tools,
	duplicates.Tools,
	stewardship.Tools,
	jobs.Tools,
	people.Tools,
)

// An Entry is a tool with what is worked out from it once.
type Entry struct {
	*tool.Tool
	Required, Optional []string
	Words              map[string]bool
}

var byName = func() map[string]*Entry {
	entries := map[string]*Entry{}
	for _, t := range families {
		required, optional := t.Signature()
		entries[t.Name] = &Entry{t, required, optional, t.Words()}
	}
	return entries
}()

// Named returns the tool or method that the audit log calls name, or nil.
func Named(name string) *Entry { return byName[name] }

// Terms returns the terms of the tool or method that the audit log calls name. Those of any other name grant nothing.
func Terms(name string) decide.Terms {
	if t := Named(name); t != nil {
		return t.Terms
	}
	return decide.Terms{}
}

// Called returns what a client asked for, or nil if there is no such tool.
func Called(method tool.Method, name string) *Entry {
	if method != tool.CallTool {
		return Named(string(method))
	}
	if t := Named(name); t != nil && t.Title != "" {
		return t
	}
	return nil
}

// Definitions returns every tool, as tools/list shows it to every caller.
func Definitions() (definitions []tool.Definition) {
	for _, t := range families {
		if t.Title != "" {
			definitions = append(definitions, t.Definition())
		}
	}
	return definitions
}
