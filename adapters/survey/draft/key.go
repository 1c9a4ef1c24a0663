package draft

import (
	"errors"
	"slices"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
)

// longestKey is the most fields in a guessed key.
const longestKey = 4

// chooseKey takes the primary key, or else the likeliest set of columns that
// tells the rows apart.
func (t *table) chooseKey() error {
	if t.key = t.columns(t.PrimaryKey); t.key != nil {
		return nil
	}
	var candidates, own, ids []*field
	for _, f := range t.fields {
		if len(f.Path) == 1 && f.Spec.Class != policy.Credential {
			if t.isOwnID(f.Name()) {
				own = append(own, f)
			}
			if !t.full(f) {
				continue
			}
			if candidates = append(candidates, f); classify.IsID(f.Name()) || t.isForeign(f) {
				ids = append(ids, f)
			}
		}
	}
	steps := []func() []*field{
		func() []*field { return t.firstDistinct(own) },
		func() []*field {
			return t.firstDistinct(slices.DeleteFunc(slices.Clone(ids), func(f *field) bool { return t.isForeign(f) || f != candidates[0] }))
		},
		t.uniqueConstraint,
		func() []*field { return t.sharedID(own) },
		func() []*field { return t.ifDistinct(ids[:min(len(ids), longestKey)], 2) },
		func() []*field { return t.firstDistinct(ids) },
		func() []*field {
			return t.firstDistinct(slices.DeleteFunc(slices.Clone(candidates), func(f *field) bool { return f.Spec.Namespace != normalise.Email }))
		},
		func() []*field { return t.growKey(ids, candidates) },
	}
	for _, step := range steps {
		if t.key = step(); t.key != nil {
			t.remark("There is no primary key, so this key is a guess. Rows that share a key are one subject.")
			return nil
		}
	}
	return errors.New("no column is filled in every row, so nothing can be its key; add an id column")
}

// columns returns the named fields, or nil unless all can be part of a key.
func (t *table) columns(names []string) (fields []*field) {
	for _, name := range names {
		f := t.column(name)
		if f == nil || f.Path.Column() == "" {
			return nil
		}
		fields = append(fields, f)
	}
	return fields
}

func (t *table) isForeign(f *field) bool {
	return slices.ContainsFunc(t.ForeignKeys, func(k driver.ForeignKey) bool { return slices.Contains(k.Columns, f.Path[0]) })
}

// full reports whether every row has a value. A file has been read whole.
func (t *table) full(f *field) bool {
	if t.origin.live.Type == spec.File && len(t.rows) > 0 {
		return slices.ContainsFunc(t.Columns, func(c driver.Column) bool { return c.Name == f.Path[0] && c.Required })
	}
	return !slices.ContainsFunc(t.rows, func(row record.Value) bool { return record.ID(row.At(f.Path...)) == "" })
}

// different counts the sampled rows that some fields tell apart.
func (t *table) different(fields []*field) int {
	seen, parts := map[string]bool{}, make([]record.Value, len(fields))
	for _, row := range t.rows {
		for i, f := range fields {
			parts[i] = row.At(f.Path...)
		}
		seen[record.CompositeID(parts)] = true
	}
	return len(seen)
}

func (t *table) ifDistinct(fields []*field, atLeast int) []*field {
	switch {
	case len(fields) < atLeast || t.different(fields) < len(t.rows):
		return nil
	case len(fields) == 1 && t.origin.live.Type == spec.File && len(t.rows) > 0 &&
		!slices.ContainsFunc(t.Unique, func(u []string) bool { return u[0] == fields[0].Path[0] }):
		return nil
	}
	return fields
}

func (t *table) firstDistinct(fields []*field) []*field {
	for _, f := range fields {
		if key := t.ifDistinct([]*field{f}, 1); key != nil && t.full(f) {
			return key
		}
	}
	return nil
}

func (t *table) uniqueConstraint() []*field {
	for _, names := range t.Unique {
		key := t.columns(names)
		if t.origin.live.Type != spec.File && key != nil && !slices.ContainsFunc(key, func(f *field) bool { return !t.full(f) }) {
			return key
		}
	}
	return nil
}

// sharedID accepts a table's own id although a few rows repeat or lack it, as in
// an export with a duplicate or a row of totals.
func (t *table) sharedID(own []*field) []*field {
	for _, f := range own {
		if 4*len(f.ids()) >= 3*len(t.rows) && (t.judge.People() || classify.Stem(f.Name()) == "" || classify.Stem(f.Name()) == classify.Stem(t.name)) {
			if !t.full(f) {
				t.remark("Some rows have no value for the key, and cannot be read until they do.")
			}
			return []*field{f}
		}
	}
	return nil
}

// growKey starts from the ids, and adds dates and then other columns until the rows differ.
func (t *table) growKey(ids, candidates []*field) (key []*field) {
	dates := slices.DeleteFunc(slices.Clone(candidates), func(f *field) bool { return f.Type != query.TypeDate && f.Type != query.TypeDateTime })
	if ids == nil {
		dates = nil
	}
	for _, f := range slices.Concat(ids, dates, candidates) {
		// Two namesakes may come later than the sample, so a name alone is no key.
		settled := key != nil && t.different(key) == len(t.rows) && (len(t.rows) > 0 || len(key) > 1) && !key[len(key)-1].Spec.Namespace.Person()
		if settled || len(key) == longestKey {
			break
		}
		if !slices.Contains(key, f) {
			key = append(key, f)
		}
	}
	return key
}
