package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

func TestTheDemosDuplicatesAreFoundAndNobodyElse(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	client := h.Stdio()
	client.Must("findDuplicates", `{"entity": "CUSTOMER", "minScore": 0.5}`).Want(t, "total", "3")
	for first, second := range map[int]int{40: 298, 41: 299, 42: 300} {
		var want []string
		for _, id := range []int{first, second} {
			want = append(want, client.Must("getRecord", `{"entity": "CUSTOMER", "id": %d}`, id).Get("id"))
		}
		got := client.Must("findDuplicates", `{"entity": "CUSTOMER", "id": %q}`, want[0]).List("groups.0.ids")
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("customer %d is grouped as %v, want %v", first, got, want)
		}
	}
	client.Must("findDuplicates", `{"entity": "CUSTOMER", "id": 123}`).Want(t, "groups", "[]", "total", "0")
	client.Call("findDuplicates", `{"entity": "CUSTOMER", "id": "nobody"}`).Refused(t, event.NotFound)
	h.Audit()
}

// members has two entities that share no key. The agent sees only the north's members, and never their tax numbers.
func members(t *testing.T, limits string) *product.Home {
	h := product.NewHome(t, `
sources: {members: {type: file, path: members.csv}, leads: {type: file, path: leads.csv}}
entities:
  MEMBER:
    records:
      members:
        key: n
        fields:
          name: {class: PII, namespace: PERSON_NAME}
          born: {class: PII, namespace: DATE_OF_BIRTH}
          email: {class: CONTACT, namespace: EMAIL}
          region: PUBLIC
          tier: PUBLIC
          tax: GOVERNMENT_ID
          pin: CREDENTIAL
          faith: SPECIAL_CATEGORY
  LEAD:
    records:
      leads:
        key: n
        fields:
          first: {class: PII, namespace: PERSON_FIRST_NAME}
          last: {class: PII, namespace: PERSON_LAST_NAME}
          mail: {class: CONTACT, namespace: EMAIL}
  STAFF: {records: {leads: {key: n, fields: {first: PII, last: PII, mail: CONTACT}}}}
local-caller: {roles: [agent], purpose: work, case: CASE-1}
security-policy:
  purposes: [work]
  roles:
    agent:
      capabilities: [FIND_DUPLICATES]
      entities: {MEMBER: {hide: [tax], rows: [{field: region, value: north}]}, LEAD: {}}
`+limits)
	h.Write("members.csv", `n,name,born,email,region,tier,tax,pin,faith
1,William Hartley,1961-04-09,wh@mail.example,north,gold,111,1234,a
2,"Hartley, Bill",9 April 1961,WH@mail.example,north,,111,1234,a
3,William Hartley,1961-04-09,wh@mail.example,south,gold,111,1234,a
4,Susan Hartley,1964-11-23,sue@mail.example,north,gold,111,1234,a
5,Ingrid Vasquez,1988-02-17,iv@mail.example,north,tin,555,9,b
6,Ingrid Vazquez,1988-02-17,iv@mail.example,north,tin,666,8,c
7,Omar Bakshi,1975-07-30,ob@mail.example,north,tin,777,7,d
8,Petra Novak,1999-12-01,pn@mail.example,north,iron,888,6,e
`)
	h.Write("leads.csv", "n,first,last,mail\n1,Omar,Bakshi,ob@mail.example\n2,Lena,Ford,lf@mail.example\n")
	return h
}

