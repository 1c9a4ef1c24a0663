package draft

import (
	"context"
	"slices"
	"strings"
	"time"

	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// This file protects fields that are harmless in their own table, and give away what another field protects.

func (f *field) readable() bool {
	return f.Spec.Class == policy.Public || f.Spec.Class == policy.FreeText
}

// targets returns the tables that a table's refs lead to.
func (t *table) targets() (tables []*table) {
	for _, f := range t.fields {
		if f.target != nil {
			tables = append(tables, f.target.tables...)
		}
	}
	return tables
}

// protectLookups closes what a path through refs would tell of someone's health or the like: the
// name of a patient's ward, or of a product on their bill, or of the kind of somebody's sick leave.
func (d *draft) protectLookups() {
	reached := map[*table]bool{}
	grow := func(joins func(*table) bool) {
		for grown := true; grown; {
			grown = false
			for _, t := range d.tables {
				if !reached[t] && joins(t) {
					reached[t], grown = true, true
				}
			}
		}
	}
	grow(func(t *table) bool { // patients, and all that belongs to them
		return t.judge.Clinical() || slices.ContainsFunc(t.targets(), func(to *table) bool { return reached[to] })
	})
	grow(func(to *table) bool { // and all that those lead to
		return slices.ContainsFunc(d.tables, func(t *table) bool { return reached[t] && slices.Contains(t.targets(), to) })
	})
	for _, t := range d.tables {
		for _, f := range t.fields {
			if f.target != nil && (f.telling || t.judge.Conditions()) && f.target.tables[0].judge.Things() {
				reached[f.target.tables[0]] = true
			}
		}
	}
	for _, t := range d.tables {
		if reached[t] && !t.judge.Clinical() {
			t.judgeAsClinical()
		}
	}
}

func (t *table) judgeAsClinical() {
	t.judge.MakeClinical()
	for _, f := range t.fields {
		if !f.readable() && !f.Prose {
			continue
		}
		if v := t.judge.Judge(f.Field); v.Spec.Class != policy.Public {
			f.Verdict = v
			t.remark("Records of health or the like lead here or from here, so what describes these rows is protected too.")
		}
	}
}

// A rowPair is a row, with itself or with the row that one of its refs leads to.
type rowPair struct{ own, other record.Value }

// protectRepeats closes each PUBLIC column that holds what a protected one does:
// in the same row, in the row of a person that it refers to, or in a table behind a view.
func (d *draft) protectRepeats(ctx context.Context) error {
	for _, t := range d.tables {
		pairs := make([]rowPair, len(t.rows))
		for i, row := range t.rows {
			pairs[i] = rowPair{row, row}
		}
		t.protectEqual(t, pairs)
		for _, f := range t.fields {
			if f.target == nil || f.target == t.entity || !f.target.tables[0].judge.People() || f.Path.Column() == "" {
				continue
			}
			to := f.target.tables[0]
			pairs, err := t.pairWith(ctx, f, to)
			if err != nil {
				return err
			}
			t.protectEqual(to, pairs)
		}
	}
	for _, t := range d.tables {
		if t.View {
			d.protectView(t)
		}
	}
	return nil
}

func (t *table) pairWith(ctx context.Context, ref *field, to *table) (pairs []rowPair, _ error) {
	if len(to.key) != 1 {
		return nil, nil
	}
	found, err := to.find(ctx, t.probeIDs(ref))
	for _, row := range t.rows {
		if other, ok := found[record.ID(row.At(ref.Path...))]; ok {
			pairs = append(pairs, rowPair{row, other})
		}
	}
	return pairs, err
}

// secrets returns the fields whose values are withheld for what they say. An id says nothing.
func (t *table) secrets() []*field {
	return slices.DeleteFunc(slices.Clone(t.fields), func(f *field) bool {
		return f.readable() || f.target != nil || len(f.Values) == 0 || classify.IsID(f.Name()) && (f.Spec.Class == policy.Confidential || slices.Contains(t.key, f))
	})
}

func (t *table) protectEqual(other *table, pairs []rowPair) {
	for _, secret := range other.secrets() {
		// What is merely unsure is more likely the copy, as a customer's last total is of an order's.
		if secret.Unsure() && (t.judge.Dealings() || !other.judge.People()) {
			continue
		}
		for _, f := range t.fields {
			if f.readable() && repeats(f, secret, pairs) {
				f.protectAs(other, secret)
			}
		}
	}
}

func (f *field) protectAs(t *table, secret *field) {
	class := secret.Spec.Class
	if class == policy.PII || class == policy.Address { // which would ask for a pseudonym
		class = policy.Confidential
	}
	f.Verdict = classify.Verdict{Spec: policy.FieldSpec{Class: class}, Advice: "it repeats " + t.name + "." + secret.Path.String() + ", which is protected"}
}

// fewestRepeats is how many different values two columns must share, since flags and small counts agree by chance.
const fewestRepeats = 3

// repeats reports whether f equals secret for most of secret's values, and in half of the rows. Dates rarely
// agree by chance, so for them a tenth will do: only the first row of someone's history has their date of hire.
func repeats(f, secret *field, pairs []rowPair) bool {
	all, equal := map[string]bool{}, map[string]bool{}
	rows, weight := 0, 0
	for _, p := range pairs {
		own, other := plain(p.own.At(f.Path...)), plain(p.other.At(secret.Path...))
		if own == "" || other == "" {
			continue
		}
		all[other], rows = true, rows+1
		_, dated := query.Instant(other)
		switch {
		case dated && (strings.HasPrefix(own, other) || strings.HasPrefix(other, own) && len(own) >= len(time.DateOnly)):
			equal[other], weight = true, weight+10
		case own == other:
			equal[other], weight = true, weight+2
		}
	}
	return len(equal) >= fewestRepeats && 10*len(equal) >= 6*len(all) && weight >= rows
}

// plain returns a scalar in a form that is the same for 1.50 and 1.5, and for a day and its midnight.
func plain(v record.Value) string {
	if !v.Scalar() {
		return ""
	}
	return strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(record.ID(v)), "T00:00:00Z"), "T00:00:00")
}

// protectView compares a view's columns with the tables' by their values, since nothing says which rows it shows.
// Numbers and dates overlap by chance, so they must have the same name too.
func (d *draft) protectView(view *table) {
	for _, t := range d.tables {
		if t.View || t.origin != view.origin {
			continue
		}
		for _, secret := range t.secrets() {
			held := map[string]bool{}
			for v := range valuesOf(slices.Values(t.rows), secret.Path) {
				held[plain(v)] = true
			}
			for _, v := range secret.Values {
				held[plain(v)] = true
			}
			for _, f := range view.fields {
				if f.readable() && f.drawnFrom(secret, held) {
					f.protectAs(t, secret)
				}
			}
		}
	}
}

func (f *field) drawnFrom(secret *field, held map[string]bool) bool {
	shared := 0
	for _, v := range f.Values {
		if held[plain(v)] {
			shared++
		}
	}
	if strings.EqualFold(strings.Join(words(f.Name()), ""), strings.Join(words(secret.Name()), "")) {
		return shared > 0
	}
	return f.Type == query.TypeString && shared >= min(fewestRepeats, len(f.Values)) && shared > 0 && 2*shared >= len(f.Values)
}
