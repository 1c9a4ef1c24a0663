package classify

import (
	"hash/crc32"
	"slices"

	"scrim/pipeline/model/record"
)

const (
	mostKept = 500  // distinct values of one field
	stretch  = 1000 // values that are judged together
)

// distinct keeps every different value of a field or, past mostKept, an even draw
// from them, to which a value's place among the rows makes no difference.
type distinct struct {
	values []record.Value
	seen   map[string]bool
	mask   uint32 // a value is kept if its checksum has none of these bits
}

func (d *distinct) drawn(v record.Value) bool {
	return d.mask == 0 || crc32.ChecksumIEEE([]byte(v.Reveal()))&d.mask == 0
}

func (d *distinct) add(v record.Value) {
	if !d.drawn(v) || d.seen[v.Reveal()] {
		return
	}
	if d.seen == nil {
		d.seen = map[string]bool{}
	}
	d.values, d.seen[v.Reveal()] = append(d.values, v), true
	if len(d.values) > mostKept {
		d.mask = d.mask<<1 | 1
		d.values = slices.DeleteFunc(d.values, func(v record.Value) bool { return !d.drawn(v) })
	}
}

// A Screen looks for personal data in all the values of one field. It judges them a
// stretch at a time, so that years of clean rows cannot outweigh last month's.
// The zero value is ready.
type Screen struct {
	waiting []record.Value
	found   string
}

// Add takes the field's next value.
func (s *Screen) Add(v record.Value) {
	if s.found != "" || !v.Scalar() {
		return
	}
	s.waiting = append(s.waiting, v)
	if len(s.waiting) == 2*stretch { // one is held back, so that the last few values are not judged alone
		s.found = examine(s.waiting[:stretch]).personal()
		s.waiting = slices.Delete(s.waiting, 0, stretch)
	}
}

// Personal says what personal data the values seem to hold, such as "e-mail addresses", or is "".
func (s *Screen) Personal() string {
	if s.found != "" {
		return s.found
	}
	return examine(s.waiting).personal()
}
