package task

import (
	"slices"

	"scrim/pipeline/model/record"
)

// A Ruling is what a steward said of one record of a merge.
type Ruling string

// The rulings.
const (
	Undecided Ruling = ""
	Same      Ruling = "same"  // as all others with this ruling, of which the first is kept
	Apart     Ruling = "apart" // not the same as any other
)

// A Member is one of the records of a merge.
type Member struct {
	ID record.Value `json:"id"`
	// Person says who the record was about. A ruling holds only while it still is.
	Person []Mark `json:"person"`
	Ruling Ruling `json:"ruling,omitempty"`
}

// MostMembers is the most records that one merge can have.
const MostMembers = 100

// Members are the records of a merge, the one to keep first.
type Members []Member

// Of returns the member that has an id, or the zero Member.
func (members Members) Of(id string) Member {
	if i := slices.IndexFunc(members, func(m Member) bool { return m.ID.Reveal() == id }); i >= 0 {
		return members[i]
	}
	return Member{}
}

// IDs returns the real ids of those that have one of some rulings or, given none, of all.
func (members Members) IDs(rulings ...Ruling) (ids []string) {
	for _, m := range members {
		if len(rulings) == 0 || slices.Contains(rulings, m.Ruling) {
			ids = append(ids, m.ID.Reveal())
		}
	}
	return ids
}

// Duplicates returns the real ids of those that were found to be the same as the first.
func (members Members) Duplicates() []string {
	same := members.IDs(Same)
	return same[min(1, len(same)):]
}

// Member returns the subject as it is now, for a merge.
func (r Reading) Member() Member { return Member{ID: r.Subject.ID, Person: r.Basis(nil).Person} }

// Is reports whether the subject exists, and is still whom a member was about.
func (r Reading) Is(m Member) bool { return !r.Gone() && r.samePerson(m.Person) }

// A Decision is a steward's rulings on one merge, which have not been withdrawn or found out of date.
type Decision struct {
	ChangeID string
	Members  Members
	Sequence uint64 // of its last event
}

// Judge compares an approved merge with the sources, given a reading of each member by id.
// It is Mended once the owning system has removed all the duplicates.
func (d Decision) Judge(now map[string]Reading) Verdict {
	duplicates := d.Members.Duplicates()
	if len(duplicates) == 0 {
		return Unchanged
	}
	left := slices.DeleteFunc(duplicates, func(id string) bool { return now[id].Gone() })
	switch {
	case len(left) == 0:
		return Mended
	case slices.ContainsFunc(append(left, d.Members[0].ID.Reveal()), func(id string) bool { return !now[id].Is(d.Members.Of(id)) }):
		return OtherPerson
	}
	return Unchanged
}

// Merges is all that stewards have decided about one entity's duplicates. It is immutable, and its zero value has no decision.
type Merges struct {
	Decisions []Decision // oldest first

	about  map[string][]*Decision // by the id of each member with a ruling
	parent map[string]string      // from a duplicate's id towards that of the record which is kept
}

// NewMerges works out what follows from some decisions, oldest first. Merges that share a record make one, so no record is its own duplicate.
func NewMerges(decisions []Decision) Merges {
	m := Merges{decisions, map[string][]*Decision{}, map[string]string{}}
	for i := range decisions {
		d := &decisions[i]
		for _, id := range d.Members.IDs(Same, Apart) {
			m.about[id] = append(m.about[id], d)
		}
		m.join(d.Members.IDs(Same))
	}
	return m
}

// join keeps the first of some records, unless that is already the duplicate of a record which is not among them.
func (m Merges) join(same []string) {
	if len(same) < 2 {
		return
	}
	roots := make([]string, len(same))
	for i, id := range same {
		roots[i] = m.Kept(id)
	}
	kept := roots[0]
	if slices.Contains(same, kept) {
		kept = same[0]
	}
	for _, root := range roots {
		m.parent[root] = kept
	}
	delete(m.parent, kept)
}

// Kept returns the id of the record that one is a duplicate of, or else its own.
func (m Merges) Kept(id string) string {
	for m.parent[id] != "" {
		id = m.parent[id]
	}
	return id
}

// About returns the decisions that have a ruling on a record.
func (m Merges) About(id string) []*Decision { return m.about[id] }

// Standing returns those of a subject's decisions that were about the person whom it is now.
func (m Merges) Standing(now Reading) Standing {
	s := Standing{ID: now.Subject.ID.Reveal()}
	s.Kept = s.ID
	for _, d := range m.about[s.ID] {
		if member := d.Members.Of(s.ID); now.Is(member) {
			s.decisions, s.Merged = append(s.decisions, d), s.Merged || member.Ruling == Same
		}
	}
	if s.Merged {
		s.Kept = m.Kept(s.ID)
	}
	return s
}

// A Standing is what holds of one record now.
type Standing struct {
	ID     string
	Merged bool   // it is part of an approved merge
	Kept   string // the id of the record that it is a duplicate of, or else its own

	decisions []*Decision
}

// ApartFrom reports whether a steward has said that two records are not the same.
func (s Standing) ApartFrom(other Standing) bool {
	return s.Kept != other.Kept && slices.ContainsFunc(s.decisions, func(d *Decision) bool {
		return slices.Contains(other.decisions, d) && (d.Members.Of(s.ID).Ruling == Apart || d.Members.Of(other.ID).Ruling == Apart)
	})
}

// StillOpen splits a group of likely duplicates into those about which a steward has yet to decide, and returns the places of their
// members. Of records that are merged only one takes part, and records that are apart are never together.
func StillOpen(group []Standing) (open [][]int) {
	merged := map[string][]Standing{} // by the record that is kept
	for _, s := range group {
		merged[s.Kept] = append(merged[s.Kept], s)
	}
	apart := func(a, b Standing) bool {
		return slices.ContainsFunc(merged[a.Kept], func(s Standing) bool { return slices.ContainsFunc(merged[b.Kept], s.ApartFrom) })
	}
	for i, s := range group {
		one := merged[s.Kept]
		if s.ID != one[max(0, slices.IndexFunc(one, func(s Standing) bool { return s.ID == s.Kept }))].ID {
			continue
		}
		at := slices.IndexFunc(open, func(places []int) bool {
			return !slices.ContainsFunc(places, func(place int) bool { return apart(s, group[place]) })
		})
		if at < 0 {
			at, open = len(open), append(open, nil)
		}
		open[at] = append(open[at], i)
	}
	return slices.DeleteFunc(open, func(places []int) bool { return len(places) < 2 })
}
