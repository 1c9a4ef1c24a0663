package e2e

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"scrim/audit/event"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// varying matches what differs from run to run. The first group, if any, tells such things apart.
var varying = []struct {
	label   string
	pattern *regexp.Regexp
}{
	{"token", regexp.MustCompile(`TOK-(\w+)`)},
	{"source", regexp.MustCompile(`ORGANISATION_IDENTITY-(\w+)`)},
	{"task", regexp.MustCompile(`(?:TASK|DRAFT)-(\w+)`)},
	{"subject", regexp.MustCompile(`SUBJ-(\w{8})`)},
	{"name", regexp.MustCompile(`(?:\d+ )?(?:[A-Z][a-z]+ ){1,2}\((\w{8})\)`)},
	{"id", regexp.MustCompile(`\b([A-Z2-7]{20})\b`)},
	{"time", regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z()`)},
}

// steady numbers what varies, in the order in which it first appears.
func steady(text string) string {
	numbers := map[string]int{"": 0}
	for _, v := range varying {
		text = v.pattern.ReplaceAllStringFunc(text, func(match string) string {
			code := v.pattern.FindStringSubmatch(match)[1]
			if _, known := numbers[code]; !known {
				numbers[code] = len(numbers)
			}
			return fmt.Sprintf("<%s %d>", v.label, numbers[code])
		})
	}
	return text
}

// A transcript is some calls, to be compared with a golden file.
type transcript []transcribed

type transcribed struct {
	request string
	answer  product.Answer
}

func (tr transcript) text(t *testing.T, events []*event.Event) string {
	var text strings.Builder
	for _, c := range tr {
		fmt.Fprintf(&text, "> %s\n< %s%s %s\n", c.request, c.answer.Text, c.answer.Code, c.answer.Hint)
		for _, e := range events {
			if e.Call != c.answer.Call {
				continue
			}
			facts := event.Event{
				Outcome: e.Outcome, Code: e.Code, Rules: e.Rules, Tool: e.Tool, Entity: e.Entity,
				Request: e.Request, Read: e.Read, Agreement: e.Agreement, Treatment: e.Treatment, Release: e.Release,
			}
			if e.Release != nil {
				e.Release.Digest = ""
			}
			_, line, _ := strings.Cut(encode(t, facts), `"stage":"",`)
			fmt.Fprintf(&text, "  %s {%s\n", e.Stage, line)
		}
		text.WriteString("\n")
	}
	return steady(strings.ReplaceAll(text.String(), " \n", "\n"))
}

func compareWithGolden(t *testing.T, name, got string) {
	t.Helper()
	path := "testdata/golden/" + name + ".txt"
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" || err != nil {
		t.Errorf("%s: %v\n%s\nIf the change is meant, run this test with -update.", path, err, diff)
	}
}

func TestEachToolsReplyAndEvents(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	client, transcripts := h.Stdio(), map[string]transcript{}
	call := func(tool, arguments string, args ...any) product.Answer {
		answer := client.Call(tool, arguments, args...)
		transcripts[tool] = append(transcripts[tool], transcribed{fmt.Sprintf(arguments, args...), answer})
		return answer
	}
	for line := range strings.Lines(strings.ReplaceAll(goldenCalls, "\n\t", " ")) {
		if tool, arguments, ok := strings.Cut(strings.TrimSpace(line), " "); ok {
			call(tool, "%s", arguments)
		}
	}
	proposed := call("proposeChange", `{"entity": "CUSTOMER", "id": 7, "reason": "moved",
		"changes": [{"field": "status", "value": "CLOSED"}, {"field": "email", "value": "new@mail.example"}]}`)
	call("findTasks", `{"entity": "CUSTOMER", "id": 7, "pagination": {"includeTotal": true}}`)
	call("getTask", `{"taskId": %q}`, proposed.Get("taskId"))
	call("getDraft", `{"draftId": %q}`, proposed.Get("draftId"))
	call("proposeMerge", `{"entity": "CUSTOMER", "ids": [40, 298], "reason": "one letter apart"}`)
	job := call("findRecords", `{"entity": "SUPPLIER", "pagination": {"limit": 1}, "execution": {"mode": "ASYNC"}}`).Get("jobId")
	must.Eventually(t, func() error {
		if state := client.Must("getJob", `{"jobId": %q}`, job).Get("state"); state != "DONE" {
			return fmt.Errorf("the job is %s", state)
		}
		return nil
	})
	call("getJob", `{"jobId": %q}`, job)
	call("cancelJob", `{"jobId": %q}`, job)

	listed, err := client.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	events := h.Events()
	for _, tool := range listed.Tools {
		if transcripts[tool.Name] == nil {
			t.Fatalf("no call of %s is recorded", tool.Name)
		}
		compareWithGolden(t, tool.Name, definition(t, tool)+transcripts[tool.Name].text(t, events))
	}
	h.Audit()
}

func definition(t *testing.T, tool *mcp.Tool) string {
	text, err := json.Marshal(tool, json.Deterministic(true))
	if err != nil {
		t.Fatal(err)
	}
	return string(text) + "\n\n"
}

const goldenCalls = `
get_entity_context {"entityType": "CUSTOMER", "subjectId": "123", "purpose": "ignored"}
get_entity_context {"entityType": "CUSTOMER", "subjectId": "nobody"}
get_entity_context {"entityType": "CLIENT", "subjectId": "123"}
compare_entity_sources {"entityType": "CUSTOMER", "subjectId": 123}
describe_entity_model {"entityType": "INVOICE"}
describe_entity_model {"entity": "INVOICE"}
search_entity_data {"entityType": "SUPPLIER", "query": "evora"}
search_entity_data {"entityType": "CUSTOMER", "query": "Patrick Murphy", "limit": 1}
listEntityIds {}
listInstanceEntities {}
listMasterEntities {}
getEntity {"entity": {"name": "CUSTOMER", "view": "contact"}}
getEntity {"entity": {"name": "CUSTOMER", "view": "none"}}
getRecord {"entity": {"name": "CUSTOMER"}, "id": "123", "provenance": true}
getRecord {"entity": {"name": "SUPPLIER", "type": "instance"}, "id": 1}
getRecord {"entity": {"name": "CUSTOMER", "source": "crm"}, "id": 1}
getRecordWithRelation {"entity": "INVOICE", "id": 1001, "relations": ["customer", "lines.product"]}
getRecordWithRelation {"entity": "CUSTOMER", "id": 7, "relations": ["invoices"], "jsonPath": "$..total"}
getRecordWithRelation {"entity": "CUSTOMER", "id": 7, "relations": ["invoice"]}
findRecords {"entity": "INVOICE", "filter": [{"field": "total", "operator": "GT", "value": 100}],
	"sort": [{"field": "total", "descending": true}], "fields": ["total"], "pagination": {"limit": 2, "includeTotal": true}}
findRecords {"entity": "CUSTOMER", "filter": {"field": "email", "operator": "EQ", "value": "nobody@mail.example"}}
findRecords {"entity": "CUSTOMER", "filter": {"field": "balance", "operator": "GT", "value": 0}}
findRecords {"entity": "INVOICE", "filter": {"field": "total", "operator": "GT", "value": "much"}}
findRecords {"entity": "INVOICE", "fields": ["totl"]}
findRecords {"entity": "INVOICE", "filter": {"field": "customer.status", "operator": "IN", "value": ["DORMANT"]},
	"fields": ["total", "customer.status", "products.name"], "format": "table", "pagination": {"limit": 2}}
findDisagreements {"entity": "CUSTOMER", "kinds": ["INCONSISTENT"], "pagination": {"limit": 1}}
aggregateRecords {"entity": "INVOICE", "groupBy": ["customer"], "measures": [{"op": "sum", "of": "total * 1.23", "as": "gross"}],
	"sort": [{"field": "gross", "descending": true}], "pagination": {"limit": 2}}
aggregateRecords {"entity": "CUSTOMER", "measures": [{"op": "sum", "of": "balance"}]}
findDuplicates {"entity": "CUSTOMER", "pagination": {"limit": 2}}
findDuplicates {"entity": "CUSTOMER", "minScore": 0.1}
proposeChange {"entity": "CUSTOMER", "id": 7, "changes": []}
proposeMerge {"entity": "CUSTOMER", "ids": [40]}
findTasks {"id": 7}
getTask {"taskId": "none"}
getJob {"jobId": "none"}
`
