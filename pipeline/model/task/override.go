package task

// An Override is an approval that has not been withdrawn or found out of date.
// It may be used only if Reading.Judge finds the sources Unchanged.
type Override struct {
	ChangeID string
	Changes  []Change
	Basis    *Basis // nil if it was stored in version 1, until it is first reviewed

	Sequence uint64 // of its last event
}

// Due reports whether Review has anything to store about an override with this verdict.
func (o Override) Due(now Reading, v Verdict) bool {
	return v != Unchanged || o.Basis == nil && now.Whole()
}
