package e2e

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"scrim/adapters/config"
	"scrim/adapters/node"
	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/authorize"
	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/scrub"
	"scrim/pipeline/tool"
	"scrim/test/testbed/product"
)

// withFaultyStage runs a home's configuration in this process, except for one
// stage. That is served by what build makes, under the configuration as edited,
// and its events go faithfully into the same log.
func withFaultyStage(t *testing.T, h *product.Home, name event.Stage, edit *strings.Replacer,
	build func(*pipeline.Shared, *node.Node) pipeline.Stage, calls ...[2]string,
) (replies []pipeline.Reply) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cfg, err := config.Load(h.Path("scrim.yaml"))
	check(err)
	faulty, err := config.Parse(h.Path("scrim.yaml"), []byte(edit.Replace(h.Read("scrim.yaml"))))
	check(err)
	caller, err := cfg.Caller()
	check(err)
	n, err := node.Open(t.Context(), cfg, node.Options{})
	check(err)
	defer func() { check(n.Close()) }()
	s, err := n.Start(t.Context(), cfg, "tester", slices.DeleteFunc(slices.Clone(event.Stages[:]), func(s event.Stage) bool { return s == name }))
	check(err)
	defer func() { check(s.Stop(t.Context())) }()

	shared := *s.Shared
	shared.Policy = faulty.Policy
	shared.Scanner, err = detect.New(faulty.Spec.Detect)
	check(err)
	worker, err := shared.Serve(build(&shared, n))
	check(err)
	defer worker.Stop()
	for _, call := range calls {
		replies = append(replies, s.Call(t.Context(), pipeline.ClientCall{Caller: caller, Method: tool.CallTool, Name: call[0], Arguments: []byte(call[1])}))
	}
	return replies
}

func scrubStage(_ *pipeline.Shared, _ *node.Node) pipeline.Stage {
	return scrub.Stage{}
}

var getApplicant = [2]string{"getRecord", `{"entity": "CUSTOMER", "id": 123}`}

func talkativeApplicant(t *testing.T) *product.Home {
	return newAPI(t, "/c/123", applicant+`"label": "Ask ann@mail.example", "notes": [[
		"Passport PX4410982.", "Card 2221000000000009.", "Met Fatima Rahman.", "About PN/0042."]]}`).home(t, applicants)
}

func TestTheValidatorCatchesEachDisabledRule(t *testing.T) {
	t.Parallel()
	h := talkativeApplicant(t)
	if reply := withFaultyStage(t, h, event.Scrub, strings.NewReplacer(), scrubStage, getApplicant)[0]; reply.Code != "" {
		t.Fatalf("with no rule disabled, the call gets %s", reply.Code)
	}
	for rule, edit := range map[string][2]string{
		"pseudonymise":        {"namespace: PERSON_LAST_NAME}", "namespace: PERSON_LAST_NAME, action: pass}"},
		"tokenise":            {"action: tokenise}\n", "action: pass}\n"},
		"generalise":          {"action: generalise, bands", "action: pass, bands"},
		"bands":               {"[0, 20000, 50000]", "[20000, 20001]"},
		"redact":              {"nickname: PII", "nickname: PUBLIC"},
		"remove":              {"diagnosis: SPECIAL_CATEGORY", "diagnosis: CONFIDENTIAL"},
		"scan":                {"notes[][]: FREE_TEXT", "notes[][]: {class: FREE_TEXT, action: pass}"},
		"public text":         {"label: PUBLIC", "label: {class: CONTACT, action: pass}"},
		"another's pseudonym": {"about: guarantor", "about: refereeId, compare: OTHER"},
		"cards":               {"allow: [", "allow: ['2221000000000009', "},
		"strangers' names":    {"allow: [", "allow: [Fatima Rahman, "},
		"patterns":            {`PN/\d{4}`, `never`},
	} {
		if !strings.Contains(applicants, edit[0]) {
			t.Fatalf("the configuration lacks %q", edit[0])
		}
		reply := withFaultyStage(t, h, event.Scrub, strings.NewReplacer(edit[:]...), scrubStage, getApplicant)[0]
		if reply.Code != event.ValidationFailed || len(reply.Body) > 0 {
			t.Errorf("without the rule for %s, the call gets %s%s", rule, reply.Code, reply.Body)
		}
	}
}

