package task

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
)

// A Basis is what the sources held when a change was proposed or approved. An
// override holds only while they still do.
type Basis struct {
	// Values are those of the changed fields, and Person those that say who the subject is.
	Values []Mark `json:"values"`
	Person []Mark `json:"person"`
}

// A Mark is the digest of what one source held in one field. An empty field has none.
type Mark struct {
	Source string `json:"source"`
	Field  string `json:"field"`
	Digest string `json:"digest"`
}

// Code returns a short text that differs when the basis does.
func (b *Basis) Code() string { return digest(fmt.Sprint(*b)) }

// A Verdict says how the sources compare with a basis.
type Verdict uint8

// The verdicts.
const (
	Unchanged    Verdict = iota
	Mended               // the sources now give the new values themselves
	ValueChanged         // a changed field has a value that the steward did not see
	OtherPerson          // the record is gone, or seems to be someone else's
)

// A Reading is what the sources hold of one subject now.
type Reading struct {
	Entity  *policy.Entity
	Subject *golden.Subject // only its rows from sources count
	Unread  []*policy.Record
	// Types has the types of each record's columns, as far as its source tells them. Only Misfit needs it.
	Types map[*policy.Record]map[string]query.Type
}

// Whole reports whether every source answered.
func (r Reading) Whole() bool { return len(r.Unread) == 0 }

// Gone reports whether it is certain that no source holds the subject.
func (r Reading) Gone() bool { return r.Whole() && len(r.fromSources().Rows) == 0 }

// Basis returns the basis of some changes.
func (r Reading) Basis(changes []Change) *Basis {
	b := new(Basis)
	var names, contacts []Mark
	for _, f := range r.Entity.Fields {
		switch {
		case slices.ContainsFunc(changes, func(c Change) bool { return c.Field == f.Leaf.Name }):
			b.Values = r.mark(b.Values, f, exact)
		case len(f.Leaf.Inner) > 0 || f.IsKey() || f.Person != "" || f.AboutRef != nil:
		case identifies(f):
			names = r.mark(names, f, golden.Cell.Key)
		case f.Class == policy.Contact || f.Class == policy.Address || f.Target != nil && f.Local == nil:
			contacts = r.mark(contacts, f, golden.Cell.Key)
		}
	}
	// People move house and change their numbers, so those count only where nothing better is held.
	if b.Person = names; names == nil {
		b.Person = contacts
	}
	return b
}

func identifies(f *policy.Field) bool {
	switch f.Namespace {
	case normalise.PersonName, normalise.PersonFirstName, normalise.PersonLastName, normalise.OrganisationName, normalise.DateOfBirth:
		return true
	case normalise.Address, normalise.Email, normalise.Phone:
		return false
	}
	return f.Target == nil && (f.Class == policy.PII || f.Class == policy.GovernmentID)
}

func (r Reading) mark(marks []Mark, f *policy.Field, text func(golden.Cell) string) []Mark {
	if sum := r.digest(f, text); sum != "" {
		return append(marks, Mark{f.Record.Source, f.Leaf.Name, sum})
	}
	return marks
}

// Judge compares the sources with the basis of some changes. A source that was not
// read contradicts nothing. Changes stored in version 1 have no basis, and are
// compared by their values before.
func (r Reading) Judge(basis *Basis, changes []Change) Verdict {
	if r.Gone() || basis != nil && !r.samePerson(basis.Person) {
		return OtherPerson
	}
	moved, mended := false, r.Whole()
	for _, c := range changes {
		after := digestOf(c.After.Value)
		for _, now := range r.movedValues(basis, c) {
			if moved = true; now != after {
				return ValueChanged
			}
		}
		mended = mended && digestOf(r.Golden(c.Field).Value) == after
	}
	if moved && mended {
		return Mended
	}
	return Unchanged
}

