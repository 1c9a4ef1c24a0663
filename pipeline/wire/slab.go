package wire

// A Slab hands out many small slices from few allocations. Its zero value is
// ready. Whatever keeps one of the slices keeps its neighbours too.
type Slab[T any] struct {
	free  []T
	taken int
}

// Take returns n zero values, in a slice that cannot grow into the next.
func (s *Slab[T]) Take(n int) []T {
	const mostSpare = 512
	if n > len(s.free) {
		s.free = make([]T, max(n, min(s.taken, mostSpare)))
	}
	taken := s.free[:n:n]
	s.free, s.taken = s.free[n:], s.taken+n
	return taken
}
