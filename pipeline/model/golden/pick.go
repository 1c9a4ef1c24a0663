package golden

import (
	"strconv"
	"time"
	"unicode/utf8"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
)

// A Holding is one row's value of an attribute. The zero Holding is absent.
type Holding struct {
	Row   *Row
	Slot  *policy.Slot
	Value record.Value
}

// Holding returns the row's value of an attribute of its entity.
func (r *Row) Holding(e *policy.Entity, a *policy.Attribute) Holding {
	slot := e.Records[r.Record].Slot(a)
	if slot == nil || r.Values[slot.Index].Kind() == record.Absent {
		return Holding{}
	}
	return Holding{r, slot, r.Values[slot.Index]}
}

// Pick returns the value of an attribute that survives in a view.
//
// A steward's override wins in every master view. Otherwise null never beats a
// value. Precedence looks only at each source's first row, so that a record is
// not pieced together from unrelated rows; the other rules look at all.
func (s *Subject) Pick(e *policy.Entity, view *policy.View, a *policy.Attribute) Holding {
	choice := view.Choices[a.Index]
	if choice == nil {
		return Holding{}
	}
	for i := range s.Rows {
		if row := &s.Rows[i]; row.Origin == FromSteward && view.Instance == nil {
			if h := row.Holding(e, a); h.Row != nil {
				return h
			}
		}
	}
	var null Holding
	var held []Holding
	for _, r := range choice.Records {
		for i := range s.Rows {
			row := &s.Rows[i]
			if row.Record != r.Index || row.Origin != FromSource {
				continue
			}
			switch h := row.Holding(e, a); {
			case h.Value.Held() && choice.Rule == policy.Precedence:
				return h
			case h.Value.Held():
				held = append(held, h)
			case null.Row == nil:
				null = h
			}
			if choice.Rule == policy.Precedence {
				break
			}
		}
	}
	if held == nil {
		return null
	}
	return survivor(e, choice.Rule, held)
}

// survivor returns the first of held that no other beats.
func survivor(e *policy.Entity, rule policy.Survivorship, held []Holding) Holding {
	beats := func(a, b int) bool {
		return utf8.RuneCountInString(held[a].text()) > utf8.RuneCountInString(held[b].text())
	}
	switch rule {
	case policy.MostRecent:
		beats = func(a, b int) bool { return held[a].Row.updated(e).After(held[b].Row.updated(e)) }
	case policy.MostFrequent:
		keys, votes := make([]string, len(held)), map[string]int{}
		for i, h := range held {
			if keys[i] = h.text(); h.Slot.Shape.Field != nil {
				keys[i] = Cell{Field: h.Slot.Shape.Field, Value: h.Value}.Key()
			}
			votes[keys[i]]++
		}
		beats = func(a, b int) bool { return votes[keys[a]] > votes[keys[b]] }
	}
	best := 0
	for i := range held {
		if beats(i, best) {
			best = i
		}
	}
	return held[best]
}

func (h Holding) text() string {
	if h.Value.Scalar() {
		return h.Value.Reveal()
	}
	return string(record.AppendJSON(nil, h.Value))
}

// updated reads when a row last changed: an ISO time, a date in its field's
// layout, or Unix time in seconds or milliseconds. Unknown is oldest.
func (r *Row) updated(e *policy.Entity) time.Time {
	text := r.Updated.Reveal()
	if t, ok := query.Instant(text); ok {
		return t
	}
	var form normalise.Form
	holder := e.Records[r.Record]
	for _, f := range holder.Fields {
		if f.Path.String() == holder.Updated.String() {
			form = f.Form
		}
	}
	if date, ok := normalise.Date(text, form); ok {
		t, _ := query.Instant(date)
		return t
	}
	n, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil:
		return time.Time{}
	case n < 1e11: // as milliseconds, that would be before 1974
		n *= 1000
	}
	return time.UnixMilli(int64(n))
}

// Cells returns the held values of a field in a view: at most one, unless the
// field is inside an array.
func (s *Subject) Cells(dst []Cell, e *policy.Entity, view *policy.View, l *policy.Leaf) []Cell {
	h := s.Pick(e, view, l.Attribute)
	if len(l.Inner) == 0 {
		if h.Value.Scalar() {
			dst = append(dst, s.Cell(h))
		}
		return dst
	}
	var found []Cell
	s.Walk(h, func(c Cell) {
		if c.Field.Leaf == l {
			found = append(found, c)
		}
	})
	return append(dst, found...)
}

// Several reports whether a record of the view has more than one row for the subject.
func (s *Subject) Several(view *policy.View, r *policy.Record) bool {
	n := 0
	for i := 0; i < len(s.Rows) && n < 2; i++ {
		if s.Rows[i].Record == r.Index && s.Rows[i].Origin == FromSource {
			n++
		}
	}
	return n > 1 && (view.Instance == nil || view.Instance == r)
}

// Within is Holding for an attribute that the view has, and absent for any other.
func (r *Row) Within(e *policy.Entity, view *policy.View, a *policy.Attribute) Holding {
	if view.Choices[a.Index] == nil {
		return Holding{}
	}
	return r.Holding(e, a)
}
