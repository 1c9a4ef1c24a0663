package pipeline

import (
	"os/exec"
	"strings"
	"testing"

	"scrim/test/testbed/must"
)

func linksNATS(packages ...string) bool {
	imported := must.Get(exec.Command("go", append([]string{"list", "-deps"}, packages...)...).Output())
	return strings.Contains(string(imported), "github.com/nats-io/")
}

func TestDecisionsEnginesAndToolsImportNoNATS(t *testing.T) {
	if !linksNATS("scrim/pipeline") {
		t.Fatal("the test does not see NATS where it is imported")
	}
	for _, packages := range []string{"scrim/replay", "scrim/pipeline/decide", "./engine/...", "./tools/..."} {
		if linksNATS(packages) {
			t.Errorf("%s imports NATS", packages)
		}
	}
}
