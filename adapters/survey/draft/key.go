package draft

import (
	"context"
	"fmt"
	"slices"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
)

// chooseKey takes the primary key, or else an id that every row has a value of its
// own for. With neither, the table has no key, and each row is a subject.
func (t *table) chooseKey(ctx context.Context) error {
	t.key = t.columns(t.PrimaryKey)
	if t.key != nil {
		return nil
	}
	for i, f := range t.fields {
		if !t.judge.MayBeKey(f.Field, i == 0) || t.isForeign(f) && !t.constrained(f) {
			continue
		}
		unique, err := t.origin.source.Identifies(ctx, t.at, t.Description, f.Name())
		if err != nil {
			return err
		}
		if unique {
			t.key = []*field{f}
			t.remark("There is no primary key. This one is a guess: every row has a different value for it.")
			return nil
		}
		if t.isOwnID(f.Name()) {
			t.remark(fmt.Sprintf("Some rows share their %s, or have none. If those that share it are one subject, add it as the key.", f.Path))
		}
	}
	t.remark("There is no key, so each row is a record of its own.")
	return nil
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

// constrained reports whether a database keeps a field's values apart.
func (t *table) constrained(f *field) bool {
	return t.origin.live.Type != spec.File && slices.ContainsFunc(t.Unique, func(u []string) bool { return slices.Equal(u, f.Path) })
}
