// Package tools is the catalogue. Each package below it is one family of tools.
package tools

import (
	"slices"

	"scrim/pipeline/decide"
	"scrim/pipeline/model/policy"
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
	forStewards(slices.Concat(quality.Tools, duplicates.Tools, stewardship.Proposals)),
)

// forStewards returns tools as the console runs them for a steward, who needs no other capability and no purpose.
// Having no Title, they cannot be listed or called over MCP.
func forStewards(agents []*tool.Tool) (methods []*tool.Tool) {
	for _, t := range agents {
		terms := decide.Terms{Needs: []policy.Capability{policy.StewardTasks}, ForPeople: true, ShowsNoField: true}
		methods = append(methods, &tool.Tool{Name: string(AsSteward(t.Name)), Terms: terms, Arguments: t.Arguments, Result: t.Result, New: t.New})
	}
	return methods
}

// AsSteward returns the method by which a steward runs a tool.
func AsSteward(name string) tool.Method { return tool.Method(name + ".steward") }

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

// Names returns the name of every tool.
func Names() (names []string) {
	for _, d := range Definitions() {
		names = append(names, d.Name)
	}
	return names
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
