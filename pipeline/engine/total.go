package engine

import (
	"slices"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/total"
)

// A Total asks for a page of the groups of the subjects that meet a filter, each with some measures.
type Total struct {
	// Search has the filter of the subjects, and the order and page of the groups. Its Sort names columns.
	Search   Search
	Groups   []Group
	Measures []Measure
	Having   query.Filter // names columns
}

// A Group is a path by whose released value records are grouped. By, if held, is a total.Bucket.
type Group struct {
	Name, Path string
	By         record.Value
}

// A Measure is one figure for each group. Of is a path or arithmetic on paths. Without an Op,
// it is arithmetic on the columns before it.
type Measure struct {
	Name, Of string
	Op       total.Op
	Filter   query.Filter
}

// Columns returns the names of the groups, and then those of the measures.
func (t *Total) Columns() (names []string) {
	for _, g := range t.Groups {
		names = append(names, g.Name)
	}
	for _, m := range t.Measures {
		names = append(names, m.Name)
	}
	return names
}

// An Operand is a path, or arithmetic on paths, from one entity.
type Operand struct {
	*total.Expression
	Reaches []*policy.Reach // one for each of the Paths
}

// ParseOperand reads an operand. It fails as total.Parse does.
func ParseOperand(e *policy.Entity, text string) (Operand, error) {
	expression, err := total.Parse(text, func(name string) bool { return e.Reach(name) != nil })
	if err != nil {
		return Operand{}, err
	}
	o := Operand{Expression: expression}
	for _, path := range expression.Paths {
		o.Reaches = append(o.Reaches, e.Reach(path))
	}
	return o, nil
}

// ParseColumns reads the name of a column, or arithmetic on some.
func ParseColumns(text string, columns []string) (*total.Expression, error) {
	return total.Parse(text, func(name string) bool { return slices.Contains(columns, name) })
}
