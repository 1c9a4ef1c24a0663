package file_test

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"

	"scrim/adapters/source"
	"scrim/adapters/source/sourcetest"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

func readAll(t *testing.T, name, content string, layout query.Layout, sort ...query.Sort) (string, error) {
	table := sourcetest.Table(t, sourcetest.File(t, name, []byte(content)), source.Location{}, layout)
	all, err := sourcetest.SearchAll(t, table, query.Search{Limit: 10, Sort: sort})
	return sourcetest.JSON(all.Rows), err
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "id,name,zip\n1,\"Zoë, Z\",012\n2,,345\n"
	const want = `[{"id":1,"name":"Zoë, Z","zip":"012"},{"id":2,"name":null,"zip":"345"}]`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, content := range map[string]string{
		"clean": clean, "byte order mark": "\uFEFF" + clean, "UTF-16": utf16,
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons":      "id;name;zip\n1;Zoë, Z;012\n2;;345",
		"tabs":            "id\tname\tzip\n1\tZoë, Z\t012\n2\t\t345\n",
		"comma and space": "id, name, zip\n1, \"Zoë, Z\", 012\n2, , 345\n",
		"sep line":        "sep=:\nid:name:zip\n1:Zoë, Z:012\n2::345\n",
		"title":           "Our \"best\" customers\n,,\n" + clean,
		"empty rows":      strings.ReplaceAll(clean, "\n", "\n\n,,\n"),
		"header":          strings.Replace(clean, "id,name,zip", "ID,Name,ZIP ", 1),
		"empty columns":   strings.ReplaceAll(clean, "\n", ",,\n"),
		"joined exports":  strings.Replace(clean, "2,,", "id,name,zip\n2,,", 1),
		"totals":          clean + "Total,,357\n",
		"ids of a frame":  "id,name,zip\n1.0,\"Zoë, Z\",012\n2.0,,345\n",
	} {
		if got, err := readAll(t, "a.csv", content, sourcetest.Layout("id", "name", "zip")); got != want {
			t.Errorf("%s: %s, %v", name, got, err)
		}
		s := sourcetest.Open(t, sourcetest.File(t, "a.csv", []byte(content)))
		if d, err := s.Describe(t.Context(), source.Location{}); len(d.Columns) != 3 || len(d.Unique) != 2 || !strings.EqualFold(d.Columns[2].Name, "zip") {
			t.Errorf("%s, with nothing declared: %+v, %v", name, d, err)
		}
	}
}

func TestAKeylessFileHasARecordForEachRowOfData(t *testing.T) {
	const header, rows = "item,weight,total\n", "Lamp,2,10\nLamp,2,10\n,3,5\n"
	layout := sourcetest.Layout("total", "weight", "item")
	layout.Key = []string{query.RowID}
	clean, err := readAll(t, "a.csv", header+rows, layout)
	if strings.Count(clean, "row-") != 3 {
		t.Fatal(clean, err)
	}
	for name, content := range map[string]string{
		"units": header + ",kg,EUR\n" + rows, "dashes": header + ", -, -\n" + rows, "totals": header + rows + "Total,7,25\n",
		"another order": "total;item;weight\n5;;3\n10;Lamp;2\n10;Lamp;2\n",
	} {
		if got, err := readAll(t, "a.csv", content, layout); got != clean {
			t.Errorf("%s: %s, %v", name, got, err)
		}
	}
	if got, err := readAll(t, "a.csv", header+",3,5\nLamp,2,10\nLamp,2,10\n", layout); got != clean {
		t.Errorf("a first row with no item: %s, %v", got, err)
	}
}