// A tamperer is scrub with a fault after its rules.
type tamperer struct {
	scrub.Stage
	faults *[]*regexp.Regexp
	with   *[]string
}

func (s tamperer) Run(ctx context.Context, call *pipeline.Call, e *event.Event) error {
	err := s.Stage.Run(ctx, call, e)
	before := call.Reply.Body
	call.Reply.Body = (*s.faults)[0].ReplaceAll(before, []byte((*s.with)[0]))
	if *s.faults, *s.with = (*s.faults)[1:], (*s.with)[1:]; bytes.Equal(before, call.Reply.Body) {
		return fmt.Errorf("the fault changes nothing")
	}
	return err
}

func TestTheValidatorAccountsForTheWholeReply(t *testing.T) {
	t.Parallel()
	var faults []*regexp.Regexp
	var with []string
	var calls [][2]string
	for _, fault := range [][2]string{
		{`"id":"SUBJ-\w+"`, `"id":"123"`},
		{`Passport \[REDACTED\]`, `Passport PX4410982`},
		{`Passport`, `Visa`},
		{`"helpdesk":"[^"]+",`, ``},
		{`"fields":\{`, `"fields":{"diagnosis":null,`},
		{`"label":`, `"Murphy":1,"label":`},
		{`\]\]`, `,"Murphy"]]`},
		{`"children":\[\{`, `"children":[{"surname":"Keane",`},
		{`"findings":\[\]`, `"findings":[{"detail":"Murphy"}]`},
		{`ORGANISATION_IDENTITY-\w+`, `crm`},
		{`\}$`, `,"Murphy":1}`},
		{`\}$`, ``},
	} {
		faults, with, calls = append(faults, regexp.MustCompile(fault[0])), append(with, fault[1]), append(calls, getApplicant)
	}
	described := slices.Clone(faults)
	h := talkativeApplicant(t)
	for i, reply := range withFaultyStage(t, h, event.Scrub, strings.NewReplacer(), func(_ *pipeline.Shared, _ *node.Node) pipeline.Stage {
		return tamperer{scrub.Stage{}, &faults, &with}
	}, calls...) {
		if reply.Code != event.ValidationFailed {
			t.Errorf("with a fault at %s, the call gets %s%s", described[i], reply.Code, reply.Body)
		}
	}
	h.Audit()
}

func replayed(t *testing.T, h *product.Home, exit int, args ...string) product.Answer {
	t.Helper()
	result := h.Run(append([]string{"replay", "--json"}, args...)...)
	if result.Exit != exit {
		t.Errorf("replay %v: %+v", args, result)
	}
	return product.Answer{Text: result.Stdout}
}

func TestReplayCatchesAWrongDecision(t *testing.T) {
	t.Parallel()
	h := talkativeApplicant(t)
	lax := strings.NewReplacer("agent: [READ_RECORDS]", "agent: [READ_RECORDS, GET_ENTITY_CONTEXT]")
	withFaultyStage(t, h, event.Authorize, lax, func(shared *pipeline.Shared, n *node.Node) pipeline.Stage {
		return authorize.Stage{Cases: shared.Cases, Stores: shared.Stores, Overseer: n.Overseer}
	}, getApplicant, [2]string{contextTool, fmt.Sprintf(subject, "123")})
	withFaultyStage(t, h, event.Scrub, strings.NewReplacer("nickname: PII", "nickname: PUBLIC"), scrubStage, getApplicant)

	h.Must("audit", "verify") // the log is faithful
	h.Must("audit", "export", "--format", "bundle", "--output", "bundle")
	auditor := product.NewHome(t, "")
	for _, report := range []product.Answer{replayed(t, h, 1), replayed(t, auditor, 1, "--bundle", h.Path("bundle"))} {
		report.Want(t, "calls", "3", "differences", "2", "groups.*.change", `["wrong decision","wrong decision"]`,
			"groups.*.stage", `["scrub","authorize"]`, "groups.0.field", "CUSTOMER crm:nickname",
			"groups.*.recorded", `["PUBLIC pass","ok"]`, "groups.*.derived", `["PII redact","TOOL_NOT_PERMITTED"]`)
	}
}

