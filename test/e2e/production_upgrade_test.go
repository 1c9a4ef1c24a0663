package e2e

import (
	"archive/zip"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"scrim/audit/event"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

var keepState = flag.String("keep-state", "", "add the state folder that this version writes to testdata/state, under this `version`")

// Each archive is a folder that a release wrote, with what it answered then. Its
// keys protect only invented data. An archive, unlike a folder, comes through a
// checkout unchanged.
func TestStateFoldersOfEveryVersionOpenWhole(t *testing.T) {
	must.HaveTime(t, "many processes")
	t.Parallel()
	kept, _ := filepath.Glob("testdata/state/*.zip")
	fresh := filepath.Join(t.TempDir(), "this version.zip")
	if *keepState != "" {
		fresh = "testdata/state/" + *keepState + ".zip"
	} else if kept == nil {
		t.Error("no release has kept a state folder")
	}
	if err := archive(writeHistory(t).Dir, fresh); err != nil {
		t.Fatal(err)
	}
	for _, path := range append(kept, fresh) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			h := product.NewHome(t, "")
			files, err := zip.OpenReader(path)
			if err == nil {
				err = errors.Join(os.CopyFS(h.Dir, files), files.Close())
			}
			if err != nil {
				t.Fatal(err)
			}
			checkHistory(t, h)
			h.Edit("listen:", "state: restored\nlisten:")
			h.Must("restore", "backup", "--keyring", "backup.keys")
			checkHistory(t, h)
		})
	}
}

func archive(dir, path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	w := zip.NewWriter(file)
	return errors.Join(w.AddFS(os.DirFS(dir)), w.Close(), file.Close())
}

// writeHistory leaves something in every stream. checkHistory relies on nothing that expires.
func writeHistory(t *testing.T) *product.Home {
	h := overseenWith(t, "limits: {calls-per-minute: 1000, records-per-case: 1000}\n")
	h.Write("key", h.Must("audit", "key"))
	h.Must("call", "getRecord", overseenRecord)
	h.Must("audit", "prune", "--before", "0s", "--archive", "archive")

	agent := h.Stdio()
	h.Must("task", "approve", agent.Must("proposeChange", overseenProposal).Get("taskId"))
	agent.Must("proposeChange", `{"entity": "CUSTOMER", "id": "cust-4472", "changes": [{"field": "status", "value": "CLOSED"}]}`)
	collect(agent, agent.Must("findRecords", `{"entity": "CUSTOMER", "execution": {"mode": "ASYNC"}}`))
	agent.Call("getRecord", byID, "CUSTOMER", "nobody").Refused(t, event.NotFound)
	agent.Call(contextTool, subject, "cust-4471").Refused(t, event.ToolNotPermitted)
	if err := agent.Close(); err != nil {
		t.Fatal(err)
	}
	h.Write("result.json", h.Must("call", "getRecord", overseenRecord))
	h.Must("call", "getRecord", overseenRecord, "--case", "ERASED")
	h.Must("case", "erase", "ERASED", "--yes")
	h.Must("case", "open", "PAUSED", "--member", "ann")
	h.Must("pause", "--case", "PAUSED")
	h.Must("case", "open", "SPENT", "--budget", "1")
	h.Must("call", "getRecord", overseenRecord, "--case", "SPENT")
	h.Must("reidentify", "request", product.Answer{Text: h.Read("result.json")}.Get("structuredContent.id"), "--reason", overseenReason)
	h.Must("keys", "rotate")
	abandonACall(t, h)

	h.Write("events.jsonl", h.Must("audit", "export"))
	h.Write("checkpoint", h.Must("audit", "checkpoint"))
	h.Must("backup", "backup", "--keyring", "backup.keys")
	return h
}

// abandonACall has a gateway with no stages behind it refuse a stranger, and lose a caller.
func abandonACall(t *testing.T, h *product.Home) {
	server := h.Serve("--stages", "gateway", "--metrics", "127.0.0.1:0")
	defer server.Stop()
	server.Status("/mcp")
	agent := server.Client(h.Token("ann", "agent", "support", ""))
	ctx, hangUp := context.WithCancel(t.Context())
	go agent.CallTool(ctx, &mcp.CallToolParams{Name: "findTasks"}) //nolint:errcheck // it is never answered
	must.Eventually(t, func() error {
		if waiting := server.Metrics()["scrim_calls_in_flight"]; waiting != 1 {
			return fmt.Errorf("%v calls are in flight", waiting)
		}
		return nil
	})
	hangUp()
}

func checkHistory(t *testing.T, h *product.Home) {
	events := h.Read("events.jsonl")
	kinds := []string{`"outcome":"abandoned"`, `"outcome":"refused"`, `"stage":"gateway"`, `"stage":"operator"`, `"stage":"validate"`}
	if !strings.HasPrefix(h.Must("audit", "export"), events) || len(product.Find(events, kinds)) != len(kinds) {
		t.Error("the log does not begin with events of every kind, as they were")
	}
	overseerReport(h, "audit", "verify", "--checkpoint", "checkpoint").Want(t, "extends", "true")
	h.Must("audit", "verify", "--bundle", "archive", "--key", "key")
	h.Must("audit", "receipt", "result.json")
	h.Must("replay")

	then := product.Answer{Text: product.Answer{Text: h.Read("result.json")}.Get("structuredContent")}
	overseerReport(h, "reidentify", then.Get("id")).Want(t, "identities.0.id", "cust-4471")
	agent := h.Stdio()
	defer agent.Close()
	agent.Must("getRecord", byID, "CUSTOMER", then.Get("id")).Want(t, "id", then.Get("id"), "fields", then.Get("fields"), "fields.status", "DORMANT")
	agent.Must("getDraft", `{"draftId": %q}`, agent.Must("findTasks", `{}`).Get("tasks.0.draftId")).Want(t, "changes.0.after", "CLOSED")
	crm := h.Read("crm.csv")
	h.Write("crm.csv", strings.Replace(crm, "Orla Quillfeather", "Ivo Brandt", 1)) // the override was hers since that first read
	overseerReport(h, "task", "list").Want(t, "#", "2")
	h.Write("crm.csv", crm)
	for name, code := range map[string]event.Code{"ERASED": event.CaseClosed, "PAUSED": event.Paused, "SPENT": event.BudgetExhausted} {
		product.Answer{Text: h.Run("call", "getRecord", overseenRecord, "--case", name).Stdout}.Want(t, "content.0.text", string(code))
	}
}
