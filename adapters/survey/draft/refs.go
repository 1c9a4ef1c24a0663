package draft

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"scrim/adapters/source/driver"
	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
)

// findRefs follows foreign keys, and for other fields names and values.
func (d *draft) findRefs(ctx context.Context) error {
	d.followForeignKeys(func(k driver.ForeignKey) bool { return len(k.Columns) == 1 })
	for _, t := range d.tables {
		for _, f := range t.fields {
			if t.isForeign(f) {
				continue
			}
			target, err := d.guessTarget(ctx, t, f)
			if err != nil {
				return err
			}
			f.refer(target, "by its name; it has no foreign key")
			if err := d.referByValues(ctx, t, f); err != nil {
				return err
			}
		}
	}
	// These come last, since each of their columns leads where the one that it refers to does.
	d.followForeignKeys(func(k driver.ForeignKey) bool { return len(k.Columns) > 1 })
	return nil
}

func (d *draft) followForeignKeys(wanted func(driver.ForeignKey) bool) {
	for _, t := range d.tables {
		for _, k := range t.ForeignKeys {
			if wanted(k) {
				d.followForeignKey(t, k)
			}
		}
	}
}

func (f *field) refer(target *entity, advice string) {
	if target != nil {
		f.telling = f.Spec.Class == policy.SpecialCategory || f.Spec.Class == policy.PII && f.Spec.Namespace == ""
		f.target, f.Verdict = target, classify.Verdict{Spec: policy.FieldSpec{Ref: target.name}, Advice: advice}
	}
}

// followForeignKey makes a ref of a foreign key that holds its target's whole
// key. Any other is protected as the columns that it refers to are.
func (d *draft) followForeignKey(t *table, k driver.ForeignKey) {
	i := slices.IndexFunc(d.tables, func(to *table) bool {
		return to.origin == t.origin && to.at.Schema == k.To.Schema && to.at.Table == k.To.Table
	})
	if i < 0 {
		return
	}
	to := d.tables[i]
	for n, name := range k.Columns {
		f := t.column(name)
		j := slices.IndexFunc(to.fields, func(g *field) bool { return strings.EqualFold(g.Path[0], k.References[n]) })
		switch {
		case f == nil || f.target != nil:
		case len(to.key) == 1 && (j < 0 && len(k.Columns) == 1 || j >= 0 && to.fields[j] == to.key[0]):
			f.refer(to.entity, "")
		case j >= 0 && to.fields[j].target != nil:
			f.refer(to.fields[j].target, "")
		case f.Spec.Class == policy.Public && (j < 0 || to.fields[j].Spec.Class != policy.Public):
			f.Verdict = classify.Opaque(classify.Stem(name))
		}
	}
	t.addComposite(k, to)
}

// addComposite adds a ref for a foreign key that holds a key of several columns.
func (t *table) addComposite(k driver.ForeignKey, to *table) {
	if len(to.key) < 2 {
		return
	}
	var columns []string
	for _, part := range to.key {
		n := slices.IndexFunc(k.References, func(name string) bool { return strings.EqualFold(name, part.Name()) })
		if n < 0 || t.column(k.Columns[n]) == nil || t.column(k.Columns[n]).Path.String() != k.Columns[n] {
			return
		}
		columns = append(columns, k.Columns[n])
	}
	// In (tenant_id, assignee_id) -> (tenant_id, id), the column with a name of its own says what the key is for.
	name := strings.ToLower(to.entity.name)
	for i, column := range columns {
		if !strings.EqualFold(column, to.key[i].Name()) && classify.IsID(column) && role(column) != "" && !strings.Contains(name+"_", role(column)+"_") {
			name = role(column)
		}
	}
	name = unique(name, func(name string) bool {
		return t.column(name) != nil || slices.ContainsFunc(t.Columns, func(c driver.Column) bool { return strings.EqualFold(c.Name, name) })
	})
	f := &field{Field: &classify.Field{Path: policy.Path{name}}}
	f.refer(to.entity, "")
	f.Spec.Columns, t.fields = columns, append(t.fields, f)
	for _, part := range t.columns(columns) {
		if part.Spec.Action == policy.Tokenise {
			part.Advice = ""
		}
	}
}

// guessTarget returns the one entity that a field's name points to and whose
// keys it holds. With no values to try, the name counts only within one source.
func (d *draft) guessTarget(ctx context.Context, t *table, f *field) (*entity, error) {
	if f.Spec.Class == policy.Credential {
		return nil, nil
	}
	var near, far []*entity
	named := d.namedBy(t, f)
	if named == nil {
		return nil, nil
	}
	ids := t.probeIDs(f)
	for _, to := range named {
		found, err := to.find(ctx, ids)
		switch matches := len(ids) > 0 && 10*len(found) >= 7*len(ids); {
		case err != nil:
			return nil, err
		case to.origin == t.origin && (matches || (len(ids) == 0 || len(to.rows) == 0) && classify.IsID(f.Name())):
			near = append(near, to.entity)
		case matches && !slices.Contains(far, to.entity):
			far = append(far, to.entity)
		}
	}
	if near == nil {
		near = far
	}
	if len(near) != 1 {
		return nil, nil
	}
	return near[0], nil
}

