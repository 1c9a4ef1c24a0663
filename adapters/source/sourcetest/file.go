package sourcetest

import (
	"bytes"
	"encoding/csv"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"scrim/adapters/source"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/record"
	"scrim/test/testbed/must"
)

// File writes a file, dated in the past so that it counts as fully written.
func File(t testing.TB, name string, content []byte) source.Config {
	t.Helper()
	path := tempFile(t, name)
	must.OK(t, os.WriteFile(path, content, 0o600))
	must.OK(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	return source.Config{Type: spec.File, Path: path}
}

func (d Data) names() (names []string) {
	for _, c := range d.Layout.Columns {
		names = append(names, c.Name)
	}
	return names
}

func (d Data) jsonLines() (content []byte) {
	for _, row := range d.Rows {
		content = append(record.AppendJSON(content, row), '\n')
	}
	return content
}

func (d Data) csv(t testing.TB) []byte {
	lines := [][]string{d.names()}
	for _, row := range d.Rows {
		var cells []string
		for _, name := range lines[0] {
			cells = append(cells, row.At(name).Reveal())
		}
		lines = append(lines, cells)
	}
	var content bytes.Buffer
	must.OK(t, csv.NewWriter(&content).WriteAll(lines))
	return content.Bytes()
}

func (d Data) workbook(t testing.TB) []byte {
	const sheet = "Sheet1"
	book, names := excelize.NewFile(), d.names()
	must.OK(t, book.SetSheetRow(sheet, "A1", &names))
	for i, row := range d.Rows {
		for j, name := range names {
			column, _ := excelize.ColumnNumberToName(j + 1)
			switch cell, v := column+strconv.Itoa(i+2), row.At(name); v.Kind() {
			case record.Number:
				must.OK(t, book.SetCellDefault(sheet, cell, v.Reveal()))
			case record.Bool:
				must.OK(t, book.SetCellBool(sheet, cell, v.Reveal() == "true"))
			case record.String:
				must.OK(t, book.SetCellStr(sheet, cell, v.Reveal()))
			}
		}
	}
	content, err := book.WriteToBuffer()
	must.OK(t, err)
	return content.Bytes()
}
