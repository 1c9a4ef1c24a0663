package config

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"scrim/pipeline/model/policy"
)

const sample = `sources:
  crm: {type: rest, url: "https://crm.example", headers: {Authorization: "Bearer ${file:token}"}, timeout: 3s}
  billing: {type: postgres, dsn: "postgres://scrim:hunter2@db.example/billing"}
  shop: {type: sqlite, path: shop.db}
entities:
  CUSTOMER:
    records:
      crm:
        path: /customers/{id}
        key: customerId
        fields:
          name: {class: PII, namespace: PERSON_NAME}
          status: PUBLIC
          delivery.notes[]: FREE_TEXT
      billing:
        table: account
        key: customer_id
        fields:
          phone: {class: CONTACT, namespace: PHONE}
          balance: FINANCIAL
    relations:
      invoices: {to: INVOICE, by: customer_id}
  INVOICE:
    records:
      billing: {table: invoice, key: invoice_id, fields: {customer_id: {ref: CUSTOMER}, total: PUBLIC}}
security-policy:
  purposes: [investigation]
  roles:
    investigator: [GET_ENTITY_CONTEXT]
    support:
      capabilities: [READ_RECORDS]
      entities:
        CUSTOMER: {hide: [balance], rows: [{field: status, operator: EQ, value: ACTIVE}]}
local-caller: {roles: [investigator], purpose: investigation, case: CASE-1}
`

func parse(t *testing.T, dir string, edits ...string) (*Config, error) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, "token"), []byte("s3cret ${NOT_READ}\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	text := sample
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(text, edits[i]) {
			t.Fatalf("the sample lacks %q", edits[i])
		}
		text = strings.Replace(text, edits[i], edits[i+1], 1)
	}
	return Parse(filepath.Join(dir, "scrim.yaml"), []byte(text))
}

