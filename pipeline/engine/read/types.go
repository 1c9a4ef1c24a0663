package read

import (
	"cmp"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
)

// Types returns the type of each of an entity's fields.
func (r *tables) Types(e *policy.Entity) []query.Type {
	types := make([]query.Type, len(e.Fields))
	inParallel(len(e.Records), func(i int) {
		known := r.schema(e.Records[i])
		for _, f := range e.Records[i].Fields {
			types[f.Index] = declaredOr(known, f)
		}
	})
	return types
}

func (r *tables) typeOf(f *policy.Field) query.Type { return declaredOr(r.schema(f.Record), f) }

func (r *tables) schema(from *policy.Record) (known map[string]query.Type) {
	r.ask(from, func(t query.Table) (_ int, err error) {
		known, err = t.Types(r.Ctx)
		return 0, err
	})
	return known
}

func declaredOr(known map[string]query.Type, f *policy.Field) query.Type {
	if f.Layout != "" {
		return query.TypeDate
	}
	return cmp.Or(f.Type, known[f.Path.Column()])
}
