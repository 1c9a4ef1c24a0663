package speed

import (
	"bufio"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"scrim/test/testbed/product"
)

func overStdio(b *testing.B, h *product.Home) *caller {
	cmd := h.Command("stdio")
	out, err := cmd.StdinPipe()
	if err != nil {
		b.Fatal(err)
	}
	in, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		_ = out.Close()
		_ = cmd.Wait()
	})
	c := &caller{in: bufio.NewReaderSize(in, 64<<10), out: out}
	if err := c.exchange(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":` +
		`{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`); err != nil {
		b.Fatal(err)
	}
	return c
}

// BenchmarkTools times a lone call of every tool on the demo's data. Each
// transport has a process and a state folder of its own.
func BenchmarkTools(b *testing.B) {
	h := product.Demo(b)
	server := h.Serve("--log-level", "info")
	transports := map[string]*caller{
		"ms-HTTP":  endpoint{url: server.URL, token: h.Token("bench", "investigator", "investigation", "CASE-1")}.dial(b),
		"ms-stdio": overStdio(b, product.Demo(b)),
	}
	const customer, subject = `{"entity":{"name":"CUSTOMER"}`, `{"entityType":"CUSTOMER","subjectId":"123"}`
	const propose = customer + `,"id":"123","changes":[{"field":"status","value":"CLOSED"}]}`
	ids := map[*caller]*strings.Replacer{}
	for _, c := range transports {
		made := func(tool, arguments, name string) string {
			if err := c.call(tool, arguments, name, 1); err != nil {
				b.Fatal(err)
			}
			return regexp.MustCompile(`"` + name + `":"[^"]+"`).FindString(c.reply.String())
		}
		ids[c] = strings.NewReplacer("TASK", made("proposeChange", propose, "taskId"), "DRAFT", made("proposeChange", propose, "draftId"),
			"JOB", made("findRecords", customer+`,"execution":{"mode":"ASYNC"}}`, "jobId"))
	}
	for _, call := range [][2]string{
		{"get_entity_context", subject}, {"compare_entity_sources", subject}, {"describe_entity_model", `{}`},
		{"search_entity_data", `{"entityType":"CUSTOMER","query":"dormant"}`},
		{"listEntityIds", `{}`}, {"listInstanceEntities", `{}`}, {"listMasterEntities", `{}`}, {"getEntity", customer + `}`},
		{"getRecord", customer + `,"id":"123"}`}, {"getRecordWithRelation", customer + `,"id":"7","relations":["invoices.lines.product"]}`},
		{"findRecords", customer + `}`}, {"findRecords/300", customer + `,"pagination":{"limit":1000}}`},
		{"aggregateRecords", `{"entity":{"name":"INVOICE"},"groupBy":["customer.status"],"measures":[{"op":"count"}]}`},
		{"findDisagreements", customer + `}`}, {"findDuplicates", customer + `}`},
		{"getJob", `{JOB}`}, {"cancelJob", `{JOB}`}, {"getTask", `{TASK}`}, {"getDraft", `{DRAFT}`}, {"proposeChange", propose}, {"findTasks", `{}`},
	} {
		b.Run(call[0], func(b *testing.B) {
			tool, _, _ := strings.Cut(call[0], "/")
			for unit, c := range transports {
				report(b, latency(b, func() error { return c.call(tool, ids[c].Replace(call[1]), "structuredContent", 1) }), unit)
			}
		})
	}
}

// BenchmarkCommands times whole commands on a state folder with 200 cases, of a call each.
func BenchmarkCommands(b *testing.B) {
	h := product.Demo(b)
	server := h.Serve("--log-level", "info")
	const subject = `{"entityType":"CUSTOMER","subjectId":"123"}`
	for i := range 200 {
		c := endpoint{url: server.URL, token: h.Token(fmt.Sprint("agent-", i%50), "investigator", "investigation", fmt.Sprint("CASE-", i))}.dial(b)
		if err := c.call("get_entity_context", subject, "SUBJ-", 1); err != nil {
			b.Fatal(err)
		}
		_ = c.out.Close()
	}
	server.Stop()
	result := h.Must("call", "get_entity_context", subject)
	h.Write("result.json", result)
	for _, command := range []string{
		"version", "token --principal ann --role support", "call get_entity_context " + subject, "check", "scan result.json",
		"audit log", "audit who CUSTOMER 123", "audit key", "audit checkpoint", "audit verify", "audit receipt result.json",
		"audit export --format jsonl", "audit export --format csv", "audit export --format ocsf", "audit export --format html",
		"replay", "replay --policy scrim.yaml", "case list", "task list", "keys list", "keys rotate",
		"quality CUSTOMER", "duplicates CUSTOMER", "reveal result.json", "conceal result.json",
	} {
		name, _, _ := strings.Cut(command, " {")
		b.Run(name, func(b *testing.B) {
			report(b, latency(b, func() error {
				if result := h.Run(strings.Fields(command)...); result.Exit == 2 {
					return fmt.Errorf("%+v", result)
				}
				return nil
			}), "ms")
		})
	}
}