func TestColumnsAreReadInOneNotation(t *testing.T) {
	for _, c := range []struct {
		declared         query.Type
		first, second    string
		want, orderError string
	}{
		{"", "1.10", "2", `1.10 2`, ""},
		{"", "007", "8", `"007" "8"`, ""},
		{"", "612 345 678", "+353", `"612 345 678" "+353"`, ""},
		{"", `5" nail`, "ann ", `"5\" nail" "ann "`, ""},
		{"", "1.234,5", "(0,5)", `1234.5 -0.5`, ""},
		{"", "1,234.5", "1,234", `1234.5 1234`, ""},
		{"", "1,234", "7", `"1,234" "7"`, "decimal mark"},
		{"", "1.234", "7", `"1.234" "7"`, "decimal mark"},
		{"", "TRUE", "false", `true false`, ""},
		{"", "01/02/2024", "31/01/2024 9:30", `"2024-02-01" "2024-01-31T09:30:00"`, ""},
		{"", "01/02/2024", "1/31/2024", `"2024-01-02" "2024-01-31"`, ""},
		{"", "01/02/2024", "03/04/2024", `"01/02/2024" "03/04/2024"`, "day and month"},
		{"", "NULL", "5", `null 5`, ""},
		{"", "1.234,5", " n/a", `1234.5 null`, ""},
		{"", "-", "31/01/2024", `null "2024-01-31"`, ""},
		{"", "NA", "IE", `"NA" "IE"`, ""},
		{"", "NA", "none", `"NA" "none"`, ""},
		{"", "NULL", "01/02/2024", `"NULL" "01/02/2024"`, "day and month"},
		{"", "$5.00", "$10.00", `"$5.00" "$10.00"`, "with units"},
		{"", "5,50 €", "10%", `"5,50 €" "10%"`, "with units"},
		{"", "5", "lots", `"5" "lots"`, "among other text"},
		{"", "soon", "31/01/2024", `"soon" "31/01/2024"`, "among other text"},
		{query.TypeString, "NULL", "$5", `"NULL" "$5"`, ""},
		{query.TypeNumber, "#N/A", "5", `null 5`, ""},
		{query.TypeDate, "45306", "45306.5", `"2024-01-15" "2024-01-15T12:00:00"`, ""},
		{query.TypeString, "1,5", "2", `"1,5" "2"`, ""},
		{query.TypeInteger, "1 234", " 2", `1234 2`, ""},
		{query.TypeDate, "19081209", "3 Jan 2024", `"1908-12-09" "2024-01-03"`, ""},
		{query.TypeBoolean, "Yes", "0", `true false`, ""},
	} {
		layout, content := sourcetest.Layout("id", "v"), "id;v\n1;"+c.first+"\n2;"+c.second+"\n"
		layout.Columns[1].Type = c.declared
		got, err := readAll(t, "a.csv", content, layout)
		if got = strings.NewReplacer(`[{"id":1,"v":`, "", `},{"id":2,"v":`, " ", "}]", "").Replace(got); got != c.want {
			t.Errorf("%q and %q: got %s, %v; want %s", c.first, c.second, got, err, c.want)
		}
		if _, err = readAll(t, "a.csv", content, layout, query.Sort{Field: "v"}); c.orderError != "" || err != nil {
			sourcetest.Fails(t, err, c.orderError)
			if !errors.Is(err, query.ErrIncomparable) {
				t.Errorf("%q and %q: the sort fails with %v", c.first, c.second, err)
			}
		}
	}
}

func TestFiltersAreRefusedOnlyWhereTheyWouldBeWrong(t *testing.T) {
	table := sourcetest.Table(t, sourcetest.File(t, "a.csv", []byte("id,a,b,c\n1,5,$5.00,5\n2,n/a,$7.00,lots\n3,10,$10.00,10\n")),
		source.Location{}, sourcetest.Layout("id", "a", "b", "c"))
	for test, want := range map[string]string{"a GT": "3", "c EQ": "1", "b CONTAINS": "1", "b GT": "", "b EQ": "", "c LE": ""} {
		field, operator, _ := strings.Cut(test, " ")
		for range 6 { // more than would open the breaker
			page, err := table.Search(t.Context(), query.Search{Limit: 5,
				Where: query.Filter{Operator: query.Operator(operator), Field: field, Value: record.NumberValue("5")}})
			if want == "" && !errors.Is(err, query.ErrIncomparable) || want != "" && (len(page.Rows) != 1 || page.Rows[0].At("id").Reveal() != want) {
				t.Errorf("%s 5: %s, %v", test, sourcetest.JSON(page.Rows), err)
			}
		}
	}
}

