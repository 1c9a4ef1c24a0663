package nats_test

import (
	"bytes"
	"os"
	"regexp"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"scrim/adapters/source"
	"scrim/adapters/source/sourcetest"
)

var customers = map[string]string{"123": `{"id":123,"name":"Patrick Murphy"}`}

// serveCustomers is the example in the manual.
func serveCustomers(conn *nats.Conn) (*nats.Subscription, error) {
	return conn.QueueSubscribe("crm.customer", "crm", func(request *nats.Msg) {
		var arguments map[string]string
		reply := nats.NewMsg(request.Reply)
		if json.Unmarshal(request.Data, &arguments) != nil {
			reply.Header.Set("Nats-Service-Error-Code", "400")
		}
		reply.Data = []byte(customers[arguments["id"]]) // empty: no such customer
		_ = request.RespondMsg(reply)
	})
}

func TestTheManualsService(t *testing.T) {
	c, conn := sourcetest.Broker(t)
	table := sourcetest.Table(t, c, source.Location{Subject: "crm.customer"}, sourcetest.Layout("id"))
	_, err := sourcetest.Lookup(t, table, "id", "123")
	sourcetest.Fails(t, err, "no responders")

	if _, err := serveCustomers(conn); err != nil || conn.Flush() != nil {
		t.Fatal(err)
	}
	sourcetest.Finds(t, table, "123", "["+customers["123"]+"]")
	sourcetest.Finds(t, table, "124", "[]")

	manual, errManual := os.ReadFile("../../../docs/sources.md")
	code, errCode := os.ReadFile("example_test.go")
	if example := regexp.MustCompile(`(?sm)^func serveCustomers.*?^}`).Find(code); !bytes.Contains(manual, example) {
		t.Errorf("the manual does not have this example (%v, %v)", errManual, errCode)
	}
}

func TestServiceErrors(t *testing.T) {
	c, conn := sourcetest.Broker(t)
	_, err := micro.AddService(conn, micro.Config{Name: "crm", Version: "1.0.0", Endpoint: &micro.EndpointConfig{
		Subject: "crm", Handler: micro.HandlerFunc(func(r micro.Request) {
			var arguments map[string]string
			_ = json.Unmarshal(r.Data(), &arguments)
			_ = r.Error(arguments["code"], "about patrick", []byte(`{"id":"patrick"}`))
		}),
	}})
	if err != nil || conn.Flush() != nil {
		t.Fatal(err)
	}
	table := sourcetest.Table(t, c, source.Location{Subject: "crm", Arguments: map[string]string{"code": "{id}"}}, sourcetest.Layout("id"))
	sourcetest.Finds(t, table, "404", "[]")
	for code, want := range map[string]string{"400": "refused the request with code 400", "503": "failed with code 503", "patrick": "reported a failure"} {
		_, err := sourcetest.Lookup(t, table, "id", code)
		sourcetest.Fails(t, err, want)
	}
}
