package e2e

import (
	"fmt"
	"net/url"
	"os"
	"runtime"
	"strings"
	"testing"

	"scrim/adapters/source/sourcetest"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

var surveySchool = []string{
	`CREATE TABLE "Staff Members" (id int PRIMARY KEY, "Full Name" varchar(80), phone varchar(30), fax varchar(30), salary int, boss int,
		FOREIGN KEY (boss) REFERENCES "Staff Members"(id))`,
	`CREATE TABLE students (student_no int PRIMARY KEY, f_nm varchar(40), l_nm varchar(40), c1 varchar(60), address varchar(80),
		guardian_name varchar(80), religion varchar(20), password_hash varchar(60), "a.b" varchar(20), extra json)`,
	`CREATE TABLE courses (id int PRIMARY KEY, title varchar(80), tutor int, FOREIGN KEY (tutor) REFERENCES "Staff Members"(id))`,
	`CREATE TABLE student_courses (student int, course int, PRIMARY KEY (student, course),
		FOREIGN KEY (student) REFERENCES students(student_no), FOREIGN KEY (course) REFERENCES courses(id))`,
	`CREATE TABLE invoices (invoice_id int, student_id int, billing_address varchar(80), shipping_address varchar(80), total int)`,
	`CREATE TABLE donors (id int PRIMARY KEY, name varchar(80), amount int)`,
	`CREATE VIEW course_titles AS SELECT id, title FROM courses`,
	`INSERT INTO "Staff Members" VALUES (1, 'Maeve Lindqvist', '+44 20 7946 0958', '+44 20 7946 0001', 61234, NULL), ` +
		`(2, 'Tunde Okafor', '020 7946 0958', NULL, 45678, 1)`,
	`INSERT INTO students VALUES (7, 'Niamh', 'Castellanos', 'niamh@example.com', '14 Larkspur Road', 'Orla Castellanos', 'Quaker', 'hunter2hash', 'Zanzibar',
		'{"allergies": ["peanuts"], "contact": {"phone": "+44 7700 900123"}}')`,
	`INSERT INTO courses VALUES (1, 'Linear Algebra', 2), (2, 'Organic Chemistry', 1)`,
	`INSERT INTO student_courses VALUES (7, 1), (7, 2)`,
	`INSERT INTO invoices VALUES (501, 7, '14 Larkspur Rd', '9 Quince Lane', 250)`,
}

var surveySchoolValues = []string{
	"Lindqvist", "Okafor", "7946", "61234", "Niamh", "Castellanos", "Larkspur", "Quince", "Quaker", "hunter2", "Zanzibar", "peanuts", "900123",
}

func TestSurveyDatabases(t *testing.T) {
	t.Parallel()
	for _, kind := range []sourcetest.Kind{sourcetest.SQLite, sourcetest.Postgres, sourcetest.MySQL} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			var statements []string
			for _, s := range surveySchool {
				if kind == sourcetest.MySQL {
					s = strings.NewReplacer(`"Staff Members"`, "`Staff Members`", `"Full Name"`, "`Full Name`", `"a.b"`, "`a.b`").Replace(s)
				}
				statements = append(statements, s)
			}
			settings, db := sourcetest.Database(t, kind, statements...)
			h := surveyInit(t, nil, settings.DSN+settings.Path)
			c := h.Stdio()

			student := c.Must("getRecordWithRelation", `{"entity": {"name": "STUDENT"}, "id": 7, "relations": ["courses.tutor.boss", "invoices"]}`)
			student.Want(t, "relations.courses.*.fields.title", `["Linear Algebra","Organic Chemistry"]`, "relations.invoices.0.fields.total", "250",
				"relations.invoices.0.fields.billing_address", student.Get("fields.address"), "fields.religion", "", "fields.student_no", "")
			if student.Get("fields.address") == student.Get("relations.invoices.0.fields.shipping_address") {
				t.Error("two addresses have one token")
			}
			staff := c.Must("findRecords", `{"entity": {"name": "STAFF_MEMBER"}}`)
			staff.Want(t, "records.1.fields.phone", staff.Get("records.0.fields.phone"), "records.1.fields.boss", staff.Get("records.0.id"))
			surveyHas(t, staff.Get("records.0.fields.phone"), "TOK-")
			c.Must("findRecords", where, "STUDENT", "c1", "EQ", student.Get("fields.c1")).Want(t, "records.#", "1")
			c.Must("findRecords", `{"entity": {"name": "DONOR"}}`).Want(t, "records.#", "0")
			product.Absent(t, "the draft and the answers", h.Read("scrim.yaml")+student.Text+staff.Text, surveySchoolValues...)

			for _, change := range []string{"ALTER TABLE invoices DROP COLUMN total", "ALTER TABLE invoices ADD COLUMN payer_phone varchar(30)"} {
				_, err := db.Exec(change)
				must.OK(t, err)
			}
			h.Edit("c1: {class: CONTACT, namespace: EMAIL, action: tokenise}", "c1: PUBLIC")
			surveyFindings(t, h, 1, nil, "fault FIELD_GONE INVOICE.total", "fault LOOKS_PERSONAL STUDENT.c1",
				"advice UNCLASSIFIED INVOICE.payer_phone", "advice NO_INDEX INVOICE.student_id")
			product.Absent(t, "the report", h.Run("check").Stdout, surveySchoolValues...)
		})
	}
}

func TestSurveyKeepsThePasswordApart(t *testing.T) {
	t.Parallel()
	settings, _ := sourcetest.Database(t, sourcetest.Postgres, "CREATE TABLE products (id int PRIMARY KEY)")
	address, err := url.Parse(settings.DSN)
	must.OK(t, err)
	address.User = url.UserPassword(address.User.Username(), "hunter2 /@${x}")
	for _, given := range []struct{ dsn, variable string }{{address.String(), ""}, {settings.DSN, "hunter2 /@${x}"}} {
		h := product.NewHome(t, "")
		h.Env = []string{"PGPASSWORD=" + given.variable}
		h.Must("init", given.dsn)
		secret := fmt.Sprintf("scrim.%s.password.secret", address.Path[1:])
		surveyHas(t, h.Log(), secret)
		surveyHas(t, h.Read(secret), "hunter2%20%2F%40%24%7Bx%7D")
		if info, err := os.Stat(h.Path(secret)); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("the secret is %v, %v", info, err)
		}
		h.Env = nil
		product.Absent(t, "the draft and the output", h.Read("scrim.yaml")+h.Must("check")+h.Log(), "hunter2")
	}
}
