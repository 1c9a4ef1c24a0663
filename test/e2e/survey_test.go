package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.yaml.in/yaml/v4"

	"scrim/adapters/config"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

func surveyHas(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// surveyValidate checks a configuration against the JSON Schema.
func surveyValidate(t *testing.T, text string) error {
	t.Helper()
	generated, err := config.Schema()
	must.OK(t, err)
	var schema jsonschema.Schema
	must.OK(t, json.Unmarshal(generated, &schema))
	resolved, err := schema.Resolve(nil)
	must.OK(t, err)
	var document any
	must.OK(t, yaml.Unmarshal([]byte(text), &document))
	return resolved.Validate(document)
}

// surveyInit writes files, runs init, and requires a draft that meets the schema and passes check.
func surveyInit(t *testing.T, files map[string]string, arguments ...string) *product.Home {
	t.Helper()
	h := product.NewHome(t, "")
	for name, content := range files {
		h.Write(name, content)
	}
	h.Must(append([]string{"init"}, arguments...)...)
	must.OK(t, surveyValidate(t, h.Read("scrim.yaml")))
	h.Must("check")
	return h
}

func TestSurveyGettingStartedRuns(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/getting-started.md")
	must.OK(t, err)
	h := product.NewHome(t, "")
	var output []byte
	for _, block := range regexp.MustCompile("(?s)```(\\w+) ?(\\S*)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		switch language, name, text := block[1], block[2], block[3]; language {
		case "csv":
			h.Write(name, text)
		case "sh":
			shell := exec.Command("sh", "-ec", `scrim() { "$0" "$@"; }`+"\n"+text, product.Binary(t))
			shell.Dir = h.Dir
			printed, err := shell.CombinedOutput()
			if output = append(output, printed...); err != nil {
				t.Fatalf("%s: %v\n%s", text, err, printed)
			}
		case "yaml":
			surveyHas(t, regexp.MustCompile(`(?m)^ *#.*\n|  #.*`).ReplaceAllString(h.Read("scrim.yaml"), ""), text)
		}
	}
	surveyHas(t, string(output), "mcpServers", "Office Chair", "TOK-", "Faults: 0")
	surveyHas(t, h.Read("scrim.bash"), "__start_scrim")
	surveyHas(t, h.Read("scrim.yaml"), "region: IE")
	surveyHas(t, h.Must("version", "--json"), `"version"`)
	surveyHas(t, h.Must("__complete", "ch"), "check")
	product.Absent(t, "the output", string(output)+h.Read("scrim.yaml"), "Aoife", "Patel", "555 0101", "after six")
}

func TestSurveySnippetWorksFromElsewhere(t *testing.T) {
	t.Parallel()
	h := product.NewHome(t, "")
	h.Write("My Products.csv", "sku,name,price\nA-1,Desk Lamp,49.50\n")
	var printed struct {
		Servers map[string]struct {
			Command string   `json:"command"`
			Args    []string `json:"args"`
		} `json:"mcpServers"`
	}
	must.OK(t, json.Unmarshal([]byte(h.Must("init", "--config", filepath.Join("a b", "mine.yaml"), "My Products.csv")), &printed))
	server := exec.Command(printed.Servers["scrim"].Command, printed.Servers["scrim"].Args...)
	server.Dir, server.Env = t.TempDir(), []string{}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "desktop"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	must.OK(t, err)
	defer session.Close()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{
		Name: "getRecord", Arguments: map[string]any{"entity": map[string]string{"name": "MY_PRODUCT"}, "id": "A-1"},
	})
	must.OK(t, err)
	surveyHas(t, result.Content[0].(*mcp.TextContent).Text, "Desk Lamp")
}

func TestSurveySchemaTakesWhatLoadTakes(t *testing.T) {
	t.Parallel()
	const valid = `
listen: ${LISTEN}
broker: {url: "nats://127.0.0.1:4222", replicas: "${REPLICAS}"}
sources:
  crm: {type: rest, url: "https://crm.example", headers: {Authorization: "Bearer ${TOKEN}"}, timeout: 3s}
entities:
  CUSTOMER:
    records:
      crm:
        path: /customers/{id}
        key: [a, b]
        fields: {status: PUBLIC, "notes[]": "${CLASS}", email: {class: CONTACT, namespace: EMAIL, search: exact}}
security-policy:
  purposes: support
  roles:
    reader: [READ_RECORDS]
    narrow: {capabilities: READ_RECORDS, entities: {CUSTOMER: {rows: [{field: status, value: 1}]}, OTHER: }}
limits: {calls-per-minute: 1200}
`
	must.OK(t, surveyValidate(t, valid))
	must.OK(t, surveyValidate(t, product.Demo(t).Read("scrim.yaml")))
	for right, wrong := range map[string]string{
		"PUBLIC": "OPEN", "type: rest": "type: soap", "3s": "3", "1200": "many", "search:": "serach:", "[READ_RECORDS]": "[READ]",
	} {
		if surveyValidate(t, strings.Replace(valid, right, wrong, 1)) == nil {
			t.Errorf("the schema takes %q for %q", wrong, right)
		}
	}
}