func TestDuplicatesKeepToWhatTheCallerMaySee(t *testing.T) {
	t.Parallel()
	h := members(t, "")
	client := h.Stdio()
	all := client.Must("findDuplicates", `{"entity": "MEMBER"}`)
	all.Want(t, "groups.*.ids.#", "[2,2]")
	client.Must("findDuplicates", `{"entity": "MEMBER", "filter": {"field": "tier", "operator": "EQ", "value": "gold"}}`).Want(t, "total", "1",
		"groups.0.evidence", `{"name":"SIMILAR","born":"EQUAL","email":"EQUAL","region":"EQUAL","tier":"MISSING"}`)
	client.Must("findDuplicates", `{"entity": "MEMBER", "pagination": {"limit": 1}}`).Want(t, "nextOffset", "1", "groups.0", all.Get("groups.0"))
	client.Must("findDuplicates", `{"entity": "MEMBER", "with": {"name": "LEAD"}}`).Want(t, "groups.*.ids.#", "[2]",
		"groups.0.evidence", `{"name":"EQUAL","email":"EQUAL"}`)
	client.Call("findDuplicates", `{"entity": "MEMBER", "id": 3}`).Refused(t, event.NotFound)

	hidden := client.Call("findDuplicates", `{"entity": "MEMBER", "with": "STAFF"}`)
	absent := client.Call("findDuplicates", `{"entity": "MEMBER", "with": "STUFF"}`)
	if hidden.Refused(t, absent.Code); hidden.Hint != absent.Hint || absent.Code != event.InvalidArguments {
		t.Errorf("a hidden entity gets %q, and an unknown one %s %q", hidden.Hint, absent.Code, absent.Hint)
	}

	job := client.Must("findDuplicates", `{"entity": "MEMBER", "execution": {"mode": "ASYNC"}}`).Get("jobId")
	must.Eventually(t, func() error {
		if got := client.Must("getJob", `{"jobId": %q}`, job).Get("result"); got != all.Text {
			return fmt.Errorf("the job gives %s", got)
		}
		return nil
	})
	client.Close()

	// Hidden rows and fields, credentials and special categories move no score.
	h.Write("members.csv", strings.NewReplacer(",111,1234,a\n3", ",2,3,z\n3", "666,8,c", "555,9,b").Replace(h.Read("members.csv"))+
		"9,Ingrid Vasquez,1988-02-17,iv@mail.example,south,tin,1,1,a\n")
	client = h.Stdio()
	if again := client.Must("findDuplicates", `{"entity": "MEMBER"}`); again.Text != all.Text {
		t.Errorf("got %s, and before %s", again.Text, all.Text)
	}
	if err := os.Remove(h.Path("leads.csv")); err != nil {
		t.Fatal(err)
	}
	client.Call("findDuplicates", `{"entity": "MEMBER", "with": "LEAD"}`).Refused(t, event.SourcesUnavailable)
	h.Audit()
	h.NoLeaks("Hartley", "Vasquez")
}

func TestASecondPhoneCountsAndSomeoneElsesNameDoesNot(t *testing.T) {
	t.Parallel()
	const phone = `{class: CONTACT, namespace: PHONE`
	h := product.NewHome(t, `
sources: {a: {type: file, path: a.csv}, b: {type: file, path: b.csv}}
entities:
  A: {records: {a: {key: n, fields: {name: {class: PII, namespace: PERSON_NAME}, home: `+phone+`}, mobile: `+phone+`, compare: MOBILE},
    town: {class: PUBLIC, compare: TOWN}, kin: {class: PII, namespace: PERSON_NAME, compare: KIN}}}}}
  B: {records: {b: {key: n, fields: {who: {class: PII, namespace: PERSON_NAME}, cell: `+phone+`, compare: MOBILE}, tel: `+phone+`},
    city: {class: PUBLIC, compare: TOWN}, kin: {class: PII, namespace: PERSON_NAME, compare: KIN}}}}}
local-caller: {roles: [agent], purpose: work, case: CASE-1}
security-policy: {purposes: [work], roles: {agent: [FIND_DUPLICATES]}}
`)
	h.Write("a.csv", "n,name,home,mobile,town,kin\n"+
		"1,Mr Omar Bakshi,+442071234567,+447700900111,Ayr,Al Bakshi\n2,Lena Ford,+441619876543,+447912345678,Rye,Al Ford\n")
	h.Write("b.csv", "n,who,tel,cell,city,kin\n"+
		"1,Omar Bakshi,+447700900111,+442071234567,Ayr,Al Bakshi\n2,Petra Novak,+441134960000,+447456000222,Ely,Al Novak\n")
	h.Stdio().Must("findDuplicates", `{"entity": "A", "with": "B"}`).
		Want(t, "total", "1", "groups.0.evidence", `{"name":"EQUAL","home":"SIMILAR","mobile":"SIMILAR","town":"EQUAL"}`)
}

func TestEachMemberOfAGroupIsCharged(t *testing.T) {
	t.Parallel()
	client := members(t, "limits: {records-per-case: 3}").Stdio()
	client.Must("findDuplicates", `{"entity": "MEMBER", "pagination": {"limit": 1}}`)
	client.Call("findDuplicates", `{"entity": "MEMBER", "pagination": {"limit": 1}}`).Refused(t, event.BudgetExhausted)
}
