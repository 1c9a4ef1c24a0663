package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

var (
	damagePlaces = flag.Int("damage-places", 12, "how many random places of a state folder to damage")
	damageCalls  = flag.Int("damage-calls", 220, "how many calls that folder has served: 220 pass the end of a tile, and 8,000 of two blocks")
	damageSeed   = flag.Uint64("damage-seed", 1, "the seed of those places")
)

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func removeFromState(h *product.Home, names ...string) {
	for _, name := range names {
		succeed(h.T, os.RemoveAll(h.Path(filepath.Join("state", name))))
	}
}

func firstBlock(stream string) string { return "state/jetstream/$G/streams/" + stream + "/msgs/1.blk" }

// flipAt flips a bit of a file, counting from its end if the offset is negative.
func flipAt(h *product.Home, name string, offset int) {
	data := []byte(h.Read(name))
	data[(offset+len(data))%len(data)] ^= 1
	h.Write(name, string(data))
}

// A usedFolder has decisions of every kind, and knows what must be answered because of them.
type usedFolder struct {
	dir        string
	tokens     map[string]string // by case
	pseudonyms map[string]string // of one customer, by open case
}

var refusedCases = map[string]event.Code{
	"CLOSED": event.CaseClosed, "ERASED": event.CaseClosed, "PAUSED": event.Paused, "SPENT": event.BudgetExhausted,
}

// useFolder takes its last decisions just before the server ends.
func useFolder(t *testing.T, killed bool) usedFolder {
	h := overseenWith(t, "limits: {calls-per-minute: 100000, records-per-case: 100000}\n")
	u := usedFolder{h.Dir, map[string]string{}, map[string]string{}}
	server := h.Serve()
	h.Must("case", "open", "SPENT", "--budget", "1")
	var agent *product.Client
	for _, name := range []string{"CLOSED", "ERASED", "PAUSED", "SPENT", "A", "B", "C"} {
		u.tokens[name] = h.Token("ann", "agent", "support", name)
		agent = server.Client(u.tokens[name])
		if id := agent.Must("getRecord", overseenRecord).Get("id"); refusedCases[name] == "" {
			u.pseudonyms[name] = id
		}
	}
	h.Must("audit", "prune", "--before", "0s", "--archive", "archive")
	for range *damageCalls {
		agent.Must("findRecords", overseenAll)
	}
	task := agent.Must("proposeChange", overseenProposal).Get("taskId")
	h.Must("case", "erase", "ERASED", "--yes")
	h.Write("checkpoint", h.Must("audit", "checkpoint"))
	h.Must("task", "approve", task)
	h.Must("case", "close", "CLOSED")
	h.Must("pause", "--case", "PAUSED")
	if killed {
		server.Kill()
	} else {
		server.Stop()
	}
	return u
}

func (u usedFolder) clone(t *testing.T) *product.Home {
	h := product.NewHome(t, "")
	succeed(t, os.CopyFS(h.Dir, os.DirFS(u.dir)))
	return h
}

// holds requires that every decision stands, and that nobody was renamed.
func (u usedFolder) holds(t *testing.T, server *product.Server) {
	t.Helper()
	for name, token := range u.tokens {
		answer := server.Client(token).Call("getRecord", overseenRecord)
		if code := refusedCases[name]; code != "" {
			answer.Refused(t, code)
		} else {
			answer.Want(t, "id", u.pseudonyms[name], "fields.status", "DORMANT")
		}
	}
}

// harmAnywhere flips a bit, cuts a tail or deletes a file. Every other time, each byte is as likely; otherwise each file.
func harmAnywhere(h *product.Home, random *rand.Rand) (how, name string) {
	byBytes, weights := random.IntN(2) == 0, int64(0)
	succeed(h.T, fs.WalkDir(os.DirFS(h.Dir), "state", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		weight := int64(len(h.Read(path)))
		if !byBytes {
			weight = min(weight, 1)
		}
		if weights += weight; weight > 0 && random.Int64N(weights) < weight {
			name = path
		}
		return nil
	}))
	data := []byte(h.Read(name))
	at := random.IntN(len(data))
	switch how = []string{"flip", "flip", "cut", "delete"}[random.IntN(4)]; how {
	case "flip":
		data[at] ^= 1 << random.IntN(8)
		h.Write(name, string(data))
	case "cut":
		h.Write(name, string(data[:at]))
	default:
		succeed(h.T, os.Remove(h.Path(name)))
	}
	h.T.Logf("%s %s at %d of %d", how, name, at, len(data))
	return how, name
}

