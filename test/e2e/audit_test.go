package e2e

import (
	"bufio"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"scrim/audit/event"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

const auditedCall = `{"entityType": "CUSTOMER", "subjectId": "123"}`

// auditExits runs a command, and checks its exit status and part of what it says.
func auditExits(t *testing.T, h *product.Home, status int, says, command string) {
	t.Helper()
	if r := h.Run(strings.Fields(command)...); r.Exit != status || !strings.Contains(r.Stdout+r.Stderr, says) {
		t.Errorf("scrim %s: got %+v, want status %d and %q", command, r, status, says)
	}
}

func TestAuditorNeedsOnlyABundleAndAKey(t *testing.T) {
	t.Parallel()
	h, auditor := product.Demo(t), product.NewHome(t, "")
	auditor.Write("scrim.pub", h.Must("audit", "key"))
	result := jsontext.Value(h.Must("call", "get_entity_context", auditedCall))
	var saved struct {
		Meta map[string]event.Receipt `json:"_meta"`
	}
	if err := json.Unmarshal(result, &saved); err != nil {
		t.Fatal(err)
	}
	if err := result.Format(jsontext.ReorderRawObjects(true), jsontext.WithIndent("\t")); err != nil {
		t.Fatal(err)
	}
	call := saved.Meta[event.ReceiptKey].Call
	for _, home := range []*product.Home{h, auditor} {
		home.Write("result.json", string(result))
		home.Write("edited.json", strings.Replace(string(result), "CUSTOMER", "CUSTOMEr", 1))
	}
	auditor.Write("earlier", h.Must("audit", "checkpoint"))
	auditor.Write("earlier.json", h.Must("audit", "checkpoint", "--json"))
	auditor.Write("call.tlog-proof", h.Must("audit", "proof", call))
	auditor.Write("other.pub", product.Demo(t).Must("audit", "key", "--json"))
	h.Must("keys", "rotate")
	h.Must("call", "get_entity_context", auditedCall)
	h.Must("audit", "export", "--format", "bundle", "--output", auditor.Path("all"))
	h.Must("audit", "export", "--format", "bundle", "--output", auditor.Path("case"), "--case", "CASE-1")
	auditor.Write("later", h.Must("audit", "checkpoint"))

	auditExits(t, h, 0, "exactly what the call released", "audit receipt result.json")
	auditExits(t, h, 1, "differs", "audit receipt edited.json")
	auditExits(t, h, 1, "no event of that call", "audit proof NOSUCHCALL")
	auditExits(t, h, 1, "not signed by", "audit verify --key "+auditor.Path("other.pub"))
	auditExits(t, h, 2, "--output", "audit export --format bundle")
	auditExits(t, h, 2, "not empty", "audit export --format bundle --output data")
	auditExits(t, h, 2, "write a time as", "audit log --since 01/02/2027")

	const all = " --bundle all --key scrim.pub"
	auditExits(t, auditor, 0, "It extends the earlier checkpoint", "audit verify --checkpoint earlier"+all)
	auditExits(t, auditor, 0, `"extends": true`, "audit verify --json --incremental --checkpoint earlier.json"+all)
	auditExits(t, auditor, 1, "TRUNCATED", "audit verify --checkpoint later"+all)
	auditExits(t, auditor, 0, "not proven complete", "audit verify --bundle case --key scrim.pub")
	auditExits(t, auditor, 1, "FORGED", "audit verify --bundle all --key other.pub")
	auditExits(t, auditor, 2, "--key", "audit verify --bundle all")
	auditExits(t, auditor, 2, "not a bundle", "audit verify --bundle nowhere --key scrim.pub")
	auditExits(t, auditor, 0, `"stage":"validate"`, "audit verify --proof call.tlog-proof --key scrim.pub")
	auditExits(t, auditor, 0, call, "audit receipt result.json"+all)
	auditExits(t, auditor, 1, `"ok": false`, "audit receipt edited.json --json"+all)
	auditExits(t, auditor, 0, `"differences": 0`, "replay --bundle case --json")

	events := filepath.Join("all", "events.jsonl")
	auditor.Write(events, strings.Replace(auditor.Read(events), `"purpose":"investigation"`, `"purpose":"marketing"`, 1))
	auditExits(t, auditor, 1, "line 2 of events.jsonl", "audit verify"+all)
	auditExits(t, auditor, 1, "line 2 of events.jsonl", "audit receipt result.json"+all)
}

func TestAuditLogFollowsAServerThatIsKilled(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	token := h.Token("agent", "investigator", "investigation", "CASE-9")
	server := h.Serve()
	follow := h.Command("audit", "log", "--follow", "--json", "--case", "CASE-9")
	out, err := follow.StdoutPipe()
	if err == nil {
		err = follow.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = follow.Process.Kill(); _ = follow.Wait() }()

	// The server dies among calls, and the follower takes over the broker.
	var callers sync.WaitGroup
	for range 8 {
		client := server.Client(token)
		callers.Go(func() {
			for failed := error(nil); failed == nil; {
				_, failed = client.CallTool(t.Context(), &mcp.CallToolParams{Name: "get_entity_context", Arguments: jsontext.Value(auditedCall)})
			}
		})
	}
	lines, followed := bufio.NewScanner(out), []string{}
	for len(followed) < 200 && lines.Scan() {
		followed = append(followed, lines.Text())
	}
	server.Kill()
	callers.Wait()
	h.Serve().Client(h.Token("last", "investigator", "investigation", "CASE-9")).Must("get_entity_context", auditedCall)
	for lines.Scan() {
		if followed = append(followed, lines.Text()); strings.Contains(lines.Text(), `"principal":"last"`) {
			break
		}
	}
	if stored := h.Must("audit", "log", "--json", "--case", "CASE-9"); len(followed) <= 200 || !strings.HasPrefix(stored, strings.Join(followed, "\n")) {
		t.Errorf("the %d events followed are not those stored", len(followed))
	}
	h.Audit()
}

func TestAuditPruneAndRecover(t *testing.T) {
	must.HaveTime(t, "many processes")
	t.Parallel()
	h := product.Demo(t)
	call := func() { h.Must("call", "get_entity_context", auditedCall) }
	h.Write("scrim.pub", h.Must("audit", "key"))
	call()
	auditExits(t, h, 0, "nothing was pruned", "audit prune --before 30d --archive archive")
	auditExits(t, h, 0, "Moved 6 events", "audit prune --before now --archive archive")
	call()
	auditExits(t, h, 0, "OK", "audit verify --bundle archive --key scrim.pub")
	auditExits(t, h, 0, "It extends", "audit verify --checkpoint archive")
	h.Audit()

	store := h.Path(filepath.Join("state", "jetstream"))
	if err := os.CopyFS(h.Path("older"), os.DirFS(store)); err != nil {
		t.Fatal(err)
	}
	call()
	h.Must("audit", "export", "--format", "bundle", "--output", "backup")
	if os.RemoveAll(store) != nil || os.Rename(h.Path("older"), store) != nil {
		t.Fatal("cannot put the older store back")
	}
	removeFromState(h, "copy", "positions")
	if r := h.Run("call", "get_entity_context", auditedCall); r.Exit != 1 || !strings.Contains(r.Stdout, string(event.AuditUnavailable)) {
		t.Errorf("a call on the older store: %+v", r)
	}
	auditExits(t, h, 1, "TRUNCATED", "audit verify")
	auditExits(t, h, 1, "the log ends here", "audit checkpoint")
	auditExits(t, h, 1, "--accept-loss", "audit recover")
	auditExits(t, h, 0, "no event missing", "audit recover --bundle backup")
	call()
	auditExits(t, h, 0, "It extends", "audit verify --checkpoint backup")
	h.Audit()
}

func TestAuditManual(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join("..", "..", "docs", "audit.md"))
	if err != nil {
		t.Fatal(err)
	}
	h := product.Demo(t)
	h.Must("call", "get_entity_context", auditedCall)
	commands := regexp.MustCompile(`(?m)^scrim ([^'>\n]*)(?:'(.*)')? ?(?:> (\S+))?$`).FindAllStringSubmatch(string(page), -1)
	for _, m := range commands {
		args := strings.Fields(m[1])
		if m[2] != "" {
			args = append(args, m[2])
		}
		if out := h.Must(args...); m[3] != "" {
			h.Write(m[3], out)
		}
	}
	if want := strings.Count(string(page), "\nscrim "); len(commands) != want || want == 0 {
		t.Errorf("ran %d of the page's %d commands", len(commands), want)
	}
}