func document(t *testing.T, dir string, edits ...string) string {
	t.Helper()
	c, err := parse(t, dir, edits...)
	if err != nil {
		t.Fatal(err)
	}
	data, err := c.Document(func(_ string, data []byte) [32]byte { return sha256.Sum256(data) })
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestValuesAreResolved(t *testing.T) {
	t.Setenv("SCRIM_TEST_CASE", "a: [b")
	dir := t.TempDir()
	c, err := parse(t, dir, "CASE-1", `"${SCRIM_TEST_CASE} $${KEPT}"`)
	if err != nil || c.SourceFault != nil {
		t.Fatal(err, c.SourceFault)
	}
	crm, shop := c.Sources[0].Value, c.Sources[2].Value
	if crm.Headers["Authorization"] != "Bearer s3cret ${NOT_READ}" || crm.Timeout != 3*time.Second || c.LocalCaller.Case != "a: [b ${KEPT}" {
		t.Errorf("%+v, %+v", crm, c.LocalCaller)
	}
	if shop.Path != filepath.Join(dir, "shop.db") || c.State != filepath.Join(dir, "state") {
		t.Errorf("paths: %s, %s", shop.Path, c.State)
	}
}

func TestOtherSpellingsMeanTheSame(t *testing.T) {
	dir := t.TempDir()
	want := document(t, dir)
	for name, edits := range map[string][]string{
		"byte-order mark and marker": {"sources:", "\ufeff---\nsources:"},
		"letter case": {"type: rest", "type: REST", "class: PII, namespace: PERSON_NAME", "class: pii, namespace: person_name",
			"operator: EQ", "operator: eq"},
		"long form":        {"status: PUBLIC", "status: {class: PUBLIC}", "key: customerId", "key: [customerId]"},
		"one item":         {"purposes: [investigation]", "purposes: investigation", "hide: [balance]", "hide: balance"},
		"another password": {"hunter2", "hunter3"},
		"another caller":   {"CASE-1", "CASE-2"},
	} {
		if got := document(t, dir, edits...); got != want {
			t.Errorf("%s gives another policy:\n%s\n%s", name, got, want)
		}
	}
	for _, edit := range [][]string{{"db.example", "db2.example"}, {"table: account", "table: other"},
		{"value: ACTIVE", "value: OPEN"}, {"headers: {", "headers: {X-Tenant: b, "}} {
		if document(t, dir, edit...) == want {
			t.Errorf("%v gives the same policy", edit)
		}
	}
	for _, secret := range []string{"hunter2", "s3cret", ".example", "ACTIVE", "/customers"} {
		if strings.Contains(want, secret) {
			t.Errorf("the stored policy holds %q", secret)
		}
	}
	if _, p, err := policy.ReadDocument([]byte(want)); err != nil || p.Entity("CUSTOMER").Relation("invoices") == nil {
		t.Errorf("the stored policy does not read back: %v", err)
	}
}

func TestAnEmptyListOfEntitiesGrantsNone(t *testing.T) {
	c, err := parse(t, t.TempDir(), "        CUSTOMER: {hide", "#")
	if err != nil {
		t.Fatal(err)
	}
	if c.Policy.Access([]string{"support"}, "investigation", policy.ReadRecords).Grant(c.Policy.Entity("INVOICE")) != nil {
		t.Error("the role may use an entity")
	}
}

func TestFaultsSayWhereAndWhat(t *testing.T) {
	const fields = "entities.CUSTOMER.records.crm.fields."
	for _, c := range [][3]string{
		{"timeout: 3s", "timout: 3s", `:2: sources.crm: unknown key "timout"; the nearest is "timeout"`},
		{"timeout: 3s", "timeout: hunter2", `:2: sources.crm.timeout: takes a duration`},
		{"timeout: 3s", "timeout: 3s, timeout: 4s", `:2: sources.crm: the key "timeout" is repeated from line 2`},
		{"type: sqlite", "type: sqlite, dsn: hunter2", `:4: sources.shop.dsn: `},
		{"status: PUBLIC", "status: PUBLIK", `:13: ` + fields + `status: unknown choice "PUBLIK"; the nearest is "PUBLIC"`},
		{"status: PUBLIC", "status:", `:13: ` + fields + `status: give it a class`},
		{"status: PUBLIC", "delivery: PUBLIC", `:14: ` + fields + `delivery.notes[]: clashes`},
		{"status: PUBLIC", "a..b: PUBLIC", `:13: ` + fields + `a..b: is not a field path`},
		{"status: PUBLIC", "status: {class: PUBLIC, as: name}", `:13: ` + fields + `status: clashes`},
		{"status: PUBLIC", "alias: {class: PII, namespace: PERSON_NAME}", `:13: ` + fields + `alias: is in the comparison PERSON_NAME, as name is`},
		{"status: PUBLIC", "status: {class: PUBLIC, bands: [5, 1]}", `:13: ` + fields + `status.bands: must be numbers`},
		{"        key: customerId\n", "", `:8: entities.CUSTOMER.records.crm.key: is missing; name the field`},
		{"      crm:", "      cmr:", `:8: entities.CUSTOMER.records.cmr: unknown source "cmr"; the nearest is "crm"`},
		{"key: customer_id", "key: [a, b]", `:17: entities.CUSTOMER.records.billing.key: has 2 fields`},
		{"key: customer_id", "key: no\n        join: {source: billing, field: x}", `:18: entities.CUSTOMER.records.billing.join.source: name a record`},
		{"key: customer_id", "key: no\n        join: {source: crm, field: status, tool: links}",
			`:18: entities.CUSTOMER.records.billing.join: a cross-reference table needs id:`},
		{"by: customer_id", "by: customer", `:22: entities.CUSTOMER.relations.invoices.by: unknown field of INVOICE "customer"; the nearest is "customer_id"`},
		{"ref: CUSTOMER", "ref: CUSTOMERS", `:25: entities.INVOICE.records.billing.fields.customer_id.ref: unknown entity`},
		{"    relations:", "    views: {new: {attributes: {phone: most-recent}}}\n    relations:",
			`:21: entities.CUSTOMER.views.new.attributes.phone: most-recent needs updated:`},
		{"hide: [balance]", "hide: [saldo]", `:33: security-policy.roles.support.entities.CUSTOMER.hide: unknown field`},
		{", value: ACTIVE", "", `:33: security-policy.roles.support.entities.CUSTOMER.rows.0: give either a value or a claim`},
		{"CUSTOMER: {hide", "INVOICE: {rows: [{inherit: customer_id}]}\n#",
			`:33: security-policy.roles.support.entities.INVOICE.rows.0.inherit: the role must also list CUSTOMER`},
		{"capabilities: [READ_RECORDS]", "profile: STRIKT", `:31: security-policy.roles.support.profile: unknown profile "STRIKT"; the nearest is "STRICT"`},
		{"roles: [investigator]", "roles: [inspector]", `:34: local-caller.roles: unknown role`},
		{"local-caller:", "limits: {calls-per-minute: -1}\nlocal-caller:", `:34: limits.calls-per-minute: takes a whole number`},
		{"local-caller:", "---\nlocal-caller:", `: line 35: a second YAML document`},
		{"local-caller:", "limits: {records-per-case: 0}\nlocal-caller:", `:34: limits.records-per-case: must be 1 or more`},
		{"capabilities: [READ_RECORDS]", "<<: restricted", `: line 31: << takes a mapping`},
		{"    relations:", "    views: {v: {attributes: {phone: {sources: []}}}}\n    relations:",
			`:21: entities.CUSTOMER.views.v.attributes.phone.sources: name at least one`},
		{"type: sqlite", "type: sqlite, <<: &a {<<: {<<: *a}}", `: line 4: an alias`},
		{sample, "# nothing", `: the file is empty`},
	} {
		_, err := parse(t, t.TempDir(), c[0], c[1])
		if err == nil || !strings.Contains(err.Error(), "scrim.yaml"+c[2]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("with %q: %v\nwant %s", c[1], err, c[2])
		}
	}
}

func TestCommonSlipsAreNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"    records:", "\trecords:", "line 7 is indented with a tab"},
		{"table: account", "table:\u00a0account", "line 16 has a no-break space"},
		{"path: shop.db", "path: ${SHOP}", "line 4 has { or [ inside"},
		{"total: PUBLIC", "tags[]: PUBLIC", "line 25 has { or [ inside"},
	} {
		if _, err := parse(t, t.TempDir(), c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q: %v", c[1], err)
		}
	}
}

func TestAnOverriddenEntryKeepsItsPlace(t *testing.T) {
	c, err := parse(t, t.TempDir(), "    records:", "    records: &both",
		"  INVOICE:", "  COPY: {records: {<<: *both, crm: {path: '/x/{id}', key: id}}}\n  INVOICE:")
	if err != nil {
		t.Fatal(err)
	}
	if records := c.Policy.Entity("COPY").Records; records[0].Source != "crm" || len(records[0].Fields) != 0 || len(records) != 2 {
		t.Errorf("the first of %d records is %s", len(records), records[0].Source)
	}
}
