package read

import (
	"scrim/pipeline/engine"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// Seek visits the subjects that the caller may see and whose real values may pass a filter: all that do, and perhaps more.
// It heeds no search grant, so it is only for a caller who may see real values. A source that cannot be searched yields none.
func (r *Session) Seek(e *policy.Entity, where query.Filter, visit func(*Subject)) {
	f := r.newFinder(e, e.Views[0], new(query.Filter))
	f.also, f.literal, f.paging = where, false, engine.Paging{Limit: 1}
	f.judge = func(s *Subject) ([]record.Value, bool) {
		visit(s)
		return nil, false
	}
	f.run()
	r.Facts.Unsupported, r.Facts.Missing = false, false
}
