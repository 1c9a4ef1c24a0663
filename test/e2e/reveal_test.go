package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/test/testbed/product"
)

const membersConfiguration = `
listen: 127.0.0.1:0
region: IE
sources: {club: {type: file, path: members.csv}}
entities:
  MEMBER:
    records:
      club:
        key: id
        fields:
          first: {class: PII, namespace: PERSON_FIRST_NAME}
          last: {class: PII, namespace: PERSON_LAST_NAME}
          email: {class: CONTACT, namespace: EMAIL, action: pseudonymise}
          phone: {class: CONTACT, namespace: PHONE, action: tokenise}
          street: {class: ADDRESS, namespace: ADDRESS}
          team: PUBLIC
          pin: CREDENTIAL
local-caller: {roles: [agent], purpose: work, case: CASE-1}
security-policy:
  purposes: [work]
  roles:
    agent: [READ_RECORDS, FIND_RECORDS, READ_TASKS, PROPOSE_CHANGES]
    clerk: [REVEAL]
    red: {capabilities: [REVEAL], entities: {MEMBER: {hide: [phone], rows: [{field: team, value: red}]}}}
    steward: [REQUEST_REIDENTIFICATION, APPROVE_REIDENTIFICATION]
`

const memberColumns = "id,first,last,email,phone,street,team,pin\n"

func club(t *testing.T) *product.Home {
	h := product.NewHome(t, membersConfiguration)
	h.Write("members.csv", memberColumns+
		"7001,John,Smith,john@mail.example,+353 87 555 0101,4 Quay Lane,red,pin-secret\n"+
		"7002,ZOFIA,KOWALSKA,Zofia.K@mail.example,087 555 0102,=2+2,blue,pin-secret\n"+
		"7003,Aoife,Brennan,aoife@mail.example,,,red,\n7004,Aoife,Brennan,ab@post.example,,,blue,\n"+
		"7005,José,García,jose@mail.example,,,blue,\n")
	return h
}

func wantOutput(t *testing.T, got product.Result, stdout string, exit int) {
	t.Helper()
	if got.Stdout != stdout || got.Exit != exit {
		same := 0
		for same < min(len(got.Stdout), len(stdout)) && got.Stdout[same] == stdout[same] {
			same++
		}
		from := max(0, same-40)
		t.Errorf("from byte %d got %.200q and exit %d\nwant %.200q and exit %d\n%.300s",
			from, got.Stdout[from:], got.Exit, stdout[from:], exit, got.Stderr)
	}
}

func TestAPersonAsksAndReadsInRealNames(t *testing.T) {
	t.Parallel()
	h := club(t)
	agent := h.Stdio()
	var transcript strings.Builder
	call := func(tool, arguments string, args ...any) product.Answer {
		a := agent.Must(tool, arguments, args...)
		transcript.WriteString(a.Text)
		return a
	}
	call("proposeChange", `{"entity": "MEMBER", "id": %q, "changes": [{"field": "team", "value": "green"}]}`,
		call("findRecords", `{"entity": "MEMBER"}`).Get("records.0.id"))

	question := h.Feed("Show the open task for John Smith.", "conceal").Stdout
	transcript.WriteString(question)
	name := strings.TrimSuffix(strings.TrimPrefix(question, "Show the open task for "), ".")
	task := call("getTask", `{"taskId": %q}`, call("findTasks", `{"entity": "MEMBER", "id": %q}`, name).Get("tasks.0.id"))
	call("getDraft", `{"draftId": %q}`, task.Get("draftId")).Want(t, "changes.0.after", "green")

	given, _, _ := strings.Cut(name, " ")
	answer := fmt.Sprintf("**%s**'s team changes (%s).\nDear %s, that is all.", name, task.Get("record"), given)
	wantOutput(t, h.Feed(answer, "reveal"), "**John Smith**'s team changes (7001).\nDear John, that is all.", 0)

	two := call("findRecords", `{"entity": "MEMBER", "pagination": {"limit": 2}}`).Text
	wantOutput(t, h.Feed(two, "reveal", "--fields", "id,last,phone,street"),
		"id,last,phone,street\n7001,Smith,+353 87 555 0101,4 Quay Lane\n7002,KOWALSKA,087 555 0102,'=2+2\n", 0)
	wantOutput(t, h.Feed(two, "reveal", "--fields", "pin"), "", 1)

	for _, tool := range []string{"reveal", "reveal.local", "conceal"} {
		agent.Call(tool, `{"text": %q}`, name).Refused(t, event.ToolNotPermitted)
	}
	if hint := call("search_entity_data", `{"entityType": "MEMBER", "query": "x"}`).Get("hint"); !strings.Contains(hint, "/console/names") {
		t.Errorf("a search that passed over the names says %q", hint)
	}
	planted := []string{"Smith", "KOWALSKA", "Quay Lane", "555 0101", "john@mail"}
	product.Absent(t, "the agent's transcript", transcript.String(), planted...)
	h.NoLeaks(planted...)
	h.Audit()
}

