package file

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// maxNames bounds the columns found in documents, whose names may really be data.
const maxNames = 1000

// readLines keeps each document whole, and its declared scalars as columns for searches.
func readLines(path string, b *builder) error {
	data, err := readText(path)
	if err != nil {
		return err
	}
	b.documents = &growing{text: make([]byte, 0, len(data))}
	for _, c := range b.layout.Columns {
		b.declare(c)
	}
	number := 0
	for text := range bytes.Lines(data) {
		if number++; b.full() {
			break
		}
		if text = bytes.TrimSpace(text); len(text) == 0 {
			continue
		}
		document, err := record.Parse(text)
		switch {
		case text[0] == '[':
			return driver.Localf("line %d: begins a JSON array; write one record a line, with no array round them", number)
		case err != nil && !utf8.Valid(text):
			return driver.Localf("line %d: is not UTF-8; save the file as that", number)
		case err != nil:
			return driver.Localf("line %d: %w; each line must be one whole JSON object", number, err)
		case document.Kind() != record.Object:
			return driver.Localf("line %d: is not a JSON object; write one record a line", number)
		}
		for _, field := range b.layout.Key {
			if field != query.RowID && driver.Field(document, field).Kind() == record.Absent {
				return driver.Localf("line %d: has no key %q; names in JSON must match in spelling and case", number, field)
			}
		}
		b.addDocument(text, document)
	}
	return nil
}

func (b *builder) addDocument(text []byte, document record.Value) {
	if len(b.layout.Columns) == 0 {
		for _, name := range document.Keys() {
			if len(b.columns) < maxNames && !slices.ContainsFunc(b.columns, func(g *growing) bool { return g.Name == name }) {
				b.declare(query.Column{Name: name})
			}
		}
	}
	for _, g := range b.columns {
		v := document.At(g.Name)
		if v.Kind() == record.Array {
			g.add(record.Object, "")
		} else {
			g.add(v.Kind(), v.Reveal())
		}
	}
	b.documents.add(record.Object, string(text))
	b.count++
}
