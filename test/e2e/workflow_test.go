package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"scrim/audit/event"
	"scrim/pipeline/tools/metadata"
	"scrim/test/testbed/product"
)

const where = `{"entity": {"name": %q}, "filter": {"conditions": [{"field": %q, "operator": %q, "value": %q}]}}`

// Each part is what an agent does to answer one question, knowing nothing beforehand.
func TestAgentWorkflows(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	client := h.Stdio()

	t.Run("a record and its attributes", func(t *testing.T) {
		listed := client.Must("listMasterEntities", `{}`)
		entity := listed.Get(fmt.Sprint("entities.", slices.Index(listed.List("entities.*.name"), "PRODUCT")))
		client.Must("getEntity", `{"entity": %s}`, entity).Want(t,
			"attributes.*.name", `["name","product_type","is_kit","price","valid_from","valid_to","supplier_id"]`,
			"attributes.*.type", `["string","string","boolean","number","date","date","integer"]`, "attributes.2.label", "Sold as a kit")
		client.Must("findRecords", where, "PRODUCT", "name", "EQ", "Tomato Seeds 2g").Want(t,
			"records.#", "1", "records.0.fields.product_type", "SEED", "records.0.fields.is_kit", "false",
			"records.0.fields.valid_from", "2025-01-15", "records.0.fields.valid_to", "2027-12-31")
	})
	t.Run("from a parent to its children", func(t *testing.T) {
		supplier := client.Must("findRecords", where, "SUPPLIER", "name", "EQ", "Terracotta Évora").Get("records.0.id")
		child := client.Must("getEntity", `{"entity": {"name": "PRODUCT"}}`)
		ref := child.List("attributes.*.name")[slices.Index(child.List("attributes.*.ref"), "SUPPLIER")]
		client.Must("findRecords", where, "PRODUCT", ref, "EQ", supplier).Want(t,
			"records.*.fields.name", `["Clay Pot 15cm","Clay Pot 30cm"]`, "records.1.fields.supplier_id", supplier)
	})
	t.Run("through a relationship entity", func(t *testing.T) {
		const want = `["Tomato Seeds 2g","Basil Seeds 1g","Clay Pot 15cm"]`
		kit := client.Must("findRecords", where, "PRODUCT", "name", "EQ", "Kitchen Garden Kit").Get("records.0.id")
		links := client.Must("findRecords", where, "KIT_PART", "kit_id", "EQ", kit)
		var names []string
		for _, part := range links.List("records.*.fields.part_id") {
			names = append(names, client.Must("getRecord", byID, "PRODUCT", part).Get("fields.name"))
		}
		if got := `["` + strings.Join(names, `","`) + `"]`; got != want {
			t.Errorf("the parts are %s", got)
		}
		client.Must("getRecord", byID, "KIT_PART", links.Get("records.0.id")).Want(t, "fields", links.Get("records.0.fields"))
		client.Must("getRecord", `{"entity": "KIT_PART", "id": [9, "1"]}`).Want(t, "id", links.Get("records.0.id"))
		client.Must("findRecords", `{"entity": "KIT_PART", "filter": {"field": "id", "operator": "EQ", "value": [9, 1]}}`).
			Want(t, "records.*.id", `["`+links.Get("records.0.id")+`"]`)
		client.Must("getRecordWithRelation", `{"entity": "PRODUCT", "id": %q, "relations": ["parts"], "jsonPath": "$.relations.parts[*].fields.name"}`, kit).
			Want(t, "matches", want, "fields", "")
	})
	t.Run("a misspelled name", func(t *testing.T) {
		client.Must("findRecords", where, "SUPPLIER", "name", "EQ", "Ironbrige Tools").Want(t, "records", "[]")
		client.Must("findRecords", where, "SUPPLIER", "name", "BEGINS_WITH", "ironbr").Want(t, "records.*.fields.name", `["Ironbridge Tools"]`)
		client.Must("search_entity_data", `{"entityType": "SUPPLIER", "query": "Teracotta"}`).Want(t,
			"records.*.fields.name", `["Terracotta Évora"]`, "records.0.matches", `[{"field":"name","match":"typo"}]`)
		client.Must("search_entity_data", `{"entityType": "SUPPLIER", "query": "evora"}`).Want(t,
			"records.*.fields.name", `["Terracotta Évora"]`, "records.0.matches", `[{"field":"name","match":"word"}]`)
	})
	t.Run("who shares a protected value", func(t *testing.T) {
		customer := client.Must("getRecord", byID, "CUSTOMER", "7")
		token := customer.Get("fields.phone")
		client.Must("findRecords", where, "CUSTOMER", "phone", "EQ", token).Want(t, "records.*.id", `["`+customer.Get("id")+`"]`)
		client.Must("search_entity_data", `{"entityType": "CUSTOMER", "query": %q}`, token).Want(t, "records.*.id", `["`+customer.Get("id")+`"]`)
		h.Stdio("--case", "CASE-2").Must("findRecords", where, "CUSTOMER", "phone", "EQ", token).Want(t, "records", "[]")
		client.Call("findRecords", where, "CUSTOMER", "phone", "EQ", "087 123 4567").Refused(t, event.FilterNotPermitted)
	})
	h.Audit()
}