// movedValues returns the digests of a changed field's values that differ from the basis.
func (r Reading) movedValues(basis *Basis, c Change) (moved []string) {
	l := r.Entity.Leaf(c.Field)
	if l == nil {
		return nil
	}
	if basis == nil {
		now := digestOf(r.Golden(c.Field).Value)
		if now != digestOf(c.Before.Value) && !slices.ContainsFunc(l.Fields, r.unread) {
			moved = append(moved, now)
		}
		return moved
	}
	for _, f := range l.Fields {
		then := Mark{Source: f.Record.Source, Field: c.Field}
		if i := slices.IndexFunc(basis.Values, func(m Mark) bool { return m.Source == then.Source && m.Field == then.Field }); i >= 0 {
			then = basis.Values[i]
		}
		if now := r.digest(f, exact); now != then.Digest && !r.unread(f) {
			moved = append(moved, now)
		}
	}
	return moved
}

// samePerson reports whether no mark is contradicted, and not all have been emptied.
func (r Reading) samePerson(marks []Mark) bool {
	agreed, emptied := false, false
	for _, m := range marks {
		var f *policy.Field
		if l := r.Entity.Leaf(m.Field); l != nil {
			f = l.In(r.Entity.Record(m.Source))
		}
		if f == nil || r.unread(f) {
			continue
		}
		switch r.digest(f, golden.Cell.Key) {
		case m.Digest:
			agreed = true
		case "":
			emptied = true
		default:
			return false
		}
	}
	return agreed || !emptied || !r.Whole()
}

// Golden returns the value that a field has in the default view when nothing overrides it.
func (r Reading) Golden(field string) Held {
	l := r.Entity.Leaf(field)
	if l == nil {
		return Held{Value: record.NullValue()}
	}
	if cells := r.fromSources().Cells(nil, r.Entity, r.Entity.Views[0], l); len(cells) > 0 {
		return Held{Source: cells[0].Field.Record.Source, Value: cells[0].Value}
	}
	return Held{Source: l.Fields[0].Record.Source, Value: record.NullValue()}
}

func (r Reading) fromSources() *golden.Subject {
	s := *r.Subject
	s.Rows = slices.DeleteFunc(slices.Clone(s.Rows), func(row golden.Row) bool { return row.Origin != golden.FromSource })
	return &s
}

func (r Reading) unread(f *policy.Field) bool { return slices.Contains(r.Unread, f.Record) }

// digest sums up the values of a field in all of its source's rows.
func (r Reading) digest(f *policy.Field, text func(golden.Cell) string) string {
	var texts []string
	for i := range r.Subject.Rows {
		if row := &r.Subject.Rows[i]; row.Origin == golden.FromSource && row.Record == f.Record.Index {
			r.Subject.Walk(row.Holding(r.Entity, f.Slot.Attribute), func(c golden.Cell) {
				if c.Field == f && !c.Blank() {
					texts = append(texts, text(c))
				}
			})
		}
	}
	slices.Sort(texts)
	return digest(slices.Compact(texts)...)
}

func exact(c golden.Cell) string { return c.Value.Reveal() }

func digestOf(v record.Value) string {
	if !v.Scalar() || (golden.Cell{Value: v}).Blank() {
		return ""
	}
	return digest(v.Reveal())
}

// digest returns "" for no text.
func digest(texts ...string) string {
	if len(texts) == 0 {
		return ""
	}
	var quoted []byte
	for _, text := range texts {
		quoted = record.AppendString(quoted, text)
	}
	sum := sha256.Sum256(quoted)
	return base32.StdEncoding.EncodeToString(sum[:10])
}

// An Override is an approval that has not been withdrawn or found out of date.
// It may be used only if Reading.Judge finds the sources Unchanged.
type Override struct {
	ChangeID string
	Changes  []Change
	Basis    *Basis // nil if it was stored in version 1, until it is first reviewed

	Sequence uint64 // of its last event
}

// Due reports whether Review has anything to store about an override with this verdict.
func (o Override) Due(now Reading, v Verdict) bool {
	return v != Unchanged || o.Basis == nil && now.Whole()
}