func TestDamageAnywhereIsMendedOrRefused(t *testing.T) {
	must.HaveTime(t, "many restarts")
	t.Parallel()
	folders := []usedFolder{useFolder(t, false), useFolder(t, true)}
	for place := range *damagePlaces {
		t.Run(fmt.Sprint(place), func(t *testing.T) {
			t.Parallel()
			u := folders[place%2]
			h := u.clone(t)
			how, name := harmAnywhere(h, rand.New(rand.NewPCG(*damageSeed, uint64(place))))
			verified := h.Run("audit", "verify", "--checkpoint", "checkpoint")
			named := strings.Contains(verified.Stdout+verified.Stderr, filepath.Base(name))
			switch {
			case verified.Exit == 0:
			case named && name == "state/keyring.json" && how != "flip":
				failsSaying(h, verified.Exit, "from a backup", "call", "getRecord", overseenRecord)
				t.Log("refused")
				return
			case named && name == "state/checkpoint.txt":
				product.Answer{Text: h.Run("call", "getRecord", overseenRecord).Stdout}.Want(t, "content.0.text", string(event.AuditUnavailable))
				h.Must("audit", "recover")
				h.Must("audit", "verify", "--checkpoint", "checkpoint")
				t.Log("refused until recovered")
			default:
				t.Fatalf("%+v", verified)
			}
			server := h.Serve()
			u.holds(t, server)
			server.Kill()
		})
	}
}

func TestDamageToAStream(t *testing.T) {
	must.HaveTime(t, "many restarts")
	t.Parallel()
	u := useFolder(t, false)
	for _, stream := range []string{"SCRIM_PAUSES", "SCRIM_TASKS", "KV_SCRIM_CASES", "SCRIM_AUDIT"} {
		t.Run(stream+" is mended, set aside and recorded", func(t *testing.T) {
			h := u.clone(t)
			flipAt(h, firstBlock(stream), -20)
			damaged := h.Read(firstBlock(stream))
			u.holds(t, h.Serve())
			wantShown(t, h.Log(), "mended a damaged file", stream)
			var mended []map[string]string
			for _, e := range h.Events() {
				if e.Action != nil && e.Action.Name == event.Mended {
					mended = append(mended, e.Action.Details)
				}
			}
			if len(mended) != 1 || mended[0]["stream"] != stream || h.Read("state/damaged/"+mended[0]["setAside"]) != damaged {
				t.Errorf("the log records %v", mended)
			}
			h.Audit()
		})
	}
	for _, stream := range []string{"SCRIM_PAUSES", "SCRIM_TASKS", "KV_SCRIM_CASES"} {
		t.Run(stream+" without its copy is refused", func(t *testing.T) {
			h := u.clone(t)
			flipAt(h, firstBlock(stream), -20)
			removeFromState(h, "copy")
			says := "stream " + stream + " has lost at least 1 record"
			failsSaying(h, 2, says, "call", "getRecord", overseenRecord)
			failsSaying(h, 2, says, "backup", "backup", "--keyring", "keys")
			auditExits(t, h, 1, says, "audit verify")
			wantShown(t, h.Must("audit", "export"), string(event.StateLost))

			notices, _ := filepath.Glob(h.Path("state/damaged/*.lost.json"))
			succeed(t, os.Remove(notices[0]))
			h.Must("call", "getRecord", overseenRecord)
			h.Audit()
		})
	}
	t.Run("a running server is mended", func(t *testing.T) {
		h := u.clone(t)
		server := h.Serve()
		succeed(t, os.Remove(h.Path(firstBlock("KV_SCRIM_CASES"))))
		flipAt(h, firstBlock("SCRIM_AUDIT"), 2)
		h.AwaitLog("mended a damaged file", 2)
		server.AwaitStatus("/readyz", http.StatusOK)
		u.holds(t, server)
		h.Audit()
	})
	t.Run("a lost event leaves pages and exports working", func(t *testing.T) { readsAroundALostEvent(t, u.clone(t)) })
}

func readsAroundALostEvent(t *testing.T, h *product.Home) {
	before := h.Must("audit", "export")
	lines := strings.Split(before, "\n")
	lost := lines[len(lines)-6]
	flipAt(h, firstBlock("SCRIM_AUDIT"), bytes.Index([]byte(h.Read(firstBlock("SCRIM_AUDIT"))), []byte(lost))+9)
	removeFromState(h, "copy")
	const notice = "1 event from index"

	if r := h.Run("audit", "export"); r.Exit != 0 || r.Stdout != strings.Replace(before, lost+"\n", "", 1) || !strings.Contains(r.Stderr, notice) {
		t.Errorf("the export gave status %d and %d of %d bytes: %s", r.Exit, len(r.Stdout), len(before), r.Stderr)
	}
	wantShown(t, h.Run("audit", "log", "--last", "9").Stderr, notice)
	wantShown(t, h.Must("audit", "export", "--format", "html"), notice)
	wantShown(t, h.Run("audit", "export", "--format", "bundle", "--output", "bundle").Stderr, notice)
	h.Write("key", h.Must("audit", "key"))
	h.Must("audit", "verify", "--bundle", "bundle", "--key", "key")
	auditExits(t, h, 1, notice, "audit verify")

	h.Edit("  roles:\n", "  roles:\n    auditor: [VIEW_AUDIT, EXPORT_AUDIT]\n")
	dana := serveConsole(h).signedIn("dana", "--role", "auditor")
	for _, page := range []string{"exports", "overview", "calls", "policy/history"} {
		dana.get(page).want(t, http.StatusOK, notice)
	}
	for _, format := range []string{"jsonl", "csv", "ocsf", "html", "bundle"} {
		wantShown(t, dana.post("exports", "format", format).want(t, http.StatusOK).header.Get("Content-Disposition"), "with-gaps")
	}
}
