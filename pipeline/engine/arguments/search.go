package arguments

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"scrim/audit/event"
	"scrim/pipeline/decide"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/pseudonym"
)

// Limits on a search.
const (
	defaultLimit   = 30
	maxLimit       = 1000
	maxOffset      = 10_000_000
	maxConditions  = 1000
	maxFilterDepth = 8
	maxSort        = 8
	maxFields      = 1000
)

var (
	filterHint = fmt.Sprintf(`Write filter as {"operator": "AND" or "OR", "conditions": [{"field", "operator", "value"}]}, `+
		"with up to %d conditions in groups up to %d deep.", maxConditions, maxFilterDepth)
	operatorHint = "The operators are: " + listed(each(query.Tests, func(o query.Operator) string { return string(o) })) + "."
	valueHint    = fmt.Sprintf("A condition's value is one string (up to %d bytes), number or boolean. "+
		"For null use IS_NULL; for several values, an OR of conditions.", MaxValueBytes)
	sortHint       = fmt.Sprintf(`Write sort as a list of up to %d of {"field": …, "descending": true or false}.`, maxSort)
	paginationHint = fmt.Sprintf("limit is from 1 to %d, offset from 0 to %d, and includeTotal true or false.", maxLimit, maxOffset)
)

// Leaf returns the field of the call's view that has this name, or nil.
func (r *Reader) Leaf(name record.Value) *policy.Leaf {
	l := r.Entity.Leaf(name.Reveal())
	if l == nil || !r.View.Has(l) {
		return nil
	}
	return l
}

// Filter reads a filter on the call's view.
func (r *Reader) Filter(name string) query.Filter {
	v := r.Value(name)
	if conditions, ok := structured(v, record.Array); ok {
		v = record.ObjectValue([]string{"conditions"}, []record.Value{conditions})
	}
	return r.filter(v, 0)
}

func (r *Reader) filter(v record.Value, depth int) (group query.Filter) {
	v, ok := Object(v, "operator", "conditions", "field", "value")
	if !r.Require(ok && depth <= maxFilterDepth, "filter", filterHint) {
		return group
	}
	if v.At("field").Held() {
		return r.condition(v)
	}
	operator, ok := Word(v.At("operator"), query.And, query.Or)
	items, fits := List(v.At("conditions"), maxConditions)
	r.Require(ok && fits && !v.At("value").Held() && (len(items) > 0 || depth == 0), "filter", filterHint)
	for _, item := range items {
		group.Operator, group.Conditions = operator, append(group.Conditions, r.filter(item, depth+1))
	}
	return group
}

func (r *Reader) condition(v record.Value) (test query.Filter) {
	r.Require(len(r.Facts.Conditions) < maxConditions && !v.At("conditions").Held(), "filter", filterHint)
	l := r.Leaf(v.At("field"))
	if !r.Require(l != nil, decide.BadField, "") {
		return test
	}
	operator, ok := Word(v.At("operator"), query.Tests...)
	test = query.Filter{Field: l.Name, Operator: operator}
	fact := event.Condition{Field: l.Name, Operator: string(operator)}
	if r.Require(ok, "operator", operatorHint) && operator.TakesValue() {
		test.Value = r.operand(l, v.At("value"), &fact)
	}
	r.Facts.Conditions = append(r.Facts.Conditions, fact)
	return test
}

// operand reads what a field is tested against, and notes what kind of thing that is.
func (r *Reader) operand(l *policy.Leaf, v record.Value, fact *event.Condition) record.Value {
	if l == r.Entity.Key {
		v = composed(r.Entity, v)
	}
	text, operator := v.Reveal(), query.Operator(fact.Operator)
	if target := l.Identifies(r.Entity); target != nil && operator == query.Eq {
		r.noteID(target, text)
	}
	fact.Token = pseudonym.IsToken(text)
	if l.Target() != nil {
		_, fact.Token = pseudonym.Handle(text)
	}
	if operator == query.Contains || operator == query.BeginsWith || operator == query.EndsWith {
		fact.Short = utf8.RuneCountInString(record.ID(record.StringValue(text))) < policy.ShortestPart
	}
	r.Require(v.Scalar() && len(text) <= MaxValueBytes, "value", valueHint)
	return v
}

// Sort reads an order by fields of the call's view.
func (r *Reader) Sort(name string) (order []query.Sort) {
	items, ok := List(r.Value(name), maxSort)
	r.Require(ok, "sort", sortHint)
	for _, item := range items {
		item, ok := Object(item, "field", "descending")
		descending, isFlag := flag(item.At("descending"))
		l := r.Leaf(item.At("field"))
		if !r.Require(ok && isFlag, "sort", sortHint) || !r.Require(l != nil, decide.BadField, "") {
			break
		}
		r.Facts.Sort, order = append(r.Facts.Sort, l.Name), append(order, query.Sort{Field: l.Name, Descending: descending})
	}
	return order
}

// Fields reads a choice of fields of the call's view.
func (r *Reader) Fields(name string) (names []string) {
	items, ok := List(r.Value(name), maxFields)
	r.Require(ok, decide.BadField, "")
	for _, item := range items {
		name := item.Reveal()
		isKey := r.Entity.Leaf(name) == r.Entity.Key // every record has its id
		if !r.Require(isKey || name != "" && slices.ContainsFunc(r.Entity.Under(name), r.View.Has), decide.BadField, "") {
			break
		}
		if names = append(names, name); !isKey {
			r.Facts.Fields = append(r.Facts.Fields, name)
		}
	}
	return names
}

// Pagination reads the choice of a page.
func (r *Reader) Pagination(name string) engine.Paging {
	v, ok := Object(r.Value(name), "offset", "limit", "includeTotal")
	offset, isOffset := integer(v.At("offset"), 0, 0, maxOffset)
	total, isFlag := flag(v.At("includeTotal"))
	r.Require(ok && isOffset && isFlag, "pagination", paginationHint)
	return engine.Paging{Offset: offset, Limit: r.limit(v.At("limit")), Total: total}
}

// Limit reads the size of a page.
func (r *Reader) Limit(name string) int { return r.limit(r.Value(name)) }

func (r *Reader) limit(v record.Value) int {
	limit, ok := integer(v, defaultLimit, 1, maxLimit)
	r.Require(ok, "pagination", paginationHint)
	return limit
}

// Execution reads whether the call may run as a job.
func (r *Reader) Execution(name string) {
	mode := r.Value(name)
	if options, ok := Object(mode, "mode"); ok {
		mode = options.At("mode")
	}
	var ok bool
	r.Mode, ok = Word(mode, engine.Sync, engine.Async, engine.Hybrid)
	r.Require(ok, "execution", `Write execution as {"mode": "SYNC"}, "ASYNC" or "HYBRID".`)
}
