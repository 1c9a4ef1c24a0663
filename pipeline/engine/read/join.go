package read

import (
	"slices"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// localKeys maps ids of an entity to their keys in a joined record.
func (r *tables) localKeys(joined *policy.Record, ids []string) (map[string][]string, bool) {
	via := joined.Join.Via
	rows, ok := r.lookupKeys(via, ids)
	keys := map[string][]string{}
	for _, row := range rows {
		id := keyOf(via, row)
		keys[id] = append(keys[id], record.ID(row.At(joined.Join.Field...)))
	}
	return keys, ok
}

// entityIDs maps keys of a joined record to the ids of its entity.
func (r *tables) entityIDs(joined *policy.Record, keys []string) (map[string][]string, bool) {
	via, field := joined.Join.Via, joined.Join.Field
	rows, ok := r.lookup(via, maxRecords, query.Match{Field: field.Column(), IDs: distinct(keys)})
	ids := map[string][]string{}
	for _, row := range rows {
		if key, id := record.ID(row.At(field...)), keyOf(via, row); id != "" && !slices.Contains(ids[key], id) {
			ids[key] = append(ids[key], id)
		}
	}
	return ids, ok
}

// idsOf returns the subjects that some of a record's documents belong to.
func (r *tables) idsOf(from *policy.Record, documents []record.Value) ([]string, bool) {
	keys := make([]string, len(documents))
	for i, document := range documents {
		keys[i] = keyOf(from, document)
	}
	if from.Join == nil {
		return distinct(keys), true
	}
	byKey, ok := r.entityIDs(from, keys)
	var ids []string
	for _, some := range byKey {
		ids = append(ids, some...)
	}
	return distinct(ids), ok
}

// heldAs returns what a field holds when it refers to one of ids.
func (r *tables) heldAs(f *policy.Field, ids []string) ([]string, bool) {
	if f.Local == nil {
		return ids, true
	}
	byID, ok := r.localKeys(f.Local, ids)
	var keys []string
	for _, some := range byID {
		keys = append(keys, some...)
	}
	return distinct(keys), ok
}

// translateRefs replaces each ref that holds a joined record's key with the id
// that it stands for, so that it gets that subject's pseudonym.
func (r *tables) translateRefs(e *policy.Entity, subjects []*Subject) {
	for _, f := range e.Fields {
		if f.Local == nil {
			continue
		}
		each := func(visit func(*Subject, *record.Value)) {
			for _, s := range subjects {
				for _, row := range s.Rows {
					if row.Record == f.Record.Index && row.Origin == golden.FromSource && row.Values[f.Slot.Index].Scalar() {
						visit(s, &row.Values[f.Slot.Index])
					}
				}
			}
		}
		var keys []string
		each(func(_ *Subject, v *record.Value) { keys = append(keys, record.ID(*v)) })
		ids, ok := r.entityIDs(f.Local, keys)
		each(func(s *Subject, v *record.Value) {
			s.addKey(*v)
			switch key := record.ID(*v); {
			case !ok:
				*v = record.Value{}
				s.down.add(f.Record)
			case len(ids[key]) == 1:
				*v = record.StringValue(ids[key][0])
			default: // nobody's, or several people's: an id that is no subject's
				*v = record.StringValue(f.Local.Source + ":" + key)
			}
		})
	}
}
