package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

func TestWitnessesExposeARolledBackStateFolder(t *testing.T) {
	t.Parallel()
	h, auditor := product.Demo(t), product.NewHome(t, "")
	auditor.Write("scrim.pub", h.Must("audit", "key"))
	ours, theirs := auditor.Witness("scrim.pub"), auditor.OutsideWitness(auditor.Read("scrim.pub"))
	auditor.Write("ours", ours.Key)
	auditor.Write("theirs", theirs.Key)
	auditor.Write("either", fmt.Sprintf("log %switness a %s\nwitness b %s\ngroup g any a b\nquorum g\n", auditor.Read("scrim.pub"), ours.Key, theirs.Key))
	call := func() { h.Must("call", "get_entity_context", auditedCall) }
	export := func(name string) string {
		h.Must("audit", "export", "--format", "bundle", "--output", auditor.Path(name))
		return "audit verify --key scrim.pub --bundle " + name
	}
	call()
	auditExits(t, auditor, 1, "UNWITNESSED", export("unwitnessed")+" --witness ours")

	unwitnessed := h.Read("scrim.yaml")
	h.Write("scrim.yaml", unwitnessed+fmt.Sprintf("\naudit:\n  witnesses: [%s, %s]\n", ours.Config(), theirs.Config()))
	call()
	size := func() string { return strings.Split(h.Must("audit", "checkpoint"), "\n")[1] }
	rolledBackTo := size()
	must.OK(t, os.CopyFS(h.Path("earlier"), os.DirFS(h.Path("state"))))
	h.Must("keys", "rotate")
	auditor.Write("proof", h.Must("audit", "proof", h.Events()[1].Call))
	honest, cosigned := export("honest"), size()
	for _, file := range []string{"ours", "theirs", "either"} {
		auditExits(t, auditor, 0, "The required cosignatures cover "+cosigned+" events", honest+" --witness "+file)
	}
	auditExits(t, auditor, 0, "Not checked", honest)
	auditExits(t, auditor, 0, "Witness outside.example/witness cosigned", "audit verify --proof proof --key scrim.pub --witness theirs")
	auditExits(t, h, 0, "Witness outside.example/witness cosigned the first "+cosigned+" events", "audit verify --witness "+auditor.Path("either"))
	auditExits(t, h, 0, "Witness outside.example/witness has cosigned the log", "audit export --format html")

	must.OK(t, errors.Join(os.RemoveAll(h.Path("state")), os.Rename(h.Path("earlier"), h.Path("state")), os.Chmod(h.Path("state/keyring.json"), 0o600)))
	call() // which takes the log past the size that the witnesses hold
	if got := strings.Count(h.Log(), "a witness refuses the audit log"); got != 2 {
		t.Errorf("%d witnesses refused:\n%s", got, h.Log())
	}
	auditor.AwaitLog("does not extend the last", 1)
	auditExits(t, h, 1, "ALARM: witness outside.example/witness refuses the log", "audit verify")
	auditExits(t, h, 0, "Witness outside.example/witness refuses the log", "audit export --format html")
	h.Write("scrim.yaml", h.Read("scrim.yaml")+"telemetry: {metrics: 127.0.0.1:0}\n")
	console := serveConsole(h)
	dana := console.signedIn("dana")
	must.Happen(t, "the alarm on the overview", func() bool { return strings.Contains(dana.get("overview").body, "does not verify") })
	dana.get("overview").want(t, http.StatusOK, "Witness outside.example/witness refuses the log", "cosigned "+rolledBackTo+" events")
	if got := console.server.Metrics()[fmt.Sprintf("scrim_witness_refuses{witness=%q}", theirs.Key[:len("outside.example/witness+")+8])]; got != 1 {
		t.Errorf("the metric is %v", got)
	}
	console.server.Stop()

	h.Write("scrim.yaml", unwitnessed) // an operator who hides the alarm
	rewritten := export("rewritten")
	auditExits(t, auditor, 0, "OK", rewritten)
	for _, file := range []string{"ours", "theirs", "either"} {
		auditExits(t, auditor, 1, "cover only "+rolledBackTo+" of", rewritten+" --witness "+file)
	}
}

func TestAWitnessIsSentOnlyHashes(t *testing.T) {
	t.Parallel()
	h, auditor := product.Demo(t), product.NewHome(t, "")
	auditor.Write("scrim.pub", h.Must("audit", "key"))
	w, sent := auditor.Witness("scrim.pub"), new(product.Buffer)
	relay := httputil.NewSingleHostReverseProxy(must.Get(url.Parse(w.URL)))
	recorder := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		request, _ := httputil.DumpRequest(r, true)
		_, _ = sent.Write(request)
		relay.ServeHTTP(out, r)
	}))
	defer recorder.Close()
	w.URL = recorder.URL
	h.Write("scrim.yaml", h.Read("scrim.yaml")+fmt.Sprintf("\naudit: {witnesses: [%s]}\n", w.Config()))
	h.Must("call", "get_entity_context", auditedCall)
	h.Must("call", "getRecord", `{"entity": "CUSTOMER", "id": "123"}`)

	wantShown(t, sent.String(), h.Must("audit", "checkpoint")[:40], "old 0\n")
	product.Absent(t, "what the witness got or kept", sent.String()+product.Files(t, auditor.Path("witness")),
		"Patrick", "Murphy", "CUSTOMER", "getRecord", "SUBJ-", h.Events()[1].Call)
}
