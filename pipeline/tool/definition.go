package tool

import "github.com/go-json-experiment/json/jsontext"

// Method is the MCP method that a call came by.
type Method string

// The methods that pass through the pipeline. For all but CallTool, the reply's
// body is the MCP result itself: {"resources":…}, {"contents":…},
// {"prompts":…} or {"description":…,"messages":…}.
const (
	CallTool      Method = "tools/call"
	ListResources Method = "resources/list"
	ReadResource  Method = "resources/read"
	ListPrompts   Method = "prompts/list"
	GetPrompt     Method = "prompts/get"
)

// A Definition is a tool as tools/list shows it.
type Definition struct {
	Name        string
	Title       string
	Description string
	Input       jsontext.Value // JSON Schema
	Output      jsontext.Value
	// Effect says that the tool changes Scrim's own state (never a source's).
	Effect bool
	// Idempotent says that repeating an effect changes nothing more.
	Idempotent bool
}
