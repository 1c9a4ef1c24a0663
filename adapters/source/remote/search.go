package remote

import (
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// Search sends the equality tests that the service has parameters for. Its
// pages are neither sorted nor exact, as nothing is known of how it compares.
func (t *table) Search(ctx context.Context, s query.Search) (query.Page, error) {
	if by, ok := t.keysOf(s.Where); ok {
		rows, err := t.Lookup(ctx, by, maxListed)
		return query.Page{Rows: rows}, err
	}
	if t.at.Search == nil {
		return query.Page{}, query.ErrSearchUnsupported
	}
	var at position
	variants := t.parameters(driver.Required(s.Where))
	if s.After != "" && json.Unmarshal([]byte(s.After), &at) != nil || at.Spelling >= len(variants) {
		return query.Page{}, driver.ErrPosition
	}
	rows, more, err := t.page(ctx, variants[at.Spelling], &at)
	if err != nil {
		return query.Page{}, err
	}
	page := query.Page{Rows: t.ownRows(rows, variants, at.Spelling), Unique: t.at.Search.Complete}
	if !more {
		at = position{Spelling: at.Spelling + 1}
	}
	if at.Spelling < len(variants) {
		var next []byte
		next, err = json.Marshal(at)
		page.Next = string(next)
	}
	return page, err
}

// maxListed bounds the rows that are read by key for one page.
const maxListed = 100_000

// keysOf turns a filter that names whole keys by id into a lookup.
func (t *table) keysOf(f query.Filter) (by []query.Match, ok bool) {
	for _, field := range t.layout.Key {
		ids, ok := idsOf(f, field)
		if !ok {
			return nil, false
		}
		by = append(by, query.Match{Field: field, IDs: ids})
	}
	return by, by != nil && t.at.Target() != ""
}

// idsOf returns the ids among which field must lie for f to hold, if f says.
func idsOf(f query.Filter, field string) (ids []string, ok bool) {
	if !f.Group() {
		return []string{f.Value.Reveal()}, f.Operator == query.Is && f.Field == field
	}
	for _, c := range f.Conditions {
		some, ok := idsOf(c, field)
		if ok != (f.Operator == query.Or) {
			return some, ok
		}
		ids = append(ids, some...)
	}
	return ids, f.Operator == query.Or
}

// A binding is a parameter, with the field that it tests.
type binding struct {
	Parameter
	field string
}

// parameters returns the sets of parameters whose results together hold every
// row that passes tests: one set, or one for each spelling of accented text or a UUID.
func (t *table) parameters(tests []query.Filter) [][]binding {
	variants := [][]binding{nil}
	for _, field := range slices.Sorted(maps.Keys(t.at.Search.Parameters)) {
		i := slices.IndexFunc(tests, func(f query.Filter) bool {
			_, isTime := query.Instant(f.Value.Reveal()) // which has too many spellings
			return f.Field == field && (f.Operator == query.Is || f.Operator == query.Eq && !isTime)
		})
		if i < 0 {
			continue
		}
		var longer [][]binding
		for _, v := range spellings(tests[i].Value) {
			for _, variant := range variants {
				longer = append(longer, append(slices.Clip(variant), binding{Parameter{Name: t.at.Search.Parameters[field], Value: v, Sought: true}, field}))
			}
		}
		variants = longer
	}
	return variants
}

func spellings(v record.Value) []record.Value {
	if v.Kind() != record.String {
		return []record.Value{driver.Scalar(v.Kind(), record.ID(v))}
	}
	var all []record.Value
	for _, text := range driver.Spellings(record.ID(v)) {
		all = append(all, record.StringValue(text))
	}
	return all
}

// ownRows keeps each row under only one spelling, since a service that ignores
// case or accents returns it for all of them. A summary that does not show its
// spelling is kept under each.
func (t *table) ownRows(rows []record.Value, variants [][]binding, current int) []record.Value {
	if len(variants) == 1 {
		return rows
	}
	return slices.DeleteFunc(slices.Clone(rows), func(row record.Value) bool {
		if !t.at.Search.Complete && slices.ContainsFunc(variants[current], func(b binding) bool { return !shows(row, b.field) }) {
			return false
		}
		owner := slices.IndexFunc(variants, func(variant []binding) bool {
			return !slices.ContainsFunc(variant, func(b binding) bool { return !spells(driver.Field(row, b.field), b.Value.Reveal()) })
		})
		return max(owner, 0) != current
	})
}

// shows reports whether a row has a field, be it null.
func shows(row record.Value, field string) bool { return present(driver.Field(row, field)) }

// present is false also of what driver.Field finds in an array whose elements all lack the field.
func present(v record.Value) bool {
	if v.Kind() == record.Array && len(v.Items()) > 0 {
		return slices.ContainsFunc(v.Items(), present)
	}
	return v.Kind() != record.Absent
}

// spells reports whether v, or an element of it, is written as text.
func spells(v record.Value, text string) bool {
	if v.Kind() == record.Array {
		return slices.ContainsFunc(v.Items(), func(item record.Value) bool { return spells(item, text) })
	}
	return v.Reveal() == text
}
