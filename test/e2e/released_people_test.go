package e2e

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
	"scrim/pipeline/tools/people"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

// distinctMembers returns records in which no value is part of another, but for the last two's names,
// so that a reply's text alone shows which fields it was made of.
func distinctMembers() (members []map[string]string, table string) {
	columns := strings.Split(strings.TrimSpace(memberColumns), ",")
	table = memberColumns
	for i, name := range []string{"Imelda Quigley", "Fergal Toomey", "Orlagh Devaney", "Cathal Hourigan", "Aoife Brennan", "Aoife Brennan"} {
		first, last, _ := strings.Cut(name, " ")
		row := []string{fmt.Sprint(770001 + i), first, last, fmt.Sprintf("box%d@mail.example", i), fmt.Sprintf("+353 87 555 010%d", i),
			fmt.Sprintf("%d Quay Lane", i), []string{"red", "blue"}[i%2], "pin-secret"}
		member := map[string]string{}
		for j, column := range columns {
			member[column] = row[j]
		}
		members, table = append(members, member), table+strings.Join(row, ",")+"\n"
	}
	return members, table
}

func translate(t *testing.T, address, token string, arguments people.Arguments) (result people.Result) {
	t.Helper()
	request := must.Get(http.NewRequestWithContext(t.Context(), http.MethodPost, address, strings.NewReader(string(must.Get(json.Marshal(arguments))))))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	must.OK(t, err)
	defer response.Body.Close()
	if body := must.Get(io.ReadAll(response.Body)); response.StatusCode != http.StatusOK || json.Unmarshal(body, &result) != nil {
		t.Fatalf("%s gives %d %s", address, response.StatusCode, body)
	}
	return result
}

// realFacts reads a reply to a person. What conceal repeats of the question is nothing that it showed.
func realFacts(members []map[string]string, result people.Result) replyFacts {
	facts, shown := replyFacts{}, fmt.Sprint(result.Text, result.Rows)
	for _, choice := range result.Choices {
		shown += fmt.Sprint(choice.People)
	}
	for _, member := range members {
		for field, value := range member {
			if strings.Contains(shown, value) {
				facts["MEMBER."+field] = true
			}
		}
	}
	for _, id := range result.Subjects {
		facts[id] = true
	}
	return facts
}

func TestTheLogSaysWhatEachReplyToAPersonHeld(t *testing.T) {
	t.Parallel()
	d, h := dice{rand.New(rand.NewPCG(21, 2))}, product.NewHome(t, membersConfiguration)
	members, table := distinctMembers()
	h.Write("members.csv", table)
	server := h.Serve()
	root := strings.TrimSuffix(server.URL, "mcp")
	page := server.Client(h.Token("bot", "agent", "work", "CASE-1")).Must("findRecords", `{"entity": "MEMBER"}`)
	tokens := []string{h.Token("ann", "clerk", "", "CASE-1", "--scope", "reveal"), h.Token("rita", "red", "", "CASE-1", "--scope", "reveal")}

	var held []replyFacts
	for range 60 {
		method, arguments := roll(d, []string{"reveal", "reveal", "conceal"}), people.Arguments{Text: "About"}
		for range d.IntN(4) {
			i := d.IntN(len(members))
			part := roll(d, []string{members[i]["first"] + " " + members[i]["last"], members[i]["email"]})
			if method == "reveal" {
				path := roll(d, []string{"id", "fields.first", "fields.last", "fields.email", "fields.phone", "fields.street"})
				part = page.Get(fmt.Sprint("records.", i, ".", path))
			}
			arguments.Text += " " + part + ";"
		}
		if method == "reveal" && d.IntN(3) == 0 {
			arguments.Fields = []string{"team", roll(d, []string{"id", "street"})}
		}
		held = append(held, realFacts(members, translate(t, root+method, roll(d, tokens), arguments)))
	}

	released := slices.DeleteFunc(h.Events(), func(e *event.Event) bool { return e.Release == nil })[1:]
	if len(released) != len(held) {
		t.Fatalf("%d replies, %d in the log", len(held), len(released))
	}
	all, subject, want := replyFacts{}, page.Get("records.4.id"), []string{page.Call}
	for i, e := range released {
		wantLogged(t, e, held[i], fmt.Sprint("reply ", i))
		if maps.Copy(all, held[i]); held[i][subject] {
			want = append(want, e.Call)
		}
	}
	if len(all) != len(members)+len(members[0])-1 { // all but the pin
		t.Errorf("the replies held only %v", all)
	}
	if got := overseerReport(h, "audit", "who", "MEMBER", members[4]["id"]).List("calls.*.call"); !slices.Equal(got, want) {
		t.Errorf("audit who lists %v, want %v", got, want)
	}
	h.Audit()
}
