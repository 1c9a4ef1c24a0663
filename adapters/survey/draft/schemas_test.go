package draft

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"scrim/adapters/config"
	"scrim/adapters/source/sourcetest"
	"scrim/pipeline/model/policy"
	"scrim/test/testbed/must"
)

// An expectation is a model-labelled comment at the end of a schema:
//
//	readable ENTITY: FIELD...       all of its fields that agents can read; an entity with no such line has none
//	leads ENTITY: PATH=ENTITY...    where a path of relations ends; nothing after = for no such path
//	is ENTITY: FIELD=WHAT...        a field's class or namespace
var expectation = regexp.MustCompile(`(?m)^-- (readable|leads|is) (\w+): (.*)$`)

func draftOf(t *testing.T, options Options, statements ...string) *config.Config {
	t.Helper()
	settings, _ := sourcetest.Database(t, sourcetest.SQLite, statements...)
	options.Path = filepath.Join(t.TempDir(), "scrim.yaml")
	_, err := Write(t.Context(), []string{settings.Path}, options)
	must.OK(t, err)
	cfg, err := config.Load(options.Path)
	must.OK(t, err)
	return cfg
}

func schema(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name+".sql"))
	must.OK(t, err)
	return string(text)
}

func readableIn(e *policy.Entity) string {
	var names []string
	for _, f := range e.Fields {
		if f.Class == policy.Public || f.Class == policy.FreeText {
			names = append(names, f.Leaf.Name)
		}
	}
	return strings.Join(names, " ")
}

func endOf(e *policy.Entity, path string) string {
	route := e.Route(path)
	if route == nil {
		return ""
	}
	return route[len(route)-1].Target.Name
}

func TestWholeSchemas(t *testing.T) {
	for _, name := range []string{"helpdesk", "maker", "insurer", "clinic"} {
		t.Run(name, func(t *testing.T) {
			text := schema(t, name)
			p := draftOf(t, Options{Selection: Selection{Views: true}}, text).Policy
			readable := map[*policy.Entity]string{}
			for _, line := range expectation.FindAllStringSubmatch(text, -1) {
				e := p.Entity(line[2])
				if e == nil {
					t.Fatalf("there is no %s", line[2])
				} else if line[1] == "readable" {
					readable[e] = line[3]
					continue
				}
				for pair := range strings.FieldsSeq(line[3]) {
					path, want, _ := strings.Cut(pair, "=")
					got := []string{endOf(e, path)}
					if line[1] == "is" {
						f := e.Leaf(path).Fields[0]
						got = []string{string(f.Class), string(f.Namespace)}
					}
					if !slices.Contains(got, want) {
						t.Errorf("%s.%s %s %q, want %q", e.Name, path, line[1], got, want)
					}
				}
			}
			for _, e := range p.Entities {
				if got := readableIn(e); got != readable[e] {
					t.Errorf("%s releases %q, want %q", e.Name, got, readable[e])
				}
			}
		})
	}
}

func TestFreeTextIsReleasedOnRequestButNotAPatients(t *testing.T) {
	desk := draftOf(t, Options{FreeText: true}, schema(t, "helpdesk")).Policy
	if got := desk.Entity("TICKET").Leaf("subject").Fields[0].Class; got != policy.FreeText {
		t.Errorf("a ticket's subject is %s", got)
	}
	for _, e := range draftOf(t, Options{FreeText: true}, schema(t, "clinic")).Policy.Entities {
		if slices.ContainsFunc(e.Fields, func(f *policy.Field) bool { return f.Class == policy.FreeText }) {
			t.Errorf("%s releases %s", e.Name, readableIn(e))
		}
	}
}

