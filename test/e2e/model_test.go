package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/test/testbed/product"
)

// largeModel has 300 entities of 12 fields, and one of 1,500.
func largeModel(t *testing.T) *product.Home {
	columns := func(n int) (names []string) {
		for i := range n {
			names = append(names, fmt.Sprintf("a_column_with_a_long_name_%d", i))
		}
		return names
	}
	var entities strings.Builder
	entity := func(name, description string, n int, more string) {
		fmt.Fprintf(&entities, "  %s: {description: %q, records: {db: {key: id, fields: {%s: PUBLIC%s}}}}\n",
			name, description, strings.Join(columns(n), ": PUBLIC, "), more)
	}
	for i := range 299 {
		entity(fmt.Sprintf("TABLE_%d", i), strings.Repeat("Rows of some kind. ", 9), 11, ", parent: {ref: INVOICE_LINE}")
	}
	entity("INVOICE_LINE", "One item of a bill.", 11, ", passcode: CREDENTIAL")
	entity("WIDE", "", 1500, "")
	h := product.NewHome(t, "sources: {db: {type: file, path: db.csv}}\nentities:\n"+entities.String()+everyRight)
	h.Write("db.csv", "id,parent,passcode,"+strings.Join(columns(1500), ",")+"\n")
	return h
}

func TestALargeModelIsDescribedInPages(t *testing.T) {
	t.Parallel()
	c := largeModel(t).Stdio()
	all := func(tool, arguments, path string) (items []string) {
		for offset := ""; ; {
			a := c.Must(tool, `{%s "offset": %s}`, arguments, cmp.Or(offset, "0"))
			items, offset = append(items, a.List(path)...), a.Get("nextOffset")
			if len(a.Text) > 40_000 || offset != "" && !strings.Contains(a.Get("hint"), "nextOffset") {
				t.Fatalf("%s %s gave %d bytes, with the hint %q", tool, arguments, len(a.Text), a.Get("hint"))
			}
			if offset == "" {
				return items
			}
		}
	}
	const describe = "describe_entity_model"
	for _, test := range []struct {
		tool, arguments, path string
		want                  int
	}{
		{describe, "", "entities.*.name", 301}, {describe, `"search": "rows",`, "entities.*.name", 299},
		{describe, `"entityType": "WIDE",`, "entities.0.fields.*", 1500}, {"getEntity", `"entity": "WIDE",`, "attributes.*.name", 1500},
		{"listMasterEntities", "", "entities.*.name", 301}, {"listInstanceEntities", "", "entities.*.name", 301},
		{"listEntityIds", "", "entities.*.name", 602},
	} {
		if got := all(test.tool, test.arguments, test.path); len(got) != test.want {
			t.Errorf("%s %s lists %d, want %d", test.tool, test.arguments, len(got), test.want)
		}
	}
	c.Must(describe, `{}`).Want(t, "entities.0.name", "TABLE_0", "entities.0.fields", "")
	c.Must(describe, `{"search": "Invoice lines"}`).Want(t, "entities.*.name", `["INVOICE_LINE"]`, "entities.0.fields.#", "11")
	c.Must(describe, `{"search": "passcode"}`).Want(t, "entities", "[]")
	c.Must(describe, `{"search": "wide"}`).Want(t, "entities", `[{"name":"WIDE"}]`)
	c.Must(describe, `{"entityType": "TABLE_1"}`).Want(t,
		"entities.0.fields.parent", "ref INVOICE_LINE, pseudonymise, exact", "entities.0.relations", "")
	c.Call(describe, `{"offset": -1}`).Refused(t, event.InvalidArguments)
}

func TestListedToolsNarrowTheList(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	h.Write("scrim.yaml", h.Read("scrim.yaml")+"\nlisted-tools: [findRecords, describe_entity_model]\n")
	c := h.Stdio()
	listed, err := c.ListTools(t.Context(), nil)
	if err != nil || len(listed.Tools) != 2 {
		t.Fatalf("%+v, %v", listed, err)
	}
	c.Must("getRecord", byID, "CUSTOMER", "7")
	h.Edit("[findRecords,", "[findRecord,")
	if r := h.Run("check"); !strings.Contains(fmt.Sprint(r), `the nearest is "findRecords"`) {
		t.Errorf("a misspelt tool gives %+v", r)
	}
}

func twoSources(t *testing.T) *product.Client {
	h := product.NewHome(t, `
sources: {crm: {type: file, path: crm.csv}, shop: {type: file, path: shop.csv}}
entities:
  FIRM:
    records:
      crm: {key: id, fields: &fields {
        name: PUBLIC, staff: {class: PUBLIC, type: integer}, phone: {class: CONTACT, namespace: PHONE, action: tokenise},
        owner: {class: PII, namespace: PERSON_NAME, search: any}, private: {class: CONTACT, namespace: EMAIL, action: remove}}}
      shop: {key: id, fields: *fields}
`+everyRight)
	const header = "id,name,staff,phone,owner,private\n"
	h.Write("crm.csv", header+"1,Terracotta Works,12,+353 87 555 0101,Aoife Brennan,a@mail.example\n2,Pottery Barn 2000,5,,,\n")
	h.Write("shop.csv", header+"1,Pottery Barn,14,+353 87 555 0199,Aoife Brennan,b@mail.example\n")
	return h.Stdio()
}

func TestAConflictIsReportedOnceWithItsFields(t *testing.T) {
	t.Parallel()
	a := twoSources(t).Must(contextTool, `{"entityType": "FIRM", "subjectId": 1}`)
	a.Want(t, "findings.*.field", `["PHONE","name","staff"]`, "findings.*.fields", `[["phone"],["name"],["staff"]]`, "conflicts.phone.#", "2")
	product.Absent(t, "the context", a.Text, "private", "EMAIL")
}

func TestSearchForgivesATypingErrorAndLooksInEverySource(t *testing.T) {
	t.Parallel()
	c := twoSources(t)
	search := func(term string) product.Answer {
		return c.Must("search_entity_data", `{"entityType": "FIRM", "query": %q}`, term)
	}
	const word = "terracotta"
	for i := range len(word) - 1 {
		swapped := []byte(word)
		slices.Reverse(swapped[i : i+2])
		for _, term := range []string{word[:i] + word[i+1:], word[:i] + "x" + word[i:], word[:i] + "x" + word[i+1:], string(swapped) + " wroks"} {
			search(term).Want(t, "records.*.fields.name", `["Terracotta Works"]`)
		}
	}
	for _, term := range []string{"Teracota", "Brenan", "Barn 2001", "Wxr"} {
		search(term).Want(t, "total", "0")
	}
	search("pottery").Want(t, "records.*.matches",
		`[[{"field":"name","match":"prefix"}],[{"field":"name","match":"prefix","source":"shop"}]]`)
	search("14").Want(t, "records.*.matches", `[[{"field":"staff","match":"exact","source":"shop"}]]`)
}
