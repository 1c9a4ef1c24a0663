package file

import (
	"context"
	"slices"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// Every implements query.Inspector. It looks at all rows, once for each version of the file.
func (t *table) Every(ctx context.Context, field string, _ query.Filter, test func(record.Value) bool) (bool, error) {
	s, err := t.snapshot(ctx)
	if err != nil {
		return false, err
	}
	s.mu.Lock()
	if s.irregular[field] == nil {
		s.irregular[field] = start(func() ([]record.Value, error) { return s.listIrregular(field), nil })
	}
	listed := s.irregular[field]
	s.mu.Unlock()
	values, err := listed.wait(ctx)
	return err == nil && len(values) < query.MostInspected && !slices.ContainsFunc(values, func(v record.Value) bool { return !test(v) }), err
}

func (s *snapshot) listIrregular(name string) (values []record.Value) {
	field, seen := s.field(name), map[string]bool{}
	for _, row := range s.byKey {
		if v := field(row); !seen[v.Reveal()] && !query.Regular(v) && len(values) < query.MostInspected {
			values, seen[v.Reveal()] = append(values, v), true
		}
	}
	return values
}
