package source_test

import (
	"net"
	"testing"

	"github.com/rs/zerolog"
	"go.yaml.in/yaml/v4"

	"scrim/adapters/source"
	"scrim/adapters/source/sourcetest"
)

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestBadConfigurations(t *testing.T) {
	for text, want := range map[string]string{
		`{type: oracle}`: "type: must be",
		`{type: rest}`:   "url: must begin",
		`{type: rest, url: "http://h", dsn: patrick}`:                                "dsn: does not apply to a rest source",
		`{type: rest, url: "http://h", timeout: -1s}`:                                "timeout: cannot be negative",
		`{type: rest, url: "http://h", headers: {A: "patrick\nB: c"}}`:               "headers:",
		`{type: rest, url: "http://h", headers: {authorization: x}, basic-auth: {}}`: "keep only one",
		`{type: rest, url: "http://h", oauth: {client-secret: patrick}}`:             "oauth: needs",
		`{type: rest, url: "http://h", tls: {cert: c.pem}}`:                          "both cert and key",
		`{type: rest, url: "http://h", tls: {ca: none.pem}}`:                         "tls.ca:",
		`{type: postgres}`: "dsn: is missing",
		`{type: postgres, dsn: "postgres://u:patrick@h:x/d"}`: "dsn: is not",
		`{type: mysql, dsn: "u:patrick@h"}`:                   "dsn: is not",
		`{type: file, path: a.xls}`:                           "path: must name",
		`{type: file, path: a.csv, separator: tab}`:           "separator: must be one",
		`{type: mcp, url: "http://h", command: [x]}`:          "url: give either",
	} {
		_, err := source.Open("s", decode[source.Config](t, text), zerolog.Nop())
		sourcetest.Fails(t, err, want)
	}
}

func TestBadLocations(t *testing.T) {
	const rest, nats, sqlite = `{type: rest, url: "http://h"}`, `{type: nats, url: h}`, `{type: sqlite, path: a.db}`
	for _, c := range [][3]string{
		{sqlite, `{}`, "table: give either"},
		{sqlite, `{table: t, path: /x}`, "path: does not apply"},
		{rest, `{}`, "path: is missing"},
		{rest, `{path: /customers}`, "hold {id}"},
		{rest, `{path: "/customers/{name}"}`, "path: has a placeholder that is not the key"},
		{rest, `{search: {path: /c, paging: cursor}}`, "search.next: is missing"},
		{rest, `{search: {path: /c, page-parameter: p}}`, "search.paging: is missing"},
		{nats, `{subject: "c.{id}"}`, "subject: must be a plain"},
		{nats, `{subject: c, arguments: {id: "1"}}`, "arguments: none holds the key"},
		{nats, `{search: {subject: c, paging: link}}`, "only a rest source"},
		{`{type: file, path: a.csv}`, `{sheet: s}`, "sheet: only"},
	} {
		_, err := sourcetest.Open(t, decode[source.Config](t, c[0])).Table(decode[source.Location](t, c[1]), sourcetest.Layout("id"))
		sourcetest.Fails(t, err, c[2])
	}
}

func TestADeadSourceOpensAndSaysWhy(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := "u:patrick@" + listener.Addr().String()
	_ = listener.Close()
	for _, c := range [][3]string{
		{`{type: postgres, dsn: "postgres://` + address + `/d"}`, `{table: t}`, "refused"},
		{`{type: mysql, dsn: "mysql://` + address + `/d"}`, `{table: t}`, "refused"},
		{`{type: rest, url: "http://` + address + `"}`, `{path: "/{id}"}`, "refused"},
		{`{type: mcp, url: "http://` + address + `"}`, `{tool: t}`, "refused"},
		{`{type: mcp, command: [no-such-program]}`, `{tool: t}`, "not on the PATH"},
		{`{type: nats, url: "nats://` + address + `"}`, `{subject: s}`, "no servers available"},
		{`{type: file, path: none.csv}`, `{}`, "does not exist"},
	} {
		table := sourcetest.Table(t, decode[source.Config](t, c[0]), decode[source.Location](t, c[1]), sourcetest.Layout("id"))
		_, err := sourcetest.Lookup(t, table, "id", sourcetest.Secret)
		sourcetest.Fails(t, err, c[2])
	}
}
