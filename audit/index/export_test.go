package index

// WithBlockSize lets a short log have many blocks.
func (x *Index) WithBlockSize(events int64) *Index {
	x.size = events
	return x
}
