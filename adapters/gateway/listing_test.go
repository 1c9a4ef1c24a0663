package gateway

import (
	"regexp"
	"testing"

	"scrim/pipeline/tools"
)

// checkPortable reports what some MCP client or model provider refuses in a schema.
func checkPortable(t *testing.T, path string, node any) {
	schema, ok := node.(map[string]any)
	if !ok {
		t.Errorf("%s: a schema must be an object, not %v", path, node)
		return
	}
	_, typeList := schema["type"].([]any)
	if schema["$ref"] != nil || typeList {
		t.Errorf("%s: has a $ref or a list of types", path)
	}
	if schema["type"] == "array" || schema["items"] != nil {
		checkPortable(t, path+"[]", schema["items"])
	}
	properties, _ := schema["properties"].(map[string]any)
	for name, property := range properties {
		checkPortable(t, path+"."+name, property)
	}
	if rest, ok := schema["additionalProperties"].(map[string]any); ok {
		checkPortable(t, path+".*", rest)
	}
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		choices, _ := schema[keyword].([]any)
		for _, choice := range choices {
			checkPortable(t, path+"."+keyword, choice)
		}
	}
}

func TestEveryClientCanReadTheRealToolList(t *testing.T) {
	b := newBackend()
	g := New(Options{Pipeline: b, Journal: b, Canceller: b, Tools: tools.Definitions()})
	defer g.Close()
	answers := converse(t, g, initialize, rpc(1, "tools/list", "{}"))
	entries := decode[map[string]any](t, string(decode[response](t, answers[1]).Result))["tools"].([]any)
	equal(t, "tools listed", len(entries), len(tools.Definitions()))

	portableName := regexp.MustCompile(`^[\w-]{1,64}$`)
	for _, entry := range entries {
		listed := entry.(map[string]any)
		name := listed["name"].(string)
		if !portableName.MatchString(name) || listed["description"] == nil {
			t.Errorf("%s: needs a plain name and a description", name)
		}
		for _, key := range []string{"inputSchema", "outputSchema"} {
			root, _ := listed[key].(map[string]any)
			if root["type"] != "object" || root["anyOf"] != nil || root["oneOf"] != nil || root["allOf"] != nil {
				t.Errorf("%s.%s: the root must be a plain object", name, key)
			}
			checkPortable(t, name+"."+key, root)
		}
	}
}
