package e2e

import (
	"strings"
	"testing"

	"scrim/test/testbed/product"
)

func TestDemoLeavesAWorkingConfiguration(t *testing.T) {
	t.Parallel()
	h := product.NewHome(t, "")
	for _, verified := range []string{"40 decisions of 8 calls", "80 decisions of 16 calls"} {
		story := h.Must("demo", "--dir", ".")
		for _, want := range []string{"Pat Murphy", "SUBJ-", "ABBREVIATION", "SUSPECTED_INSTRUCTION_CONTENT",
			"findDuplicates", "proposeMerge", "validate", "Verified", verified + ", with 0 differences"} {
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