func TestConcealFindsPeopleHoweverTheyAreWritten(t *testing.T) {
	t.Parallel()
	h := club(t)
	h.Serve()
	const question = "is john smith's card 4539148803436467? Ask Zofia Kowalska, Jose Garcia and Mr Smith; " +
		"zofia.k@mail.example or 0875550101. Patrick Murphy is new."
	concealed := h.Feed(question, "conceal")
	product.Absent(t, "the question", concealed.Stdout, "smith", "4539", "Zofia", "Garcia", "0875550101", "Murphy")
	wantOutput(t, h.Feed(concealed.Stdout, "reveal"),
		"is John Smith's card [CARD]? Ask ZOFIA KOWALSKA, José García and Mr Smith; 7002 or 7001. [PERSON] is new.", 0)
	wantOutput(t, h.Feed(concealed.Stdout, "conceal"), concealed.Stdout, 0)

	several := h.Feed("Ring Aoife Brennan.", "conceal")
	wantOutput(t, several, "Ring [PERSON].", 1)
	second := regexp.MustCompile(`(SUBJ-\w+) .*ab@post.example`).FindStringSubmatch(several.Stderr)
	if second == nil {
		t.Fatalf("the choice is %q", several.Stderr)
	}
	chosen := h.Feed("Ring Aoife Brennan.", "conceal", "--choose", second[1]).Stdout
	wantOutput(t, h.Feed(chosen, "reveal", "--fields", "id"), "id\n7004\n", 0)

	red := h.Token("rita", "red", "", "CASE-1")
	wantOutput(t, h.Feed("Ring Zofia Kowalska on +353 87 555 0101.", "conceal", "--token", red), "Ring [PERSON] on [PHONE].", 0)
}

func TestRevealGivesEachRecordItsOwnValues(t *testing.T) {
	t.Parallel()
	d := dice{rand.New(rand.NewPCG(18, 1))}
	var rows [][]string
	table := memberColumns
	for i := range 200 {
		rows = append(rows, []string{
			fmt.Sprint(9000 + i), roll(d, []string{"Ann", "SEÁN", "Mary Jo"}), fmt.Sprintf("O'Neill-%c%c", 'a'+i/26, 'a'+i%26),
			fmt.Sprintf("M%d@mail.example", i), fmt.Sprintf(roll(d, []string{"+353 87 555 %04d", "(087) 555-%04d"}), i),
			fmt.Sprintf("%d Quay Lane", i), roll(d, []string{"red", "blue"}),
		})
		table += strings.Join(rows[i], ",") + ",pin\n"
	}
	h := product.NewHome(t, membersConfiguration)
	h.Write("members.csv", table)
	page := h.Stdio().Must("findRecords", `{"entity": "MEMBER", "pagination": {"limit": 200}}`)
	var text, all, red strings.Builder
	for column, path := range []string{"id", "fields.first", "fields.last", "fields.email", "fields.phone", "fields.street"} {
		for i, standIn := range page.List("records.*." + path) {
			layout := roll(d, []string{"%s\n", "**%s** ", "_%s_, ", "| %s |\r\n", "%s's ", `"\n%s"`, "`%s`. "})
			fmt.Fprintf(&text, layout, standIn)
			fmt.Fprintf(&all, layout, rows[i][column])
			if rows[i][6] == "red" && path != "fields.phone" {
				standIn = rows[i][column]
			}
			fmt.Fprintf(&red, layout, standIn)
		}
	}
	wantOutput(t, h.Feed(text.String(), "reveal"), all.String(), 0)
	wantOutput(t, h.Feed(text.String(), "reveal", "--token", h.Token("rita", "red", "", "CASE-1")), red.String(), 0)
	wantOutput(t, h.Feed(text.String(), "reveal", "--case", "CASE-2"), text.String(), 0)

	first := page.List("records.*.fields.first")
	name, code, _ := strings.Cut(first[0], " ")
	wantOutput(t, h.Feed(fmt.Sprintf("**%s** %s and %s’s *%s*", name, code, name, code), "reveal"),
		fmt.Sprintf("**%s** and %[1]s’s", rows[0][1]), 0)
	_, otherCode, _ := strings.Cut(first[1], " ")
	if mixed := name + " " + otherCode; mixed != first[1] {
		wantOutput(t, h.Feed(mixed, "reveal"), mixed, 0)
	}
}

