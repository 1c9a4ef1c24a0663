package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"scrim/adapters/node"
	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/authorize"
	"scrim/pipeline/engine/allowance"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/fetch"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/scrub"
	"scrim/pipeline/tools"
	"scrim/pipeline/validate"
	"scrim/test/testbed/product"
)

// forgeries returns a reply with each single fault: a name or value replaced by
// data, a flag turned over, or data added to an object or array.
func forgeries(reply []byte) (forged [][]byte) {
	const card, name = `4539148803436467`, `"Murphy"`
	decoder := jsontext.NewDecoder(bytes.NewReader(reply))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return forged
		}
		kind, end := token.Kind(), int(decoder.InputOffset())
		forge := func(length int, texts ...string) {
			for _, text := range texts {
				forged = append(forged, slices.Concat(reply[:end-length], []byte(text), reply[end:]))
			}
		}
		comma := ","
		if next := decoder.PeekKind(); next == '}' || next == ']' {
			comma = ""
		}
		switch kind {
		case '{':
			forge(0, `"total":`+card+comma, `"label":`+card+comma, `"label":true`+comma, `"detail":`+name+comma)
		case '[':
			forge(0, card+comma, name+comma)
		case 't', 'f':
			forge(len(fmt.Sprint(kind == 't')), card, fmt.Sprint(kind != 't'))
		case '"':
			forge(end-bytes.LastIndexByte(reply[:end-1], '"'), card, name)
		case '0', 'n':
			forge(end-1-bytes.LastIndexAny(reply[:end], ":,["), card, name)
		}
	}
}

// A forger is scrub, but first offers validate every forgery of its reply.
type forger struct {
	scrub.Stage
	t     *testing.T
	tried map[string]int
}

func (s forger) Run(ctx context.Context, call *pipeline.Call, e *event.Event) error {
	if err := s.Stage.Run(ctx, call, e); err != nil {
		return err
	}
	honest, passed := call.Reply, 0
	for _, forged := range forgeries(honest.Body) {
		call.Reply.Body = forged
		s.tried[call.Tool.Name]++
		refusal, _ := errors.AsType[*pipeline.Refusal](validate.Stage{}.Run(ctx, call, new(event.Event)))
		if refusal == nil || refusal.Code != event.ValidationFailed {
			if passed++; passed == 1 {
				s.t.Errorf("%s: validate lets out %s", call.Tool.Name, forged)
			}
		}
	}
	call.Reply, call.Commit = honest, nil
	return nil
}

func TestTheValidatorRefusesEveryForgeryOfEveryTool(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	const customer, proposal = `{"entity": "CUSTOMER", `, `"id": 123, "changes": [{"field": "status", "value": "DORMANT"}]}`
	agent := h.Stdio()
	proposed := agent.Must("proposeChange", customer+proposal)
	h.Must("task", "approve", proposed.Get("taskId"))
	merged := agent.Must("proposeMerge", customer+`"ids": [123, 7, 1]}`)
	h.Must("task", "approve", merged.Get("taskId"), "--keep", "1")
	job := fmt.Sprintf(`{"jobId": %q}`, agent.Must("findRecords", customer+`"pagination": {"limit": 1}, "execution": {"mode": "ASYNC"}}`).Get("jobId"))
	agent.Close()

	calls := [][2]string{
		{contextTool, fmt.Sprintf(subject, "123")},
		{"compare_entity_sources", fmt.Sprintf(subject, "123")},
		{"search_entity_data", `{"entityType": "CUSTOMER", "query": "dormant", "limit": 2}`},
		{"getRecord", customer + `"id": 123, "provenance": true}`},
		{"getRecordWithRelation", customer + `"id": 7, "relations": ["invoices"]}`},
		{"findRecords", customer + `"pagination": {"limit": 2, "includeTotal": true}}`},
		{"findRecords", customer + `"execution": {"mode": "ASYNC"}}`},
		{"findRecords", `{"entity": "INVOICE", "fields": ["total", "customer.customerName", "lines.id"], "format": "table", "pagination": {"limit": 2}}`},
		{"getRecordWithRelation", customer + `"id": 7, "relations": [{"path": "invoices", "fields": ["customer.phone"], "limit": 1}]}`},
		{"aggregateRecords", customer + `"groupBy": ["id", "phone", "born", "customerName", "status", {"field": "invoices.issued", "by": "year"}],
			"measures": [{"op": "sum", "of": "invoices.total"}], "pagination": {"limit": 2}}`},
		{"findDuplicates", customer + `"pagination": {"limit": 2}}`},
		{"proposeChange", customer + proposal},
		{"proposeMerge", customer + `"ids": [40, 298]}`},
		{"findRecords", customer + `"filter": {"field": "id", "operator": "IN", "value": [1, 7]}, "fields": ["status"], "format": "table"}`},
		{"getDraft", fmt.Sprintf(`{"draftId": %q}`, merged.Get("draftId"))},
		{"findTasks", `{"fromClosed": true}`},
		{"findDisagreements", customer + `"kinds": ["INCONSISTENT"], "pagination": {"limit": 1}}`},
		{"findTasks", `{"pagination": {"includeTotal": true}}`},
		{"getTask", fmt.Sprintf(`{"taskId": %q}`, proposed.Get("taskId"))},
		{"getDraft", fmt.Sprintf(`{"draftId": %q}`, proposed.Get("draftId"))},
		{"getJob", job},
		{"cancelJob", job},
	}
	tried := map[string]int{}
	for i, reply := range withFaultyStage(t, h, event.Scrub, strings.NewReplacer(), func(_ *pipeline.Shared, _ *node.Node) pipeline.Stage {
		return forger{scrub.Stage{}, t, tried}
	}, calls...) {
		if reply.Code != "" {
			t.Errorf("the honest reply of %s gets %s: %s", calls[i][0], reply.Code, reply.Hint)
		}
	}
	for _, d := range tools.Definitions() {
		// A description is written with no record at hand, which is all that validate checks of it.
		if called := tools.Named(d.Name); called.Terms.Needs[0] != policy.ReadMetadata && tried[called.Name] == 0 {
			t.Errorf("no reply of %s was forged", d.Name)
		}
	}
	t.Log(tried)
}

