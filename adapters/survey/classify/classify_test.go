package classify

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
)

func values(texts ...string) (all []record.Value) {
	for _, text := range texts {
		if v, err := record.Parse([]byte(text)); err == nil {
			all = append(all, v)
		} else if text = strings.TrimSpace(text); text != "" {
			all = append(all, record.StringValue(text))
		}
	}
	return all
}

func TestSchemas(t *testing.T) {
	data, err := os.ReadFile("testdata/schemas.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, section := range strings.Split(string(data), "\n[")[1:] {
		name, body, _ := strings.Cut(section, "]\n")
		var fields []*Field
		var wants []string
		for line := range strings.Lines(body) {
			if cells := strings.Split(line, "|"); len(cells) == 3 {
				path, _ := policy.ParsePath(strings.TrimSpace(cells[0]))
				fields = append(fields, &Field{Path: path, Values: values(strings.Split(cells[2], ";")...)})
				wants = append(wants, strings.TrimSpace(cells[1]))
			}
		}
		table := NewTable(name, fields)
		for i, f := range fields {
			got := table.Judge(f).Spec
			if want := wants[i]; want != string(got.Class) && want != string(got.Namespace) && (want != "closed" || got.Class == policy.Public) {
				t.Errorf("%s.%s is %s %s, want %s", name, f.Path, got.Class, got.Namespace, want)
			}
		}
	}
}

func TestASampleThatMentionsPeopleIsPersonal(t *testing.T) {
	for sample, want := range map[string]bool{
		"signed by Lee; signed by Brown; signed by Young": true, "open; left with Mrs Oyelaran": true,
		"paid by card; shipped by DHL; cancelled by Customer; sent to Warehouse": false,
	} {
		if got := screened(strings.Split(sample, ";")); (got != "") != want {
			t.Errorf("%s: %q", sample, got)
		}
	}
}

func TestKeysThatAreDataAreNotPrintable(t *testing.T) {
	for _, key := range []string{"ann@example.com", "Patrick Murphy", "siobhan", "+353871234567", "078-05-1120", "1970-01-02",
		"42", "6f1c2a9e-0b1d-4c57-9a55-0a5b6c7d8e9f", "12 Baker Street"} {
		if Printable(key) {
			t.Errorf("%q is printable", key)
		}
	}
	for _, key := range []string{"email", "Customer Name", "loyaltyPoints", "Surname", "riskScore", "c1", "line2",
		"Geburtsdatum", "nickname", "shoe_size", "max_retries", "wibble", "zork", "Cust. No."} {
		if !Printable(key) {
			t.Errorf("%q is not printable", key)
		}
	}
}

func TestHeadings(t *testing.T) {
	for row, want := range map[string]bool{
		"id,name,email": true, "c1,c2,c3": true, "Product,2023,2024": true, "sku,name,2024-01,2024-02,2024-03": true,
		"1,Ann Byrne,ann@example.com": false, "17,Patrick Murphy,Dublin,active": false, "Patrick,Murphy,1970-01-02": false,
		"Aoife Byrne,Dublin,active": false, "Murphy,Cork,active": false, "Street Address,Account Manager,Cust. No.,Tel.": true,
	} {
		if Headings(strings.Split(row, ",")) != want {
			t.Errorf("Headings(%s) is not %v", row, want)
		}
	}
}

func TestFieldsLeaveOutWhatCannotBeDeclared(t *testing.T) {
	fields, irregular := Fields(nil, values(
		`{"a": {"b": [{"c": 1}]}, "mixed": 1, "byMail": {"ann@example.com": 1}, "byHandle": {"zq": 1}, "none": []}`,
		`{"a": null, "mixed": {"x": 1}, "byHandle": {"kx": 1}, "a.b": 2}`,
		`{"byHandle": {"wv": 1}}`))
	var got []string
	for _, f := range fields {
		got = append(got, f.Path.String())
	}
	for _, path := range irregular {
		got = append(got, "!"+path.String())
	}
	if want := []string{"a.b[].c", `a\.b`, "!mixed", "!byMail", "!byHandle", "!none"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLayoutIsSetOnlyWhenTheSampleSettlesIt(t *testing.T) {
	for sample, want := range map[string]string{"01/02/1990 25/12/1980": "DD/MM/YYYY", "01/02/1990 12/25/1980": "MM/DD/YYYY", "01/02/1990": "", "1990-02-01": ""} {
		if got := layout(values(strings.Fields(sample)...)); got != want {
			t.Errorf("%s: got %q, want %q", sample, got, want)
		}
	}
}

func screened(texts []string) string {
	var s Screen
	for _, v := range values(texts...) {
		s.Add(v)
	}
	return s.Personal()
}

func TestScreenReadsEveryValue(t *testing.T) {
	var titles []string
	for i := range 4500 {
		titles = append(titles, fmt.Sprintf("Desk Lamp, model A%d", i))
	}
	statuses := strings.Fields(strings.Repeat("open closed paid shipped held new returned late ", 600))
	for name, c := range map[string]struct {
		clean, odd []string
	}{
		"one contact":   {titles, []string{"signed by Siobhan Kelly 087 555 0142 at 12 Main Street"}},
		"one e-mail":    {titles, []string{"lamp for ann@example.com"}},
		"one note":      {statuses, []string{"ring 087 555 0142"}},
		"one signature": {statuses, []string{"signed by Siobhan Kelly"}},
	} {
		if screened(c.clean) != "" {
			t.Errorf("%s: the clean values seem to hold %s", name, screened(c.clean))
		}
		for _, at := range []int{0, 2500, len(c.clean)} {
			if screened(slices.Concat(c.clean[:at], c.odd, c.clean[at:])) == "" {
				t.Errorf("%s is missed at %d", name, at)
			}
		}
	}
}