// counts reports whether a field's name is that of a number of things, such as employees or number_employees.
func (f *field) counts() bool {
	name := snake(f.Name())
	return !classify.IsID(f.Name()) && f.Path[len(f.Path)-1] != policy.Each && inflect(words(name), singular) != name
}

// referByValues makes a ref of a field whose name points to no table, if its values do. Small numbers are
// keys of every table, so they count only in a field such as assignee_id, and for a table such as users.
func (d *draft) referByValues(ctx context.Context, t *table, f *field) error {
	isRole, byStaff := classify.IsRole(f.Name())
	isID := classify.IsID(f.Name())
	if f.target != nil || !isRole && !isID || f.counts() || f.Spec.Class == policy.Credential || slices.Equal(t.key, []*field{f}) {
		return nil
	}
	ids := t.probeIDs(f)
	random := len(ids) > 0 && !slices.ContainsFunc(ids, func(id string) bool { return !record.IsUUID(id) })
	if !random && (!isRole || len(ids) == 0 || !isID && len(ids) < 3 || d.hasTableFor(t.origin, f)) {
		return nil
	}
	holders, err := d.holdersOf(ctx, t.origin, ids, func(to *table) bool {
		anyRole, ofStaff := to.judge.Anyone()
		if random {
			return len(to.rows) > 0 && record.IsUUID(record.ID(to.rows[0].At(to.key[0].Path...)))
		}
		return anyRole || ofStaff || to.judge.People() && !byStaff
	})
	if err != nil || holders == nil {
		return err
	}
	f.referToHolders(holders, random, byStaff)
	return nil
}

// referToHolders makes a field a ref if only one table can be meant, and otherwise names those that hold its values.
func (f *field) referToHolders(holders []*table, random, byStaff bool) {
	anyRole, ofStaff := holders[0].judge.Anyone()
	if len(holders) == 1 && (random || anyRole && (byStaff || !ofStaff)) {
		f.refer(holders[0].entity, "by its values; it has no foreign key")
		return
	}
	names := make([]string, len(holders))
	for i, to := range holders {
		names[i] = to.entity.name
	}
	f.Advice = "its values are keys of " + strings.Join(names, " and of ") + "; write {ref: " + names[0] + "} if that is whom it means"
}

// hasTableFor reports whether a field is named after one of a source's tables, drafted or not.
func (d *draft) hasTableFor(o *origin, f *field) bool {
	stem := classify.Stem(f.Name())
	return slices.Contains(o.leftOut, stem) || slices.ContainsFunc(d.tables, func(to *table) bool { return to.origin == o && to.stem == stem })
}

// holdersOf returns those of a source's likely tables that have nearly all of some keys.
func (d *draft) holdersOf(ctx context.Context, o *origin, ids []string, likely func(*table) bool) (holders []*table, _ error) {
	for _, to := range d.tables {
		if to.origin != o || to.View || len(to.key) != 1 || !likely(to) {
			continue
		}
		found, err := to.find(ctx, ids)
		if err != nil {
			return nil, err
		}
		if nearlyAll(len(found), len(ids)) {
			holders = append(holders, to)
		}
	}
	return holders, nil
}

// namedBy returns the tables, of those with a key of one field, that a field's name points to.
func (d *draft) namedBy(t *table, f *field) (named []*table) {
	stem := cmp.Or(classify.Stem(f.Name()), classify.Stem(f.Path.String())) // customer_id, customer.id
	wholeKey, isID, isAbove := len(t.key) == 1 && t.key[0] == f, classify.IsID(f.Name()), classify.IsAbove(f.Name())
	if stem == "" || wholeKey && stem == t.stem || f.counts() {
		return nil
	}
	names := func(noun string) bool {
		return noun != "" && (stem == noun || isID && strings.HasSuffix(stem, "_"+noun))
	}
	for _, to := range d.tables {
		if len(to.key) == 1 && (!wholeKey || to.entity != t.entity) && (isAbove && to == t || names(to.stem) || names(to.keyStem) && !to.isForeign(to.key[0])) {
			named = append(named, to)
		}
	}
	if isTable := func(to *table) bool { return !to.View }; slices.ContainsFunc(named, isTable) { // a view only shows it again
		named = slices.DeleteFunc(named, func(to *table) bool { return to.View })
	}
	return named
}