func TestSearchIsRanked(t *testing.T) {
	t.Parallel()
	client := product.Demo(t).Stdio()
	const search = `{"entityType": %q, "query": %q, "limit": 3}`
	client.Must("search_entity_data", search, "PRODUCT", "tool").Want(t, "total", "4",
		"records.*.fields.name", `["Hand Trowel","Pruning Shears","Watering Can 9l"]`, "records.0.matches", `[{"field":"product_type","match":"equivalent"}]`)
	client.Must("search_entity_data", search, "PRODUCT", "seed basil").Want(t, "records.*.fields.name", `["Basil Seeds 1g"]`, "records.0.matches.0.match", "words")
	client.Must("search_entity_data", search, "PRODUCT", "24.990").Want(t, "records.*.fields.name", `["Pruning Shears"]`)
	client.Must("search_entity_data", search, "CUSTOMER", "Patrick.Murphy@EXAMPLE.com").Want(t, "records.*.fields.accountId", `["ACC-1"]`)
	// An exact grant confirms a guess and no more; a name has no grant at all.
	for _, term := range []string{"patrick.murphy@", "Patrick Murphy"} {
		client.Must("search_entity_data", search, "CUSTOMER", term).Want(t, "records", "[]", "total", "0")
	}
}

func TestDiscovery(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	client := h.Stdio()
	all, instances := client.Must("listEntityIds", `{}`), client.Must("listInstanceEntities", `{}`)
	all.Want(t, "entities.#", "15", "entities.1", `{"name":"CUSTOMER","type":"master","view":"contact"}`)
	instances.Want(t, "entities.#", "8")
	product.Absent(t, "a listing", instances.Text, `"crm"`, `"accounts"`)
	for i := range 15 {
		entity := all.Get(fmt.Sprint("entities.", i))
		described, found := client.Must("getEntity", `{"entity": %s}`, entity), client.Must("findRecords", `{"entity": %s, "pagination": {"limit": 1}}`, entity)
		client.Must("getRecord", `{"entity": %q, "id": %q}`, entity, found.Get("records.0.id")).Want(t, "fields", found.Get("records.0.fields"))
		product.Absent(t, "a description", described.Text, "password_hash")
	}
	client.Must("getRecord", `{"entity": %s, "id": 123}`, instances.Get("entities.1")).Want(t, "fields.accountId", "ACC-1", "fields.status", "", "sources.#", "1")
	client.Call("getRecord", `{"entity": {"name": "CUSTOMER", "type": "instance", "source": "crm"}, "id": 123}`).Refused(t, event.InvalidArguments)
	client.Must("describe_entity_model", `{}`).Want(t, "entities.#", "6",
		"entities.1.fields.customer_id", "ref CUSTOMER, pseudonymise, exact", "entities.1.relations.products", "many PRODUCT")

	resources, err := client.ListResources(t.Context(), nil)
	if err != nil || len(resources.Resources) != 2 {
		t.Fatalf("%+v, %v", resources, err)
	}
	guide, err := client.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: resources.Resources[0].URI})
	if err != nil || guide.Contents[0].Text != metadata.Guide || !strings.Contains(client.InitializeResult().Instructions, metadata.GuideURI) {
		t.Errorf("%+v, %v", guide, err)
	}
	prompt, err := client.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "data-quality"})
	if err != nil || !strings.HasPrefix(prompt.Messages[0].Content.(*mcp.TextContent).Text, "Find five") {
		t.Errorf("%+v, %v", prompt, err)
	}
	unknown := &mcp.ReadResourceParams{URI: "mailto:ann@mail.example"}
	if _, err := client.ReadResource(t.Context(), unknown); err == nil || !strings.Contains(err.Error(), "NOT_FOUND") {
		t.Errorf("an unknown resource gives %v", err)
	}
	if !slices.ContainsFunc(h.Events(), func(e *event.Event) bool { return e.Tool == "resources/read" }) {
		t.Error("reading a resource is not recorded")
	}
	h.NoLeaks("ann@mail.example")
}

