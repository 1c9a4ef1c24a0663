package arguments

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"scrim/audit/event"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/total"
)

// Limits on a total.
const (
	maxGroups     = 8
	maxMeasures   = 32
	maxColumnName = 200
)

var (
	groupHint   = fmt.Sprintf(`groupBy has up to %d paths, or {"field": …, "by": …, "as": …}. For by, %v.`, maxGroups, total.ErrBucket)
	measureHint = fmt.Sprintf(`measures has up to %d of {"op": …, "of": …, "filter": …, "as": …}. op is count, countDistinct, sum, avg, min, max `+
		"or median, and only count can do without of. With no op, of is arithmetic on earlier columns.", maxMeasures)
)

const (
	grainHint = "Arithmetic can follow only one chain of relations that lead to many, and no array. Make two measures, and a third without op."
	nameHint  = "Each column needs a name of its own, of up to 200 bytes: give it one with as."
)

// Total reads the arguments filter, groupBy, measures, having and sort. With no measure, records are counted.
func (r *Reader) Total() (t engine.Total) {
	t.Search.Filter = r.Filter("filter")
	groups, ok := List(r.Value("groupBy"), maxGroups)
	r.Require(ok, "groupBy", groupHint)
	for _, item := range groups {
		t.Groups = append(t.Groups, r.group(item))
	}
	measures, ok := List(r.Value("measures"), maxMeasures)
	r.Require(ok, "measures", measureHint)
	if len(measures) == 0 {
		measures = append(measures, record.StringValue(string(total.Count)))
	}
	for _, item := range measures {
		t.Measures = append(t.Measures, r.measure(item, t.Columns()))
	}
	columns := t.Columns()
	for i, name := range columns {
		r.Require(len(name) <= maxColumnName && !slices.Contains(columns[:i], name), "as", nameHint)
	}
	t.Having = r.tree(r.Value("having"), 0, func(v record.Value, _ int) query.Filter {
		test := query.Filter{Field: r.column(v.At("field"), columns), Computed: true}
		if present(v.At("otherField")) {
			test.Other = r.column(v.At("otherField"), columns)
		}
		return r.comparison(test, v)
	})
	t.Search.Sort = r.order(r.Value("sort"), func(v record.Value) string { return r.column(v, columns) })
	return t
}

// column reads the name of a column, or arithmetic on some.
func (r *Reader) column(v record.Value, columns []string) string {
	_, err := engine.ParseColumns(v.Reveal(), columns)
	r.Require(err == nil, "column", "having, sort and a measure without op name columns: each by its as, or else as the reply's columns has it.")
	return v.Reveal()
}

func (r *Reader) group(item record.Value) (g engine.Group) {
	options, isObject := Object(item, "field", "by", "as")
	g.Path = item.Reveal()
	if isObject {
		g.Path, g.Name = options.At("field").Reveal(), options.At("as").Reveal()
	}
	if !r.Require(g.Path != "", "groupBy", groupHint) {
		return g
	}
	reach := r.reach(r.root(), g.Path)
	if reach == nil {
		return g
	}
	shape, usage := g.Path, event.Grouped
	if present(options.At("by")) {
		bucket, err := total.ParseBucket(options.At("by"))
		r.Require(err == nil, "groupBy", groupHint)
		g.By, shape, usage = options.At("by"), shape+" by "+bucket.Shape(), event.Measured
	}
	r.use(r.root(), reach, usage)
	r.Facts.Groups, g.Name = append(r.Facts.Groups, shape), cmp.Or(g.Name, g.Path)
	return g
}

func (r *Reader) measure(item record.Value, columns []string) (m engine.Measure) {
	options, isObject := Object(item, "op", "of", "filter", "as")
	op := item
	if isObject {
		op, m.Of, m.Name = options.At("op"), strings.TrimSpace(options.At("of").Reveal()), options.At("as").Reveal()
	}
	if !present(op) && m.Of != "" && r.Require(!present(options.At("filter")), "measures", measureHint) {
		r.Facts.Measures = append(r.Facts.Measures, "of other columns")
		return engine.Measure{Name: cmp.Or(m.Name, m.Of), Of: r.column(options.At("of"), columns)}
	}
	var known bool
	if m.Op, known = Word(op, total.Ops...); m.Of == "*" && m.Op == total.Count {
		m.Of = ""
	}
	if !r.Require(known && (m.Of != "" || m.Op == total.Count), "measures", measureHint) {
		return m
	}
	shape, name := string(m.Op), string(m.Op)
	if m.Of != "" {
		shape, name = shape+"("+r.measured(m)+")", name+"("+m.Of+")"
	}
	m.Name, m.Filter = cmp.Or(m.Name, name), r.filterIn(r.root(), options.At("filter"), 0)
	if r.Facts.Defect == "" {
		r.Facts.Measures = append(r.Facts.Measures, shape)
	}
	return m
}

// measured checks what a measure is of, and returns that without its numbers.
func (r *Reader) measured(m engine.Measure) string {
	usage := event.Measured
	if m.Op == total.Count || m.Op == total.CountDistinct {
		usage = event.Grouped
	}
	o, ok := r.operand(r.root(), m.Of, usage)
	if !ok {
		return ""
	}
	_, paired := policy.Grain(o.Reaches)
	r.Require(paired, "many", grainHint)
	return o.Shape()
}