func TestARoleIsARefOnlyWhereOneTableFits(t *testing.T) {
	tables := []string{
		`CREATE TABLE users (id int PRIMARY KEY, email text); INSERT INTO users VALUES (1, NULL), (2, NULL), (3, NULL)`,
		`CREATE TABLE customers (id int PRIMARY KEY, email text); INSERT INTO customers VALUES (1, NULL), (2, NULL), (9, NULL)`,
		`CREATE TABLE bookings (id int PRIMARY KEY, requester_id int, assignee_id int, author_id int, owner_id int, customer_id int, users int, guests int)`,
		`INSERT INTO bookings VALUES (1, 1, 1, 3, 77, 1, 1, 1), (2, 2, 2, 1, 78, 2, 2, 2), (3, 2, 2, 1, 1, 2, 3, 3)`,
	}
	for exclude, want := range map[string]string{"": "assignee_id=USER author_id=USER customer_id=CUSTOMER",
		"customers": "requester_id=USER assignee_id=USER author_id=USER"} {
		var got []string
		for _, f := range draftOf(t, Options{Selection: Selection{Exclude: []string{exclude}}}, tables...).Policy.Entity("BOOKING").Fields {
			if f.Ref != "" {
				got = append(got, f.Leaf.Name+"="+f.Ref)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("without %q: got %v, want %s", exclude, got, want)
		}
	}
}

func TestACopyInTheSameRowIsProtected(t *testing.T) {
	e := draftOf(t, Options{}, `CREATE TABLE employees (id int PRIMARY KEY, hire_date date, created_at datetime, updated_at datetime)`,
		`INSERT INTO employees VALUES (1, '2019-01-07', '2019-01-07 09:12:00', '2024-01-01 10:00:00'), (2, '2020-03-02', '2020-03-02 08:40:00', `+
			`'2024-02-01 10:00:00'),
		(3, '2021-06-14', '2021-06-14 11:05:00', '2021-06-14 11:05:00')`).Policy.Entity("EMPLOYEE")
	if got := readableIn(e); got != "updated_at" {
		t.Errorf("it releases %s", got)
	}
}

func TestAddColumnsChangesNothingElse(t *testing.T) {
	settings, _ := sourcetest.Database(t, sourcetest.SQLite, `CREATE TABLE customers (id int PRIMARY KEY, phone text, fax text, status text)`)
	const (
		fax    = "fax: {class: CONTACT, namespace: PHONE, action: tokenise, compare: DB_FAX}"
		status = "status: CONFIDENTIAL"
		phone  = "phone: {class: CONTACT, namespace: PHONE}"
	)
	block := fax + "  # new\n      " + status + "  # new; it looks harmless; write PUBLIC to release it\n"
	// What is between « and » is to be added.
	for name, record := range map[string]string{
		"block": "\n     table: customers # größe\n     fields:\n      PHONE:\n        class: CONTACT\n\n        description: |\n         " +
			"# no comment\n«      " + block + "»\n     # the key\n     key: id\n",
		"flow":          " {table: \"customers\", key: id, fields: {«" + fax + ", " + status + ", »" + phone + "}}\n",
		"end of file":   "\n     table: customers\n     key: id\n     fields:\n      " + phone + "«\n      " + block + "»",
		"no fields":     "\n    table: customers\n    key:\n    - id\n    - phone\n«    fields:\n      " + block + "»",
		"flow, no more": " {«fields: {" + fax + ", " + status + "}, »table: customers, key: [id, phone]}\n",
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			marked := "# mine\nsecurity-policy: {purposes: [p], roles: {r: [READ_RECORDS]}}\nsources: {db: {type: sqlite, path: " + scalar(settings.Path) +
				"}}\nentities:\n CUSTOMER:\n  records:\n   db:" + record
			marked = strings.ReplaceAll(marked, "\n", newline)
			path := filepath.Join(t.TempDir(), "scrim.yaml")
			must.OK(t, os.WriteFile(path, regexp.MustCompile(`(?s)«.*»`).ReplaceAll([]byte(marked), nil), 0o600))
			for _, want := range []int{2, 0} {
				cfg, err := config.Load(path)
				must.OK(t, err)
				added, err := AddColumns(t.Context(), cfg)
				must.OK(t, err)
				text, err := os.ReadFile(path)
				if err != nil || len(added) != want || string(text) != strings.NewReplacer("«", "", "»", "").Replace(marked) {
					t.Errorf("%s: added %v (%v), leaving\n%s", name, added, err, text)
				}
			}
		}
	}
}
