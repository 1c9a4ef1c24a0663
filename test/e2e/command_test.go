package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"scrim/test/testbed/product"
)

func TestDemoLeavesAWorkingConfiguration(t *testing.T) {
	t.Parallel()
	h := product.NewHome(t, "")
	for _, verified := range []string{"20 decisions of 4 calls", "40 decisions of 8 calls"} {
		story := h.Must("demo", "--dir", ".")
		for _, want := range []string{"Pat Murphy", "SUBJ-", "ABBREVIATION", "SUSPECTED_INSTRUCTION_CONTENT",
			"validate", "Verified", verified + ", with 0 differences"} {
			if !strings.Contains(story, want) {
				t.Errorf("the story lacks %q:\n%s", want, story)
			}
		}
	}
	result := product.Answer{Text: h.Must("call", contextTool, `{"entityType": "CUSTOMER", "subjectId": 123}`)}
	result.Want(t, "structuredContent", result.Get("content.0.text"), "structuredContent.findings.*.kind",
		`["SUSPECTED_INSTRUCTION_CONTENT","ABBREVIATION","MISSING_IN_SOME_SOURCES"]`)
	h.Write("result.json", result.Text)
	h.Must("audit", "receipt", "result.json")

	mine := product.NewHome(t, "# mine")
	if result := mine.Run("demo", "--dir", "."); result.Exit != 2 || mine.Read("scrim.yaml") != "# mine" {
		t.Errorf("in a folder with another configuration: %+v", result)
	}
}

func TestExitStatus(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	h.Write("broken.yaml", strings.Replace(h.Read("scrim.yaml"), "namespace: EMAIL", "namspace: EMAIL", 1))
	h.Write("secret.yaml", strings.Replace(h.Read("scrim.yaml"), "data/crm.csv", `"${SCRIM_TEST_UNSET}"`, 1))
	h.Write("dead.yaml", strings.Replace(h.Read("scrim.yaml"), "data/accounts.db", "data/gone.db", 1))
	const invoice = `{"entity": "INVOICE", "id": 1}`
	for _, c := range []struct {
		args           []string
		exit           int
		stdout, stderr string
	}{
		{[]string{"audit", "verify"}, 2, `^$`, `no log to check`},
		{[]string{"replay"}, 2, `^$`, `no log to check`},
		{[]string{"token", "--principal", "ann", "--role", "support", "auditor"}, 0, `^ey`, `^$`},
		{[]string{"call", "getRecord", invoice}, 0, `"fields"`, `^$`},
		{[]string{"call", "getRecord", `{"entity": "INVOICE", "id": 0}`}, 1, `NOT_FOUND`, `^$`},
		{[]string{"call", "getRecord", `{"entity": "Ann Byrne`}, 1, `INVALID_ARGUMENTS`, `^$`},
		{[]string{"call", "getRecord", invoice, "--config", "dead.yaml"}, 1, `SOURCES_UNAVAILABLE`, `"source":"accounts"`},
		{[]string{"call", "getRecord", invoice, "--config", "broken.yaml"}, 2, `^$`, `broken.yaml:\d+: .*email: unknown key "namspace"; the nearest is "namespace"`},
		{[]string{"call", "getRecord", invoice, "--config", "secret.yaml"}, 2, `^$`, `secret.yaml:\d+: sources.crm.path: .*SCRIM_TEST_UNSET is not set`},
		{[]string{"audit", "verify", "--config", "secret.yaml"}, 0, ``, `^$`},
		{[]string{"call", "getRecord", invoice, "--config", "absent.yaml"}, 2, `^$`, `scrim init`},
		{[]string{"call"}, 2, `^$`, `arg`},
		{[]string{"serve", "--stages", "fetch,scurb"}, 2, `^$`, `scrub`},
	} {
		result := h.Run(c.args...)
		if result.Exit != c.exit || !regexp.MustCompile(c.stdout).MatchString(result.Stdout) || !regexp.MustCompile(c.stderr).MatchString(result.Stderr) {
			t.Errorf("%v: %+v", c.args, result)
		}
		product.Absent(t, "the output", result.Stdout+result.Stderr, "Ann Byrne")
	}
	if _, err := os.Stat(h.Path("data/gone.db")); err == nil {
		t.Error("a missing database was created")
	}
	h.Audit()
}