func TestOnlyEvidentTotalsAreLeftOut(t *testing.T) {
	for rows, kept := range map[string]bool{
		"Shell,10,UK\nBP,20,UK\nTotal,99,FR": true, "Shell,10,1\nBP,20,2\nTotal,99,3": true, "Shell,10,UK\nTotal,10,FR": true,
		"Shell,0,UK\nBP,0,UK\nTotal,0,FR": true, "Shell,10,\nBP,20,a note\nTotal,99,": true,
		"Shell,10,UK\nBP,20,UK\nTotal,99,": false, "Shell,10,UK\nBP,20,UK\nTotal,30,all": false,
		"Shell,$0.10,1\nBP,$0.20,2\nTotal,$0.30,3": false, "1,10,1\n2,20,2\nTotal,31,": false,
	} {
		got, err := readAll(t, "a.csv", "id,v,w\n"+rows, sourcetest.Layout("id", "v", "w"))
		if err != nil || strings.Contains(got, "Total") != kept {
			t.Errorf("%q: %s, %v", rows, got, err)
		}
	}
}

func TestAWorkbookWithoutFormats(t *testing.T) {
	for from1904, serial := range map[bool]int{false: 45306, true: 43844} {
		book := excelize.NewFile()
		err := errors.Join(
			book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &from1904}),
			book.SetSheetRow("Sheet1", "A1", &[]any{"id", "day", "price", "zip", "n"}),
			book.SetSheetRow("Sheet1", "A2", &[]any{"1001", serial, "49.50", "012", 5}),
			book.SetSheetRow("Sheet1", "A3", &[]any{"1002", "n/a", "7", "345", "n/a"}))
		content, errWrite := book.WriteToBuffer()
		if err = errors.Join(err, errWrite); err != nil {
			t.Fatal(err)
		}
		layout := sourcetest.Layout("id", "day", "price", "zip", "n")
		layout.Columns[1].Type = query.TypeDate
		const want = `[{"id":1001,"day":"2024-01-15","price":49.50,"zip":"012","n":5},{"id":1002,"day":null,"price":7,"zip":"345","n":null}]`
		if got, err := readAll(t, "a.xlsx", content.String(), layout); got != want {
			t.Errorf("got %s, %v", got, err)
		}
	}
}

func TestFaultsNameTheLineAndNoValue(t *testing.T) {
	layout := sourcetest.Layout("id", "name", "n")
	layout.Columns[2].Type = query.TypeNumber
	for _, c := range [][3]string{
		{"a.csv", "id,name,n\n1,Murphy, Patrick,2\n", "line 2: has 4 cells"},
		{"a.csv", "id,name,n\n1,a,2\n\n2,Patrick", "line 4: has 2 cells"},
		{"a.csv", "id,name,n\n1,\"Patrick,2\n2,b,3\n", "line 2: a quoted cell"},
		{"a.csv", "id,name,n\n1,Patrick \xe9,2\n", `line 2: column "name" is not UTF-8`},
		{"a.csv", "id,name,n\n1,a,1\n2,a,Patrick\n", `line 3: column "n" is declared number`},
		{"a.csv", "id,name,n\n1,a,\"1,234\"\n", `line 2: column "n" leaves the decimal mark open`},
		{"a.csv", "id,name,n,name\n", `line 1: the header has the column "name" twice`},
		{"a.csv", "title\nid,n\n", `line 2: the header has no column "name"`},
		{"a.csv", "1,Patrick,2\n", "no header"},
		{"a.csv", "", "empty"},
		{"a.jsonl", "{\"id\":1}\n\n{\"id\":2,\"name\":\"Patrick", "line 3: not valid JSON"},
		{"a.jsonl", `{"id":1,"patrick":1,"patrick":2}`, "line 1: " + record.ErrDuplicateKey.Error()},
		{"a.jsonl", "[\n{\"id\":1}]", "line 1: begins a JSON array"},
		{"a.jsonl", `{"ID":"patrick"}`, `line 1: has no key "id"`},
		{"a.xlsx", "id,name,n\n", "not a readable .xlsx"},
	} {
		_, err := readAll(t, c[0], c[1], layout)
		sourcetest.Fails(t, err, c[2])
	}
	_, err := sourcetest.Open(t, sourcetest.File(t, "a.csv", []byte("a1,patrick@example.org\n"))).Describe(t.Context(), source.Location{})
	sourcetest.Fails(t, err, "looks like data")
}

