package export

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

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

func inert(cell string) string {
	if cell == "" || (cell[0] == '{' || event.PlainID(cell[:1]) && cell[0] != '-') && !strings.ContainsAny(cell, ";\t\r\n") {
		return cell // nearly every cell, and the pattern is slow
	}
	return formula.ReplaceAllString(cell, "$1'$2")
}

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

func writeCSV(text *bytes.Buffer, entries []index.Entry) error {
	rows := csv.NewWriter(text)
	for _, entry := range entries {
		if err := writeRow(rows, entry); err != nil {
			return err
		}
	}
	rows.Flush()
	return rows.Error()
}

func writeRow(rows *csv.Writer, entry index.Entry) error {
	e, o := entry.Event, entry.Origin
	var action, subjects, fields string
	if e.Action != nil {
		action = string(e.Action.Name)
	}
	if e.Release != nil {
		subjects, fields = strconv.Itoa(len(e.Release.Subjects)), strings.Join(e.Release.FieldNames(), " ")
	}
	var text []byte
	if facts := factsOf(e); facts != nil {
		var err error
		if text, err = json.Marshal(facts, json.Deterministic(true)); err != nil {
			return err
		}
	}
	return rows.Write([]string{
		strconv.FormatInt(entry.Index, 10), string(event.Stamp(e.Time)), inert(e.Call), string(e.Stage), string(e.Outcome), inert(string(e.Code)),
		inert(o.Principal), inert(strings.Join(o.Roles, " ")), inert(o.Purpose), inert(o.Case), inert(o.Tool), inert(o.Entity),
		inert(o.Policy), inert(action), subjects, strconv.Itoa(max(e.Count, 1)), inert(e.Writer), strconv.FormatUint(e.N, 10), inert(string(text)),
		inert(fields),
	})
}

// factsOf returns what is particular to an event's stage, without a policy's document, or nil.
func factsOf(e *event.Event) any {
	switch {
	case e.Request != nil:
		return e.Request
	case e.Read != nil:
		return e.Read
	case e.Agreement != nil:
		return e.Agreement
	case e.Treatment != nil:
		return e.Treatment
	case e.Release != nil:
		return e.Release
	case e.Action != nil && len(e.Action.Details) > 0:
		return e.Action.Details
	}
	return nil
}

// InertCell returns a cell of a CSV file so that no spreadsheet runs it as a formula.
func InertCell(cell string) string { return inert(cell) }
