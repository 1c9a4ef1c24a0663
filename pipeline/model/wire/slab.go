package wire

// A Slab hands out many small slices from few allocations. Its zero value is
// ready. Whatever keeps one of the slices keeps its neighbours too.
type Slab[T any] struct {
	first []T // what Reset keeps
	free  []T
	taken int
}

// Reset takes back all that was handed out, which must be out of use, and makes
// room for as much again in one piece.
func (s *Slab[T]) Reset() {
	if s.taken > len(s.first) {
		s.first = make([]T, s.taken)
	} else {
		clear(s.first[:s.taken])
	}
	s.free, s.taken = s.first, 0
}

// Take returns n zero values, in a slice that cannot grow into the next.
func (s *Slab[T]) Take(n int) []T {
	const mostSpare = 512
	if n == 0 {
		return nil
	}
	if n > len(s.free) {
		s.free = make([]T, max(n, min(s.taken, mostSpare)))
	}
	taken := s.free[:n:n]
	s.free, s.taken = s.free[n:], s.taken+n
	return taken
}