func TestDocumentsAreWholeAndSearchableInside(t *testing.T) {
	const first, second = `{"id":1,"a":{"tags":["x","y","x"]},"undeclared":1.10}`, `{"id":2,"a":{"tags":["y"]}}`
	table := sourcetest.Table(t, sourcetest.File(t, "a.jsonl", []byte(second+"\r\n"+first)), source.Location{}, sourcetest.Layout("id", "a"))
	if got, err := sourcetest.Lookup(t, table, "a.tags[]", "y"); got != "["+first+","+second+"]" {
		t.Errorf("lookup: %s, %v", got, err)
	}
	page, err := table.Search(t.Context(), query.Search{Limit: 5, Where: query.Filter{Operator: query.Eq, Field: "a.tags", Value: record.StringValue("x")}})
	if got := sourcetest.JSON(page.Rows); got != "["+first+"]" {
		t.Errorf("search: %s, %v", got, err)
	}
}

func TestAChangedFileIsNeverServedStale(t *testing.T) {
	c := sourcetest.File(t, "a.csv", []byte("id,name\n1,Ann\n2,Bo\n"))
	table := sourcetest.Table(t, c, source.Location{}, sourcetest.Layout("id", "name"))
	page, err := table.Search(t.Context(), query.Search{Limit: 1})
	if err = errors.Join(err, os.WriteFile(c.Path, []byte("id,name\n1,Amy\n2,Bo\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	sourcetest.Finds(t, table, "1", `[{"id":1,"name":"Amy"}]`)
	_, err = table.Search(t.Context(), query.Search{Limit: 1, After: page.Next})
	sourcetest.Fails(t, err, "changed during the search")

	if err := os.WriteFile(c.Path, []byte("id,name\n1,Amy\n2"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = sourcetest.Lookup(t, table, "id", "1")
	sourcetest.Fails(t, err, "line 3")
	if err := os.Remove(c.Path); err != nil {
		t.Fatal(err)
	}
	_, err = sourcetest.Lookup(t, table, "id", "1")
	sourcetest.Fails(t, err, "does not exist")
}

func TestWorkbooks(t *testing.T) {
	const sheet = "People"
	book := excelize.NewFile()
	_, err := book.NewSheet(sheet)
	names := []string{"id", "day", "at", "clock", "zip", "price", "team"}
	errs := []error{
		err, book.SetCellStr("Sheet1", "A1", "A cover"), book.SetCellStr(sheet, "A1", "A title"), book.SetSheetRow(sheet, "B3", &names),
		book.SetSheetRow(sheet, "B4", &[]any{1, 32874, time.Date(2024, 3, 1, 9, 30, 0, 0, time.UTC), 0.5, 1234, nil, "red"}),
		book.SetCellDefault(sheet, "G4", "0.10000000000000001"), book.SetCellInt(sheet, "B5", 2), book.MergeCell(sheet, "H4", "H5"),
	}
	for cell, code := range map[string]string{"C4": `dd\.mm\.yyyy`, "E4": "h:mm", "F4": "00000", "G4": `[Red]0.0" days"`} {
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
		errs = append(errs, err, book.SetCellStyle(sheet, cell, cell, style))
	}
	read := func(errs ...error) (string, error) {
		content, err := book.WriteToBuffer()
		if err = errors.Join(append(errs, err)...); err != nil {
			t.Fatal(err)
		}
		if found, err := sourcetest.Open(t, sourcetest.File(t, "a.xlsx", content.Bytes())).Locations(t.Context()); err != nil || found[0].Sheet != sheet {
			t.Errorf("sheets: %v, %v", found, err)
		}
		return readAll(t, "a.xlsx", content.String(), sourcetest.Layout(names...))
	}
	const want = `[{"id":1,"day":"1990-01-01","at":"2024-03-01T09:30:00","clock":"12:00:00","zip":"01234","price":0.1,"team":"red"},` +
		`{"id":2,"day":null,"at":null,"clock":null,"zip":null,"price":null,"team":"red"}]`
	if got, err := read(errs...); got != want {
		t.Errorf("got %s, %v", got, err)
	}
	_, err = book.NewSheet("Copy")
	_, err = read(err, book.SetSheetRow("Copy", "A1", &names))
	sourcetest.Fails(t, err, "several sheets")
}

func TestTheHeaderIsAmongTheFirstFortyRows(t *testing.T) {
	content := strings.Repeat("A title\n", 39) + "id,name\n1,Ann\n"
	if got, err := readAll(t, "a.csv", content, sourcetest.Layout("id", "name")); got != `[{"id":1,"name":"Ann"}]` {
		t.Errorf("in row 40: %s, %v", got, err)
	}
	_, err := readAll(t, "a.csv", "A title\n"+content, sourcetest.Layout("id", "name"))
	sourcetest.Fails(t, err, "first 40 rows")
}

func TestAFileOverOneGiBIsNotRead(t *testing.T) {
	c := sourcetest.File(t, "a.csv", nil)
	if err := errors.Join(os.Truncate(c.Path, 1<<30+1), os.Chtimes(c.Path, time.Time{}, time.Now().Add(-time.Hour))); err != nil {
		t.Fatal(err)
	}
	_, err := sourcetest.Lookup(t, sourcetest.Table(t, c, source.Location{}, sourcetest.Layout("id")), "id", "1")
	sourcetest.Fails(t, err, "larger than 1 GiB")
}

// FuzzDelimited checks that any text is refused or read as valid JSON.
func FuzzDelimited(f *testing.F) {
	for _, seed := range []string{"id,v\n1,\"a\"\"b\"\n2,5\" nail", "sep=;\nid;v\n1;(1.234,5)\n2;-0,5\nTotal;",
		"id\tv\r1\t31/01/2024 9:30\r2\tn/a", "\xff\xfei\x00d\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if got, err := readAll(t, "a.csv", content, sourcetest.Layout("id", "v")); err == nil {
			if _, err := record.Parse([]byte(got)); err != nil {
				t.Fatalf("%s: %v", got, err)
			}
		}
	})
}

func TestTheFormatOfAnUndeclaredCellSaysWhetherItIsADate(t *testing.T) {
	const date, moment, clock, number = `"1990-01-01"`, `"1990-01-01T00:00:00"`, `"788976:00:00"`, `32874`
	formats := map[string][]excelize.Style{}
	for want, ids := range map[string][]int{date: {14, 15, 16, 17, 27, 31, 36, 57, 71, 72, 73, 74, 81},
		moment: {22, 77}, clock: {46, 79}, number: {0, 1, 4, 11, 59}} {
		for _, id := range ids {
			formats[want] = append(formats[want], excelize.Style{NumFmt: id})
		}
	}
	for want, codes := range map[string][]string{
		date:   {"yyyy-mm-dd", "DD/MM/YYYY", `[$-F800]dddd\,\ mmmm\ dd\,\ yyyy`, "m/d/yy;@", "mmmm", "mm", `[$-411]ggge"年"m"月"`},
		moment: {`yyyy\-mm\-dd\ h:mm:ss`}, clock: {"[h]:mm", "[mm]"}, number: {`0 "days"`, `0.0\ \m`, `#,##0\ [$DM-407]`, "[Magenta]General", "0.0 m"},
	} {
		for _, code := range codes {
			formats[want] = append(formats[want], excelize.Style{CustomNumFmt: &code})
		}
	}
	for want, styles := range formats {
		for _, style := range styles {
			book := excelize.NewFile()
			id, err := book.NewStyle(&style)
			err = errors.Join(err, book.SetSheetRow("Sheet1", "A1", &[]string{"id", "v"}), book.SetSheetRow("Sheet1", "A2", &[]int{1, 32874}),
				book.SetCellStyle("Sheet1", "B2", "B2", id))
			content, errWrite := book.WriteToBuffer()
			if err = errors.Join(err, errWrite); err != nil {
				t.Fatal(err)
			}
			if got, err := readAll(t, "a.xlsx", content.String(), sourcetest.Layout("id", "v")); got != `[{"id":1,"v":`+want+`}]` {
				t.Errorf("format %d %s: %s, %v; want %s", style.NumFmt, *cmp.Or(style.CustomNumFmt, new("")), got, err, want)
			}
		}
	}
}