func TestMistakesGetTheValidChoicesBack(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	h.Edit("type: sqlite", "type: sqlite, timeout: 1m")
	client := h.Stdio()
	conditions := func(n int) string {
		return `{"entity": "INVOICE", "filter": {"operator": "OR", "conditions": [` +
			strings.Repeat(`{"field": "total", "operator": "EQ", "value": 1},`, n-1) + `{"field": "paid", "operator": "IS_NULL"}]}}`
	}
	path := func(depth int) string {
		return `{"entity": "PRODUCT", "id": 1, "relations": ["` + strings.Repeat("parts.", depth-1) + `parts"]}`
	}
	client.Must("findRecords", `{"entity": "INVOICE_LINE", "pagination": {"limit": 1000}}`).Want(t, "records.#", "1000", "nextOffset", "1000")
	client.Must("findRecords", `{"entity": "{\"name\": \"INVOICE\"}", "filter": "{\"conditions\": []}"}`).Want(t, "records.#", "30")
	client.Must("findRecords", conditions(1000))
	client.Must("getRecordWithRelation", path(6))
	for _, c := range []struct {
		tool, arguments string
		code            event.Code
		hint            string
	}{
		{"findRecords", fmt.Sprintf(where, "INVOICE", "total", "GTE", "1"), event.InvalidArguments, "GT, LT, GE, LE"},
		{"findRecords", fmt.Sprintf(where, "INVOICE", "Total", "GE", "1"), event.InvalidArguments, "has the fields: total,"},
		{"findRecords", fmt.Sprintf(where, "invoice", "total", "GE", "1"), event.UnknownEntity, "use: INVOICE,"},
		{"findRecords", fmt.Sprintf(where, "CUSTOMER", "balance", "GT", "1"), event.FilterNotPermitted, "email (exact)"},
		{"findRecords", fmt.Sprintf(where, "CUSTOMER", "email", "BEGINS_WITH", "pat"), event.FilterNotPermitted, "phone (token)"},
		{"findRecords", fmt.Sprintf(where, "CUSTOMER", "email", "NE", "pat"), event.FilterNotPermitted, "status (any)"},
		{"findRecords", fmt.Sprintf(where, "INVOICE", "total", "GT", "lots"), event.InvalidArguments, "a number with a number"},
		{"findRecords", fmt.Sprintf(where, "INVOICE", "issued", "GT", "01/02/2026"), event.InvalidArguments, "ISO date"},
		{"findRecords", `{"entity": "CUSTOMER", "sort": [{"field": "email"}]}`, event.FilterNotPermitted, "sorting"},
		{"findRecords", `{"entity": "INVOICE", "filter": {"field": "total", "operator": "EQ", "value": null}}`, event.InvalidArguments, "IS_NULL"},
		{"findRecords", `{"entity": "INVOICE", "pagination": {"limit": 1001}}`, event.InvalidArguments, "to 1000"},
		{"findRecords", `{"entity": "INVOICE", "pagination": {"offset": -1}}`, event.InvalidArguments, "offset"},
		{"findRecords", `{"entity": "INVOICE", "execution": {"mode": "LATER"}}`, event.InvalidArguments, "HYBRID"},
		{"findRecords", `{"entity": {"name": "CUSTOMER", "view": "best"}}`, event.InvalidArguments, "masters, contact"},
		{"findRecords", conditions(1001), event.InvalidArguments, "1000 values"},
		{"getRecordWithRelation", path(7), event.InvalidArguments, "up to 6"},
		{"getRecordWithRelation", `{"entity": "CUSTOMER", "id": 1, "relations": ["bills"]}`, event.InvalidArguments, "CUSTOMER has the relations: invoices"},
		{"getRecordWithRelation", `{"entity": "CUSTOMER", "id": 1, "jsonPath": "$["}`, event.InvalidArguments, "RFC 9535"},
		{"getRecordWithRelation", `{"entity": "SUPPLIER", "id": 1, "relations": ["products.supplier_id.products.supplier_id.products"], "jsonPath": "$..*[?$..a]"}`,
			event.InvalidArguments, "single node"},
		{"proposeChange", `{"entity": "CUSTOMER", "id": 1, "changes": [{"field": "email", "value": "[REDACTED]"}]}`, event.InvalidArguments, "not a value"},
	} {
		answer := client.Call(c.tool, c.arguments)
		if answer.Refused(t, c.code); !strings.Contains(answer.Hint, c.hint) {
			t.Errorf("%.200s: the hint %q lacks %q", c.arguments, answer.Hint, c.hint)
		}
	}
}
