package golden

import "iter"

// Surplus counts the subject's rows that share their key with an earlier row of the same record.
func (s *Subject) Surplus() (n int) {
	for i := range s.Rows {
		if s.isSurplus(i) {
			n++
		}
	}
	return n
}

func (s *Subject) isSurplus(i int) bool {
	return i > 0 && s.Rows[i].Origin == FromSource && s.Rows[i-1].Origin == FromSource && s.Rows[i].Record == s.Rows[i-1].Record
}

// Readings yields the subject and then, for each surplus row, the subject as it would be if that
// row were the only one of its record. Each is valid until the next.
func (s *Subject) Readings() iter.Seq[*Subject] {
	return func(yield func(*Subject) bool) {
		if !yield(s) || s.Surplus() == 0 {
			return
		}
		other, first := *s, 0
		other.Rows = nil
		for i, row := range s.Rows {
			if !s.isSurplus(i) {
				other.Rows = append(other.Rows, row)
			}
		}
		for i, row := range s.Rows {
			if !s.isSurplus(i) {
				first++
				continue
			}
			kept := other.Rows[first-1]
			other.Rows[first-1], other.whole = row, s
			if !yield(&other) {
				return
			}
			other.Rows[first-1] = kept
		}
	}
}