func TestWhatIf(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	server := h.Serve()
	investigator, support := server.Client(h.Token("ann", "investigator", "investigation", "C")), server.Client(h.Token("bob", "support", "", "C"))
	investigator.Must(contextTool, subject, "123")
	investigator.Must("findRecords", `{"entity": "CUSTOMER", "fields": ["status"]}`)
	investigator.Must("findRecords", where, "CUSTOMER", "email", "EQ", "a@mail.example")
	investigator.Call("getRecord", byID, "SHOP", "1").Refused(t, event.UnknownEntity)
	investigator.Must("getRecord", `{"entity": {"name": "CUSTOMER", "view": "contact"}, "id": 7}`)
	support.Must("getRecord", byID, "CUSTOMER", "123")
	support.Call(contextTool, subject, "123").Refused(t, event.ToolNotPermitted)
	server.Stop()

	original := h.Read("scrim.yaml")
	suppose := func(old, replacement string, exit int) product.Answer {
		h.Write("other.yaml", strings.Replace(original, old, replacement, 1))
		return replayed(t, h, exit, "--policy", "other.yaml")
	}
	suppose("", "", 0).Want(t, "calls", "7", "differences", "0", "unknown", "0", "groups", "[]")
	suppose("balance: FINANCIAL", "balance: PUBLIC", 1).Want(t, "differences", "1", "groups.*.change", `["newly shown"]`,
		"groups.0.roles", "investigator", "groups.0.tool", contextTool, "groups.0.field", "CUSTOMER accounts:balance")
	suppose("hide: [balance]", "hide: [balance, note]", 1).Want(t, "groups.*.change", `["newly hidden"]`, "groups.0.roles", "support", "groups.0.derived", "hide")
	suppose(", search: exact", "", 1).Want(t, "groups.*.change", `["newly refused"]`, "groups.0.derived", "FILTER_NOT_PERMITTED")
	suppose("capabilities: [", "capabilities: [GET_ENTITY_CONTEXT, ", 1).
		Want(t, "differences", "1", "unknown", "1", "groups.*.change", `["unknown","newly allowed"]`)
	suppose("value: ACTIVE", "value: CLOSED", 0).Want(t, "unknown", "1", "groups.*.derived", `["the row rules of CUSTOMER differ"]`)
	suppose("region: IE", "region: IE\ndetect: {allow: [Byrne]}", 0).Want(t, "unknown", "3", "groups.0.derived", "the detectors differ")
	suppose("DD/MM/YYYY", "MM/DD/YYYY", 0).Want(t, "unknown", "2", "groups.0.derived", "the declaration of CUSTOMER crm:born differs")
	suppose("purpose: support", "purpose: investigation", 0).Want(t, "unknown", "0")
	suppose("      purpose: support\n", "", 1).Want(t, "groups.*.derived", `["PURPOSE_NOT_PERMITTED"]`)
	suppose("phone: most-recent, ", "phone: most-recent, note: precedence, ", 1).Want(t, "differences", "1", "groups.*.field", `["CUSTOMER orders:note"]`)
	suppose("phone: most-recent", "phone: longest", 0).Want(t, "groups.*.derived", `["how CUSTOMER is put together differs"]`)
	suppose("  SUPPLIER:", "  SHOP: {records: {crm: {key: id}}}\n  SUPPLIER:", 0).Want(t, "unknown", "1", "groups.0.tool", "getRecord")

	policies := h.Must("audit", "export", "--format", "jsonl")
	product.Absent(t, "the stored policy", policies, `"ACTIVE"`, "crm.csv", h.Dir)
}
