package read

import (
	"cmp"
	"slices"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// records is a set of one entity's records.
type records uint64

const allRecords = ^records(0)

func (set records) has(r *policy.Record) bool { return set&(1<<r.Index) != 0 }
func (set *records) add(r *policy.Record)     { *set |= 1 << r.Index }

// A Subject is a golden.Subject while it is being read.
type Subject struct {
	golden.Subject
	key record.Value // the id as a source types it, for sorting

	have    records // whose rows are all here
	down    records // which could not be read
	unfit   records // with a row that does not fit its declaration
	links   []link
	edges   []edge
	counted bool // among a total's surplus rows

	firstRow [1]golden.Row // saves most subjects an allocation

	place int // in the Set, from 1; 0 until it is released
	bytes int
}

// A link is a subject's key in a joined record.
type link struct {
	joined *policy.Record
	key    string
}

func newSubject(e *policy.Entity, id string) *Subject {
	s := &Subject{Subject: golden.Subject{Entity: e.Index, ID: record.StringValue(id)}}
	s.Rows = s.firstRow[:0]
	return s
}

func newSubjects(e *policy.Entity, ids []string) []*Subject {
	subjects := make([]*Subject, len(ids))
	for i, id := range ids {
		subjects[i] = newSubject(e, id)
	}
	return subjects
}

// In reports whether a source of the view holds the subject.
func (s *Subject) In(view *policy.View) bool {
	return slices.ContainsFunc(s.Rows, func(row golden.Row) bool {
		return row.Origin == golden.FromSource && (view.Instance == nil || row.Record == view.Instance.Index)
	})
}

// attach adds one of a record's documents to the subject.
func (s *Subject) attach(from *policy.Record, document record.Value) {
	row, fits := golden.Bind(from, document)
	if s.Rows = append(s.Rows, row); !fits {
		s.unfit.add(from)
	}
	if from.Join != nil || len(from.Key) > 1 {
		for _, path := range from.Key {
			if !slices.ContainsFunc(from.Fields, func(f *policy.Field) bool { return slices.Equal(f.Path, path) }) {
				s.addKey(document.At(path...))
			}
		}
	}
	if from.Join != nil {
		return
	}
	if !s.key.Held() {
		s.key = sortKey(from, document)
	}
	for _, other := range from.Entity.Records {
		if other.Join != nil && other.Join.Via == from {
			s.links = append(s.links, link{other, record.ID(document.At(other.Join.Field...))})
		}
	}
}

// addKey notes another id that the subject's text must not give away.
func (s *Subject) addKey(key record.Value) {
	if n := len(s.OtherKeys); n == 0 || !s.OtherKeys[n-1].Equal(key) {
		s.OtherKeys = append(s.OtherKeys, key)
	}
}

// keyOf returns the canonical key of a document, or "" if it has none.
func keyOf(from *policy.Record, document record.Value) string {
	if len(from.Key) == 1 {
		return record.ID(document.At(from.Key[0]...))
	}
	return record.CompositeID(sortKey(from, document).Items())
}

func sortKey(from *policy.Record, document record.Value) record.Value {
	part := func(path policy.Path) record.Value {
		v := document.At(path...)
		if v.Kind() == record.String {
			v = record.StringValue(record.ID(v))
		}
		return v
	}
	if len(from.Key) == 1 {
		return part(from.Key[0])
	}
	parts := make([]record.Value, len(from.Key))
	for i, path := range from.Key {
		parts[i] = part(path)
	}
	return record.ArrayValue(parts)
}

// byKey asks for the rows that have some canonical keys.
func byKey(from *policy.Record, keys []string) []query.Match {
	by := make([]query.Match, len(from.Key))
	for i, path := range from.Key {
		by[i].Field = path.Column()
	}
	if len(by) == 1 {
		by[0].IDs = keys
		return by
	}
	for _, key := range keys {
		if parts, _ := record.Parse([]byte(key)); len(parts.Items()) == len(by) {
			for i, part := range parts.Items() {
				by[i].IDs = append(by[i].IDs, part.Reveal())
			}
		}
	}
	for i := range by {
		by[i].IDs = distinct(by[i].IDs)
	}
	return by
}

// distinct sorts ids and drops the repeated and the empty.
func distinct(ids []string) []string {
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" })
}

// A loader makes subjects of the rows that tables give, and applies overrides and row rules to them.
type loader struct{ *tables }

// load returns one subject for each id, with the rows that exist.
func (r *loader) load(e *policy.Entity, ids []string, wanted records) []*Subject {
	subjects := newSubjects(e, ids)
	r.fill(e, subjects, wanted)
	return subjects
}

// A batch is the read of one record for many subjects.
type batch struct {
	from     *policy.Record
	subjects []*Subject
	rows     []record.Value
	owners   map[string][]*Subject // by the record's key; nil for one subject under its own
	ok       bool
}

// fill gives subjects the wanted records and their overrides. It is called once for a subject.
func (r *loader) fill(e *policy.Entity, subjects []*Subject, wanted records) {
	overrides := r.overriddenAmong(e, subjects)
	if overrides == nil || wanted == 0 {
		r.readRows(e, subjects, wanted)
		return
	}
	r.readRows(e, subjects, allRecords) // any source may show that an override is out of date
	r.override(e, subjects, overrides)
}

// readRows reads the wanted records that subjects lack, each in one lookup and all in parallel.
func (r *loader) readRows(e *policy.Entity, subjects []*Subject, wanted records) {
	// A record joined through another's field waits for a second round.
	waits := func(from *policy.Record) bool { return from.Join != nil && from.Join.Via.Index >= 0 }
	for _, from := range e.Records {
		if wanted.has(from) && waits(from) {
			wanted.add(from.Join.Via)
		}
	}
	for _, second := range [...]bool{false, true} {
		var batches []batch
		for _, from := range e.Records {
			if !wanted.has(from) || waits(from) != second {
				continue
			}
			lacking := subjects
			if has := func(s *Subject) bool { return s.have.has(from) }; slices.ContainsFunc(subjects, has) {
				lacking = slices.DeleteFunc(slices.Clone(subjects), has)
			}
			if len(lacking) > 0 {
				batches = append(batches, batch{from: from, subjects: lacking})
			}
		}
		if len(batches) > 0 {
			inParallel(len(batches), func(i int) { r.read(&batches[i]) })
		}
		for i := range batches {
			b := &batches[i]
			if b.apply(); b.from.Join != nil && b.subjects[0].down.has(b.from) {
				r.sources[b.from.SourceIndex].blockedBy = &r.sources[b.from.Join.Via.SourceIndex]
			}
		}
	}
	r.translateRefs(e, subjects)
	for _, s := range subjects {
		slices.SortStableFunc(s.Rows, func(a, b golden.Row) int { return cmp.Compare(a.Record, b.Record) })
	}
}

func (r *loader) read(b *batch) {
	keys := make([]string, len(b.subjects))
	for i, s := range b.subjects {
		keys[i] = s.ID.Reveal()
	}
	if join := b.from.Join; join != nil || len(keys) > 1 {
		b.owners = make(map[string][]*Subject, len(keys))
		var local map[string][]string
		if join != nil && join.Via.Index < 0 {
			var ok bool
			if local, ok = r.localKeys(b.from, keys); !ok {
				return
			}
		}
		keys = keys[:0]
		own := func(key string, s *Subject) {
			owners := b.owners[key]
			if owners == nil && key != "" {
				keys = append(keys, key)
			}
			if !slices.Contains(owners, s) {
				b.owners[key] = append(owners, s)
			}
		}
		for _, s := range b.subjects {
			if join == nil {
				own(s.ID.Reveal(), s)
			}
			for _, key := range local[s.ID.Reveal()] {
				own(key, s)
			}
			for _, l := range s.links {
				if l.joined == b.from {
					own(l.key, s)
				}
			}
		}
	}
	b.rows, b.ok = r.lookupKeys(b.from, keys)
}

// apply gives each row to the subject whose key it has, and to no other.
func (b *batch) apply() {
	for _, document := range b.rows {
		switch key := keyOf(b.from, document); {
		case key == "":
		case b.owners != nil:
			for _, s := range b.owners[key] {
				s.attach(b.from, document)
			}
		case key == b.subjects[0].ID.Reveal():
			b.subjects[0].attach(b.from, document)
		}
	}
	for _, s := range b.subjects {
		if join := b.from.Join; !b.ok || join != nil && join.Via.Index >= 0 && s.down.has(join.Via) {
			s.down.add(b.from)
		}
	}
}
