package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/test/testbed/product"
)

// entered has twelve people, each in the first source twice, under keys that are protected. The second source has them all in another town.
func entered(t *testing.T) *product.Home {
	const record = `{key: tax, fields: {tax: GOVERNMENT_ID, email: {class: CONTACT, namespace: EMAIL}, phone: CONTACT, town: PUBLIC, region: PUBLIC}}`
	h := product.NewHome(t, `
sources: {a: {type: file, path: a.csv}, b: {type: file, path: b.csv}}
entities: {E: {records: {a: `+record+`, b: `+record+`}}}
local-caller: {roles: [agent], purpose: work, case: CASE-1}
security-policy:
  purposes: [work]
  roles:
    agent:
      capabilities: [FIND_RECORDS, FIND_DUPLICATES, COMPARE_ENTITY_SOURCES]
      entities: {E: {rows: [{field: region, value: north}]}}
`)
	rows := "tax,email,phone,town,region\n"
	for i := range 24 {
		name := strings.Repeat(string(rune('a'+i/2)), 6)
		rows += fmt.Sprintf("TAXKEY%02d,%s@mail.example,%s,in %[2]s,north\n", i, name, strings.ToUpper(name))
	}
	h.Write("a.csv", rows)
	h.Write("b.csv", strings.ReplaceAll(rows, ",in ", ",near "))
	return h
}

func TestLaterPagesComeFromTheRunOfTheFirst(t *testing.T) {
	t.Parallel()
	for tool, list := range map[string]string{"findDuplicates": "groups", "findDisagreements": "records"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			h := entered(t)
			client := h.Stdio()
			const page = `{"entity": "E", "pagination": {"offset": %d, "limit": %d}%s}`
			all := client.Must(tool, page, 0, 100, "")
			collect(client, client.Must(tool, page, 0, 1, `, "execution": {"mode": "ASYNC"}`)).Want(t, "result.nextOffset", "1")
			client.Close()

			// Another process goes on from the job's run, which does not have these rows.
			h.Write("a.csv", h.Read("a.csv")+"TAXKEY98,new@mail.example,NEW,new,north\nTAXKEY99,new@mail.example,NEW,new,north\n")
			client = h.Stdio()
			later := client.Must(tool, page, 2, 1, "")
			later.Want(t, list, "["+all.Get(list+".2")+"]", "total", all.Get("total"), "summary", all.Get("summary"), "nextOffset", "3")
			for name, other := range map[string]product.Answer{
				"another case":   h.Stdio("--case", "CASE-2").Must(tool, page, 2, 1, ""),
				"another filter": client.Must(tool, page, 2, 1, `, "filter": {"field": "region", "operator": "EQ", "value": "north"}`),
				"a first page":   client.Must(tool, page, 0, 1, ""),
			} {
				if other.Get("total") == all.Get("total") {
					t.Errorf("%s was answered from the run", name)
				}
			}
			client.Close()

			// The run is no way to subjects that have been hidden since.
			h.Write("a.csv", strings.ReplaceAll(h.Read("a.csv"), "north", "south"))
			h.Stdio().Must(tool, page, 1, 100, "").Want(t, list, "[]")

			at := slices.IndexFunc(h.Events(), func(e *event.Event) bool { return e.Call == later.Call && e.Read != nil && e.Read.Continues != "" })
			if at < 0 {
				t.Error("the log does not say which call the page came from")
			}
			h.Audit()
			h.NoLeaks("TAXKEY", "aaaaaa")
		})
	}
}

func TestTheOrderOfDuplicatesTellsNothingOfProtectedKeys(t *testing.T) {
	t.Parallel()
	groups := entered(t).Stdio().Must("findDuplicates", `{"entity": "E"}`)
	groups.Want(t, "total", "12")
	first, second := groups.List("groups.*.ids.0"), groups.List("groups.*.ids.1")
	for i := range first {
		if first[i] > second[i] || i > 0 && first[i-1] > first[i] {
			t.Fatalf("the groups are not in the order of their pseudonyms: %s", groups.Text)
		}
	}
}