// lateValidator is validate with a deadline that has passed.
type lateValidator struct{ validate.Stage }

func (s lateValidator) Run(ctx context.Context, call *pipeline.Call, e *event.Event) error {
	late, cancel := context.WithTimeout(ctx, 0)
	defer cancel()
	return s.Stage.Run(late, call, e)
}

func TestAJSONPathThatRunsOutOfTimeIsNotTooLarge(t *testing.T) {
	h := overseen(t, "")
	reply := withFaultyStage(t, h, event.Validate, strings.NewReplacer(), func(_ *pipeline.Shared, _ *node.Node) pipeline.Stage {
		return lateValidator{validate.Stage{}}
	}, [2]string{"getRecordWithRelation", `{"entity": "CUSTOMER", "id": "cust-4471", "jsonPath": "$..status"}`})[0]
	if reply.Code != event.TimedOut || len(reply.Body) > 0 {
		t.Errorf("the call gets %s%s", reply.Code, reply.Body)
	}
	h.Audit()
}

// A repeater runs its stage twice for each call, as happens when a message is delivered again.
type repeater struct{ pipeline.Stage }

func (s repeater) Run(ctx context.Context, call *pipeline.Call, e *event.Event) error {
	first := *call
	first.Set = golden.Set{}
	_ = s.Stage.Run(ctx, &first, new(event.Event)) // its outcome is lost
	call.Again = true
	return s.Stage.Run(ctx, call, e)
}

func TestACallThatIsDeliveredAgainIsChargedOnce(t *testing.T) {
	h := overseen(t, "records-per-case: 4, calls-per-minute: 4")
	calls := [][2]string{{"getRecord", overseenRecord}, {"getRecord", overseenRecord}}
	replies := withFaultyStage(t, h, event.Fetch, strings.NewReplacer(), func(shared *pipeline.Shared, n *node.Node) pipeline.Stage {
		sources, err := node.OpenSources(n.Config, n.Broker.Keys().Digest, n.Log)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = sources.Close() })
		shared.Policy = n.Config.Policy
		return repeater{fetch.New(shared, read.Sources{Tables: sources.Tables, Memory: new(allowance.Allowance)}, n.Overseer, n.Tasks, n.Jobs)}
	}, calls...)
	replies = append(replies, withFaultyStage(t, h, event.Authorize, strings.NewReplacer(), func(shared *pipeline.Shared, n *node.Node) pipeline.Stage {
		return repeater{authorize.Stage{Cases: shared.Cases, Stores: shared.Stores, Overseer: n.Overseer}}
	}, calls...)...)
	for i, reply := range replies {
		if reply.Code != "" {
			t.Errorf("call %d of 4 gets %s", i+1, reply.Code)
		}
	}
}
