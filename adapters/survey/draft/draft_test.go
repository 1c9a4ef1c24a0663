package draft

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"scrim/adapters/config"
	"scrim/adapters/source/sourcetest"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/record"
	"scrim/test/testbed/must"
)

func drafted(t *testing.T, arguments ...string) (*config.Config, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "scrim.yaml")
	_, err := Write(t.Context(), arguments, Options{Path: path})
	must.OK(t, err)
	cfg, err := config.Load(path)
	must.OK(t, err)
	text, err := os.ReadFile(path)
	must.OK(t, err)
	return cfg, string(text)
}

var (
	oddNames = []string{
		"name", "Name", "email", "E-Mail", "phone", "fax", "Phone", "PHONE", "address", "billing address", "first_name", "last name", "guarantor", "customer",
		"customer_id", "customerId", "customer_name", "order_id", "parent_id", "orders", "status", "total", "a.b", "a", "b", "x[]", "[]", `\`, "#", "null", "~",
		"<<", "${HOME}", "k: v", " ", "'", "%s", "größe", "住所", "ID", "date",
	}
	oddValues = []string{`"Aoife Byrne"`, `"aoife@example.com"`, `"+353 87 555 0101"`, `1`, `2`, `null`, `true`, `"2024-01-02"`, `[]`, `{}`}
)

func oddObject(r *rand.Rand, depth int) (members []string) {
	for _, i := range r.Perm(len(oddNames))[:1+r.IntN(10/(depth+1))] {
		value := oddValues[r.IntN(len(oddValues))]
		if depth < 2 && r.IntN(4) == 0 {
			value = "{" + strings.Join(oddObject(r, depth+1), ",") + "}"
		}
		if r.IntN(6) == 0 {
			value = "[" + value + "]"
		}
		members = append(members, fmt.Sprintf("%q:%s", oddNames[i], value))
	}
	return members
}

// Whatever the documents, the draft loads, fits every one of them, and holds none of their values.
func TestAnyDocumentsGiveAWorkingDraft(t *testing.T) {
	for seed := range uint64(150) {
		r, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		var paths []string
		lines := map[string][]string{}
		for _, name := range []string{"customers", "customer", "orders"} {
			members := oddObject(r, 0)
			for id := range 3 {
				if r.IntN(4) == 0 {
					members = oddObject(r, 0)
				}
				lines[name] = append(lines[name], fmt.Sprintf(`{"id":%d,"mail":"u%d@example.com",%s}`, id, id, strings.Join(members, ",")))
			}
			path := filepath.Join(dir, name+".jsonl")
			must.OK(t, os.WriteFile(path, []byte(strings.Join(lines[name], "\n")), 0o600))
			must.OK(t, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
			paths = append(paths, path)
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			cfg, text := drafted(t, paths...)
			if strings.Contains(text, "oife") || strings.Contains(text, "example.com") || strings.Contains(text, "555 0101") {
				t.Errorf("a value is in:\n%s", text)
			}
			for _, e := range cfg.Policy.Entities {
				for _, declared := range e.Records {
					for _, line := range lines[declared.Source] {
						document, err := record.Parse([]byte(line))
						if _, fits := golden.Bind(declared, document); err != nil || !fits {
							t.Errorf("%s does not fit (%v):\n%s", line, err, text)
						}
					}
				}
			}
		})
	}
}

func TestKeysAndRelations(t *testing.T) {
	settings, _ := sourcetest.Database(t, sourcetest.SQLite,
		`CREATE TABLE people (id int PRIMARY KEY, email text UNIQUE, badge text UNIQUE)`,
		`CREATE TABLE follows (follower_id int REFERENCES people, followed_id int REFERENCES people, PRIMARY KEY (follower_id, followed_id))`,
		`CREATE TABLE profiles (person_id int PRIMARY KEY REFERENCES people, bio text)`,
		`CREATE TABLE subscribers (email text PRIMARY KEY, status text)`,
		`CREATE TABLE orders (order_no int PRIMARY KEY, sold_to int REFERENCES people, bill_to int REFERENCES people, sku text REFERENCES people(badge))`,
		`CREATE TABLE order_lines (order_no int REFERENCES orders, line_no int, quantity int, PRIMARY KEY (order_no, line_no))`,
		`CREATE TABLE returns (id int PRIMARY KEY, order_no int, line_no int, FOREIGN KEY (order_no, line_no) REFERENCES order_lines)`,
		`CREATE TABLE categories (code text NOT NULL UNIQUE, name text, parent_code text REFERENCES categories(code))`,
		`CREATE TABLE statuses (id int PRIMARY KEY)`, `CREATE TABLE addresses (id int PRIMARY KEY)`, `CREATE TABLE diagnoses (id int PRIMARY KEY)`,
		`CREATE TABLE tbl_Warehouses (id int PRIMARY KEY)`, `CREATE TABLE courses (id int PRIMARY KEY)`, `CREATE TABLE purchases (id int PRIMARY KEY)`,
		`CREATE TABLE leaves (id int PRIMARY KEY)`, `CREATE TABLE cases (id int PRIMARY KEY)`, `CREATE TABLE movies (id int PRIMARY KEY)`,
		`CREATE TABLE sales (id int PRIMARY KEY)`, `CREATE TABLE branches (id int PRIMARY KEY)`, `CREATE TABLE pedidos (id int PRIMARY KEY)`,
		`CREATE TABLE blanks (a text)`, `INSERT INTO blanks VALUES (NULL)`)
	cfg, text := drafted(t, "sqlite:"+settings.Path)
	for _, name := range strings.Fields("PERSON CATEGORY STATUS ADDRESS DIAGNOSIS WAREHOUSE COURSE PURCHASE LEAVE CASE MOVIE SALE BRANCH PEDIDO") {
		if cfg.Policy.Entity(name) == nil {
			t.Errorf("%s is not among %v", name, cfg.Entities.Names())
		}
	}
	for _, want := range []string{
		"through: FOLLOW, by: follower_id, from: followed_id}", "followers: {to: PERSON, through: FOLLOW, by: followed_id, from: follower_id}",
		"orders_by_sold_to: {to: ORDER, by: sold_to}", "lines: {to: ORDER_LINE, by: order_no}", "parent: {to: CATEGORY, from: parent_code}",
		"key: person_id\n        fields:\n          person_id: {ref: PERSON}", "key: email\n        fields:\n          email: {class: CONTACT",
		"sku: {class: CONFIDENTIAL", "key: [order_no, line_no]", "table: blanks\n        fields:",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing", want)
		}
	}
	if cfg.Policy.Entity("RETURN").Relation("order_no") == nil || t.Failed() {
		t.Fatal(text)
	}
}
