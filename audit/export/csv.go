package export

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"scrim/audit/event"
	"scrim/audit/index"
)

var csvColumns = []string{
	"index", "time", "call", "stage", "outcome", "code", "principal", "roles", "purpose", "case", "tool", "entity",
	"policy", "action", "subjects", "count", "writer", "n", "facts", "fields",
}

// formula matches where a spreadsheet would start one: at the start of a cell,
// or after what it takes for a separator in some locales. Of several separators
// it matches the last, since the formula's cell starts there.
var formula = regexp.MustCompile(`(^|[;\t\r\n])([ \f"]*[-=+@＝＋－＠])`)

// writeCSVHeader starts with a byte order mark, without which Excel misreads UTF-8.
// If some events are archived, a row that is no event says so, since a file is passed on without the messages of its export.
func writeCSVHeader(w io.Writer, archived int64) error {
	text := "\uFEFF" + strings.Join(csvColumns, ",") + "\n"
	if archived > 0 {
		row := make([]string, len(csvColumns))
		row[slices.Index(csvColumns, "stage")] = "notice"
		row[slices.Index(csvColumns, "outcome")] = fmt.Sprintf("Archived calls are left out: a prune moved the first %d events to an archive.", archived)
		text += strings.Join(row, ",") + "\n"
	}
	_, err := io.WriteString(w, text)
	return err
}

// appendCSV writes the cells itself, because encoding/csv is slow on facts, which are full of quotation marks.
func appendCSV(row []byte, at int64, e *event.Outline, o *index.Origin) []byte {
	var subjects, fields string
	if e.Release != nil {
		subjects, fields = strconv.Itoa(len(e.Release.Subjects)), strings.Join(e.Release.FieldNames(), " ")
	}
	row = append(strconv.AppendInt(row, at, 10), ',')
	row = e.Time().UTC().AppendFormat(row, time.RFC3339Nano)
	for _, cell := range [...]string{
		string(e.Call), string(e.Stage), string(e.Outcome), string(e.Code), o.Principal, strings.Join(o.Roles, " "), o.Purpose, o.Case, o.Tool, o.Entity,
		o.Policy, string(e.Action), subjects, strconv.Itoa(max(e.Count, 1)), string(e.Writer), strconv.FormatUint(e.N, 10),
	} {
		row = appendCell(append(row, ','), cell)
	}
	row = appendCell(append(row, ','), e.Facts)
	return append(appendCell(append(row, ','), fields), '\n')
}

// What a byte means for the cell that has it.
const (
	needsQuotes = 1 << iota
	separates   // a formula could start after it
)

var meanings = [256]byte{',': needsQuotes, '"': needsQuotes, '\r': separates, '\n': separates, ';': separates, '\t': separates}

func appendCell[T ~string | ~[]byte](row []byte, cell T) []byte {
	var found byte
	for i := range len(cell) {
		found |= meanings[cell[i]]
	}
	switch {
	case found&separates != 0 || len(cell) > 0 && !startsPlainly(cell[0]):
		return appendQuoted(row, InertCell(string(cell)))
	case found != 0:
		return appendQuoted(row, cell)
	}
	return append(row, cell...)
}

// startsPlainly reports whether no formula starts with a byte, which spares nearly every cell the slow pattern.
func startsPlainly(c byte) bool {
	return c == '{' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func appendQuoted[T ~string | ~[]byte](row []byte, cell T) []byte {
	row = append(row, '"')
	for i := range len(cell) {
		if row = append(row, cell[i]); cell[i] == '"' {
			row = append(row, '"')
		}
	}
	return append(row, '"')
}

// InertCell returns a cell of a CSV file so that no spreadsheet runs it as a formula.
func InertCell(cell string) string { return formula.ReplaceAllString(cell, "$1'$2") }
