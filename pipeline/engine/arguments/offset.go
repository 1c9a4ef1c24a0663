package arguments

import "math"

// Offset reads how many items to skip.
func (r *Reader) Offset(name string) int {
	offset, ok := integer(r.Value(name), 0, math.MaxInt32)
	r.Require(ok, "pagination", name+" is a whole number from 0, such as the nextOffset of the reply before.")
	return offset
}
