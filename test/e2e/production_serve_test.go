//go:build unix

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"testing"

	"scrim/audit/event"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

// A heldSource has one customer, and answers for a second only once it is let go.
type heldSource struct {
	arrived chan struct{}
	letGo   func()
}

func newHeldSource(t *testing.T, settings string) (heldSource, *product.Home) {
	t.Parallel()
	a, gate := newAPI(t, "/customers/1", `{"id": "1", "status": "ACTIVE"}`), make(chan struct{})
	s := heldSource{make(chan struct{}, 100), sync.OnceFunc(func() { close(gate) })}
	t.Cleanup(s.letGo)
	a.handle("/customers/held", func(w http.ResponseWriter, _ *http.Request) {
		s.arrived <- struct{}{}
		<-gate
		fmt.Fprint(w, `{"id": "held", "status": "ACTIVE"}`)
	})
	return s, a.home(t, settings+`
sources: {crm: {type: rest, url: "API", timeout: 25s}}
entities:
  CUSTOMER:
    records:
      crm: {path: "/customers/{id}", key: id, fields: {status: PUBLIC}}`+everyRight)
}

// hold returns once a call has reached the source.
func (s heldSource) hold(agent *product.Client) <-chan product.Answer {
	answer := make(chan product.Answer, 1)
	go func() { answer <- agent.Call("getRecord", byID, "CUSTOMER", "held") }()
	<-s.arrived
	return answer
}

func send(t *testing.T, server *product.Server, signal syscall.Signal) {
	t.Helper()
	if err := server.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
}

func TestShutdownAnswersTheCallsInProgress(t *testing.T) {
	source, h := newHeldSource(t, "")
	server := h.Serve()
	held := source.hold(server.Client(h.Token("ann", "agent", "work", "")))
	send(t, server, syscall.SIGTERM)
	endpoint, _ := url.Parse(server.URL)
	must.Eventually(t, func() error {
		if conn, err := net.Dial("tcp", endpoint.Host); err == nil {
			conn.Close()
			return fmt.Errorf("%s still takes connections", endpoint.Host)
		}
		return nil
	})
	source.letGo()
	(<-held).Want(t, "fields.status", "ACTIVE")
	if exit := server.Wait(); exit != 0 {
		t.Errorf("exit %d:\n%s", exit, h.Log())
	}
	overseerReport(h, "audit", "verify").Want(t, "calls", "1", "unfinished", "0", "uncovered", "0")
}

func TestAFullServerRefusesWithoutWaiting(t *testing.T) {
	source, h := newHeldSource(t, "broker: {max-in-flight: 2}")
	agent := h.Serve().Client(h.Token("ann", "agent", "work", ""))
	first, second := source.hold(agent), source.hold(agent)
	refused := agent.Call("getRecord", byID, "CUSTOMER", "1")
	refused.Refused(t, event.Overloaded)
	source.letGo()
	(<-first).Want(t, "fields.status", "ACTIVE")
	(<-second).Want(t, "fields.status", "ACTIVE")
	agent.Must("getRecord", byID, "CUSTOMER", "1")
	if got := h.Must("audit", "log", "--call", refused.Call); !strings.Contains(got, string(event.Overloaded)) {
		t.Errorf("the refusal is recorded as %s", got)
	}
}

