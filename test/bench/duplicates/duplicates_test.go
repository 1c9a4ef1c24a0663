// Package duplicates measures how well the built binary finds duplicate people in labelled data.
//
//	go test ./test/bench/duplicates -bench . -benchtime 1x -data DIR
//
// DIR, an absolute path, holds chinook/Chinook_Sqlite.sqlite and, in people, Febrl's and Splink's data sets as CSV.
package duplicates

import (
	"encoding/csv"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"scrim/pipeline/model/record"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

var data = flag.String("data", os.Getenv("SCRIM_DATA"), "the `folder` that holds people and chinook")

func TestMain(m *testing.M) { product.Main(m) }

const (
	given   = "{class: PII, namespace: PERSON_FIRST_NAME}"
	family  = "{class: PII, namespace: PERSON_LAST_NAME}"
	born    = "{class: PII, namespace: DATE_OF_BIRTH}"
	email   = "{class: CONTACT, namespace: EMAIL}"
	address = "ADDRESS"
	rights  = `
local-caller: {roles: [agent], purpose: work, case: CASE-1}
security-policy: {purposes: [work], roles: {agent: [FIND_RECORDS, FIND_DUPLICATES, COMPARE_ENTITY_SOURCES]}}
`
)

// classes declares the columns of all the sets. The label is not among them.
var classes = map[string]string{
	"given_name": given, "first_name": given, "surname": family, "date_of_birth": born, "dob": born, "email": email, "soc_sec_id": "GOVERNMENT_ID",
	"street_number": address, "address_1": address, "address_2": address, "suburb": address, "postcode": address,
	"phone": "{class: CONTACT, namespace: PHONE}", "state": "PUBLIC", "city": "PUBLIC", "birth_place": "PUBLIC", "occupation": "PUBLIC",
}

// home configures Scrim for a file. It numbers the rows, and returns their labels, which Scrim is not given.
func home(b *testing.B, path string) (h *product.Home, people []string) {
	reader := csv.NewReader(strings.NewReader(string(must.Get(os.ReadFile(path)))))
	reader.TrimLeadingSpace = true
	rows := must.Get(reader.ReadAll())
	var fields []string
	for _, name := range rows[0] {
		if class, ok := classes[name]; ok {
			fields = append(fields, name+": "+class)
		}
	}
	var text strings.Builder
	out, cluster := csv.NewWriter(&text), slices.Index(rows[0], "cluster")
	for i, row := range rows {
		line := []string{"n"}
		if i > 0 {
			line[0], people = fmt.Sprint(i-1), append(people, personOf(row, cluster))
		}
		for j, name := range rows[0] {
			if classes[name] != "" {
				line = append(line, row[j])
			}
		}
		if err := out.Write(line); err != nil {
			b.Fatal(err)
		}
	}
	out.Flush()
	h = product.NewHome(b, `
sources: {file: {type: file, path: people.csv}}
entities: {PERSON: {records: {file: {key: n, fields: {n: PUBLIC, `+strings.Join(fields, ", ")+`}}}}}`+rights)
	h.Write("people.csv", text.String())
	return h, people
}

func personOf(row []string, cluster int) string {
	if cluster >= 0 {
		return row[cluster]
	}
	return strings.Split(row[0], "-")[1] // Febrl's rec-N-org and rec-N-dup-K
}

// pages visits every page of a tool's answer about PERSON.
func pages(c *product.Client, tool, more string, visit func(product.Answer)) {
	for offset := "0"; offset != ""; {
		page := c.Must(tool, `{"entity": "PERSON", %s"pagination": {"limit": 500, "offset": %s}}`, more, offset)
		visit(page)
		offset = page.Get("nextOffset")
	}
}

// pairs counts the pairs of equal labels.
func pairs(labels []string) (n float64) {
	seen := map[string]float64{}
	for _, label := range labels {
		n += seen[label]
		seen[label]++
	}
	return n
}

// BenchmarkPeople reports pairwise precision, recall and F1 over the groups. Its time is that of one call.
func BenchmarkPeople(b *testing.B) {
	if *data == "" {
		b.Skip("give -data")
	}
	for _, path := range must.Get(filepath.Glob(filepath.Join(*data, "people", "*.csv"))) {
		b.Run(filepath.Base(path), func(b *testing.B) {
			h, people := home(b, path)
			c, personBy := h.Stdio(), map[string]string{}
			pages(c, "findRecords", `"fields": ["n"], `, func(page product.Answer) {
				numbers := page.List("records.*.fields.n")
				for i, id := range page.List("records.*.id") {
					personBy[id] = people[must.Get(strconv.Atoi(numbers[i]))]
				}
			})
			var found, right float64
			pages(c, "findDuplicates", "", func(page product.Answer) {
				for _, group := range must.Get(record.Parse([]byte(page.Text))).At("groups").Items() {
					var labels []string
					for _, id := range group.At("ids").Items() {
						labels = append(labels, personBy[id.Reveal()])
					}
					found, right = found+float64(len(labels)*(len(labels)-1)/2), right+pairs(labels)
				}
			})
			for b.Loop() {
				c.Must("findDuplicates", `{"entity": "PERSON"}`)
			}
			b.ReportMetric(right/found, "precision")
			b.ReportMetric(right/pairs(people), "recall")
			b.ReportMetric(2*right/(found+pairs(people)), "F1")
		})
	}
}

// BenchmarkChinook fails if any of its customers, who are all different people, are grouped.
func BenchmarkChinook(b *testing.B) {
	if *data == "" {
		b.Skip("give -data")
	}
	c := product.NewHome(b, fmt.Sprintf(`
sources: {db: {type: sqlite, path: %q}}
entities:
  PERSON: {records: {db: {table: Customer, key: CustomerId, fields: {FirstName: %s, LastName: %s, Email: %s,
    Company: CONFIDENTIAL, Address: ADDRESS, City: PUBLIC, State: PUBLIC, Country: PUBLIC, PostalCode: ADDRESS,
    Phone: {class: CONTACT, namespace: PHONE}, Fax: CONTACT, SupportRepId: PUBLIC}}}}`,
		filepath.Join(*data, "chinook", "Chinook_Sqlite.sqlite"), given, family, email)+rights).Stdio()
	for b.Loop() {
		c.Must("findDuplicates", `{"entity": "PERSON", "minScore": 0.5}`).Want(b, "total", "0")
	}
}
