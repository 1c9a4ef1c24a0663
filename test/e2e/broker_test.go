package e2e

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/broker/embedded"
	"scrim/test/testbed/product"
)

// attach connects to a running process's broker, as the stock nats command would.
func attach(t *testing.T, h *product.Home) *nats.Conn {
	t.Helper()
	address, err := embedded.ReadAddress(h.Path("state"))
	if err != nil {
		t.Fatal(err)
	}
	conn, err := nats.Connect(address.URL, nats.Token(address.Token))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func TestASubscriberSeesFiveHopsAndNoValue(t *testing.T) {
	t.Parallel()
	a, h := patrick(t)
	client := h.Stdio()
	conn := attach(t, h)
	everything := make(chan *nats.Msg, 10_000)
	if _, err := conn.ChanSubscribe(">", everything); err != nil {
		t.Fatal(err)
	}
	if err := conn.Flush(); err != nil {
		t.Fatal(err)
	}
	answer := client.Must(contextTool, subject, "123")

	var hops []string
	var toFetch, toAuthorize *nats.Msg
	var seen strings.Builder
	for m := range everything {
		seen.WriteString(m.Subject + " " + m.Reply + " " + string(m.Data) + "\n")
		for name, values := range m.Header {
			seen.WriteString(name + strings.Join(values, " "))
		}
		// Each hop is published once, and then delivered to its consumer with a way to acknowledge it.
		if tokens := strings.Split(m.Subject, "."); strings.HasPrefix(m.Subject, "scrim.call.") && !strings.HasPrefix(m.Reply, "$JS.ACK") {
			switch hops = append(hops, tokens[3]); tokens[3] {
			case "authorize":
				toAuthorize = m
			case "fetch":
				toFetch = m
			}
		}
		if strings.HasPrefix(m.Subject, "scrim.answer.") {
			break
		}
	}
	if got := strings.Join(hops, " "); got != "authorize fetch correlate scrub validate" {
		t.Fatalf("the call passed %s", got)
	}
	if !strings.Contains(seen.String(), answer.Call) {
		t.Error("the subscriber does not even see the call's id")
	}
	product.Absent(t, "the broker's traffic", seen.String(), append(patricksValues, "ACC-1", "reception", "subjectId")...)

	// What was sealed for authorize does not open at fetch.
	before := a.reads.Load()
	if err := conn.Publish(toFetch.Subject, toAuthorize.Data); err != nil {
		t.Fatal(err)
	}
	if err := conn.Flush(); err != nil {
		t.Fatal(err)
	}
	client.Must(contextTool, subject, "123")
	if reads := a.reads.Load() - before; reads != 3 {
		t.Errorf("one call and one forged message made %d reads", reads)
	}
}

func TestNoSourceIsReadWithoutAnAuditLog(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(jetstream.JetStream, jetstream.StreamConfig) error{
		"deleted": func(js jetstream.JetStream, c jetstream.StreamConfig) error {
			return js.DeleteStream(t.Context(), c.Name)
		},
		"sealed": func(js jetstream.JetStream, c jetstream.StreamConfig) error {
			c.Sealed = true
			_, err := js.UpdateStream(t.Context(), c)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, h := patrick(t)
			client := h.Stdio()
			client.Must(contextTool, subject, "123")
			js, err := jetstream.New(attach(t, h))
			if err != nil {
				t.Fatal(err)
			}
			stream, err := js.Stream(t.Context(), journal.EventStream)
			if err == nil {
				err = spoil(js, stream.CachedInfo().Config)
			}
			if err != nil {
				t.Fatal(err)
			}
			before := a.reads.Load()
			client.Call(contextTool, subject, "123").Refused(t, event.AuditUnavailable)
			if err := client.Close(); err != nil {
				t.Fatal(err)
			}
			if result := h.Run("call", contextTool, `{"entityType": "CUSTOMER", "subjectId": "123"}`); result.Exit != 1 ||
				!strings.Contains(result.Stdout, string(event.AuditUnavailable)) {
				t.Errorf("after a restart: %+v", result)
			}
			if reads := a.reads.Load() - before; reads != 0 {
				t.Errorf("%d reads were made unrecorded", reads)
			}
		})
	}
}