func TestReloadChangesOnlyLaterCalls(t *testing.T) {
	source, h := newHeldSource(t, "")
	server := h.Serve("--metrics", "127.0.0.1:0")
	agent, good := server.Client(h.Token("ann", "agent", "work", "")), h.Read("scrim.yaml")
	before := agent.Must("getRecord", byID, "CUSTOMER", "1")

	for says, edit := range map[string][2]string{
		"scrim.yaml:6:":                             {"{status: PUBLIC}", "{status: PUBLIK}"},
		"MISSING_SECRET is not set":                 {"timeout: 25s", `headers: {Key: "${MISSING_SECRET}"}`},
		"a change to listen, audit needs a restart": {"listen: 127.0.0.1:0", "listen: 127.0.0.1:1\naudit: {min-free-mib: 65}"},
	} {
		h.Edit(edit[0], edit[1])
		send(t, server, syscall.SIGHUP)
		h.AwaitLog(says, 1)
		agent.Must("getRecord", byID, "CUSTOMER", "1").Want(t, "fields.status", "ACTIVE")
		h.Write("scrim.yaml", good)
	}
	if server.Metrics()["scrim_configuration_stale"] != 1 {
		t.Error("no metric shows the rejected reload")
	}

	held := source.hold(agent)
	h.Edit("{status: PUBLIC}", "{status: CONFIDENTIAL}")
	send(t, server, syscall.SIGHUP)
	h.AwaitLog("the new configuration is in force", 1)
	agent.Must("getRecord", byID, "CUSTOMER", "1").Want(t, "id", before.Get("id"), "fields.status", "[REDACTED]")
	source.letGo()
	(<-held).Want(t, "fields.status", "ACTIVE")
	h.AwaitLog("the old configuration has drained", 1)

	send(t, server, syscall.SIGHUP) // with nothing changed, so onto the same lane
	h.AwaitLog("the old configuration has drained", 2)
	agent.Must("getRecord", byID, "CUSTOMER", "1")
	if server.Metrics()["scrim_configuration_stale"] != 0 {
		t.Error("the configuration still shows as stale")
	}
	if got := strings.Count(h.Must("audit", "export"), string(event.Reloaded)); got != 2 {
		t.Errorf("%d reloads are recorded", got)
	}
	h.Audit()
}

func TestProcessesReloadInAnyOrder(t *testing.T) {
	must.HaveTime(t, "many processes")
	_, h := newHeldSource(t, "")
	front := h.Serve("--stages", "gateway,authorize")
	front.AwaitStatus("/readyz", http.StatusServiceUnavailable)
	h.AwaitLog("start a process that runs fetch", 1)
	back := h.Serve("--stages", "fetch,correlate,scrub,validate")
	front.AwaitStatus("/readyz", http.StatusOK)
	agent := front.Client(h.Token("ann", "agent", "work", ""))

	class, shown := []string{"PUBLIC", "CONFIDENTIAL", "CREDENTIAL"}, []string{"ACTIVE", "[REDACTED]", ""}
	for i, order := range [][2]*product.Server{{front, back}, {back, front}} {
		h.Edit("status: "+class[i], "status: "+class[i+1])
		waits := strings.Count(h.Log(), "the new configuration waits")
		send(t, order[0], syscall.SIGHUP)
		h.AwaitLog("the new configuration waits", waits+1)
		agent.Must("getRecord", byID, "CUSTOMER", "1").Want(t, "fields.status", shown[i])
		send(t, order[1], syscall.SIGHUP)
		h.AwaitLog("the new configuration is in force", 2*(i+1))
		agent.Must("getRecord", byID, "CUSTOMER", "1").Want(t, "fields.status", shown[i+1])
	}
	h.AwaitLog("the old configuration has drained", 4)
	agent.Must("getRecord", byID, "CUSTOMER", "1")
	h.Audit()
}

func TestNotReadyWhileTheLogCannotBeWritten(t *testing.T) {
	_, h := newHeldSource(t, "audit: {min-free-mib: 2000000000}")
	server := h.Serve("--metrics", "127.0.0.1:0")
	metrics := server.Metrics()
	if writable, known := metrics["scrim_audit_writable"]; !known || writable != 0 || metrics["scrim_ready"] != 0 {
		t.Errorf("metrics: %v", metrics)
	}
	if ready, alive := server.Status("/readyz"), server.Status("/healthz"); ready != http.StatusServiceUnavailable || alive != http.StatusOK {
		t.Errorf("/readyz gives %d, and /healthz %d", ready, alive)
	}
}