func TestRealValuesNeedTheScopeAndTheCapability(t *testing.T) {
	t.Parallel()
	h := club(t)
	c := serveConsole(h)
	root := strings.TrimSuffix(c.server.URL, "/mcp")
	id := h.Stdio().Must("getRecord", byID, "MEMBER", "7001").Get("id")
	post := func(path, token string, status int, part string) {
		t.Helper()
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, root+path, strings.NewReader(`{"text": "`+id+`"}`))
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(body), part) {
			t.Errorf("%s gives %d %s, want %d and %s", path, response.StatusCode, body, status, part)
		}
	}
	clerk, unscoped := h.Token("ann", "clerk", "", "CASE-1", "--scope", "reveal"), h.Token("ann", "clerk", "", "CASE-1")
	post("/reveal", clerk, http.StatusOK, `{"text":"7001","unresolved":[]`)
	post("/mcp", clerk, http.StatusForbidden, "INSUFFICIENT_SCOPE")
	post("/reveal", unscoped, http.StatusForbidden, "INSUFFICIENT_SCOPE")
	post("/console/names", unscoped, http.StatusForbidden, "cannot see real values")
	post("/reveal", h.Token("bot", "agent", "work", "CASE-1", "--scope", "reveal"), http.StatusForbidden, "TOOL_NOT_PERMITTED")

	web := c.signedIn("ann", "--role", "clerk")
	web.get("names").want(t, http.StatusOK, "Find a person")
	web.post("names", "action", "reveal", "answer", "<b>"+id).want(t, http.StatusOK, "&lt;b&gt;7001")
	web.post("names", "action", "conceal", "question", "John Smith").want(t, http.StatusOK, id)
	web.post("names", "action", "conceal", "question", "Aoife Brennan").want(t, http.StatusOK, "Whom do you mean", "ab@post.example")
	web.post("names", "action", "reveal", "answer", id, "case", "CASE-2").want(t, http.StatusForbidden, "not a member")

	sam, olga := h.Token("sam", "steward", "", ""), h.Token("olga", "steward", "", "")
	wantOutput(t, h.Feed(id, "reveal", "--token", sam), "", 1)
	asked := h.Feed("Write to "+h.Feed("John Smith", "conceal").Stdout, "reidentify", "request", "--reason", "refund", "--token", sam)
	request := regexp.MustCompile(`REQ-\w+`).FindString(asked.Stdout)
	wantOutput(t, h.Run("reidentify", "collect", request, "--token", sam), "", 1)
	h.Must("reidentify", "approve", request, "--token", olga)
	wantShown(t, h.Must("reidentify", "collect", request, "--token", sam), "Write to John Smith")

	h.Must("pause", "--tool", "reveal")
	wantOutput(t, h.Feed(id, "reveal"), "", 1)
	h.NoLeaks("John Smith", "ab@post.example")
	h.Audit()
}

func TestTheManualsLoopOfRealNamesRuns(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	root := strings.TrimSuffix(h.Serve().URL, "/mcp")
	for language, want := range map[string]string{"sh": "123,Patrick Murphy,patrick.murphy@example.com", "bash": "Dear **Patrick Murphy**,"} {
		cmd := exec.Command("sh", "-ec", blocks(t, "docs/real-names.md", language)[0])
		cmd.Dir, cmd.Env = h.Dir, h.Command().Env
		cmd.Env = append(cmd.Env, "SCRIM="+root, "PATH="+filepath.Dir(product.Binary(t))+":"+os.Getenv("PATH"))
		if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), want) {
			t.Errorf("the %s example: %v\n%s", language, err, output)
		}
	}
}
