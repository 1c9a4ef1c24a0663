package fetch

import (
	"cmp"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/tool"
)

// describe reads the types of the fields that the reply will list, and checks
// that a resource or prompt exists.
func (r *reader) describe() error {
	switch name := r.call.Parsed.ID.Reveal(); r.call.Tool.Name {
	case tool.Name(tool.ReadResource):
		_, ok := tool.Resources(r.Policy).Get(name)
		r.facts.Missing = !ok
	case tool.Name(tool.GetPrompt):
		_, ok := r.Policy.Spec.Prompts.Get(name)
		r.facts.Missing = !ok
	case tool.GetEntity, tool.DescribeEntityModel:
		for _, e := range r.Policy.Entities {
			if r.call.Access.Grant(e) == nil || r.call.Entity != nil && r.call.Entity != e {
				continue
			}
			for field, kind := range r.types(e) {
				if kind != "" {
					r.call.Set.Types = append(r.call.Set.Types, golden.Typed{Entity: e.Index, Field: field, Type: kind})
				}
			}
		}
	}
	return nil
}

// types returns the type of each of an entity's fields.
func (r *reader) types(e *policy.Entity) []query.Type {
	types := make([]query.Type, len(e.Fields))
	inParallel(len(e.Records), func(i int) {
		known := r.schema(e.Records[i])
		for _, f := range e.Records[i].Fields {
			types[f.Index] = declaredOr(known, f)
		}
	})
	return types
}

func (r *reader) typeOf(f *policy.Field) query.Type { return declaredOr(r.schema(f.Record), f) }

func (r *reader) schema(from *policy.Record) (known map[string]query.Type) {
	r.ask(from, func(t query.Table) (_ int, err error) {
		known, err = t.Types(r.ctx)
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
