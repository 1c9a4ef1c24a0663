package arguments

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"scrim/audit/event"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/pseudonym"
)

// Limits on the filters of one call.
const (
	maxConditions  = 1000
	maxFilterDepth = 8
)

var (
	filterHint = fmt.Sprintf(`Write filter as {"field", "operator", "value" or "otherField"}, as {"relation", "operator": "ANY" or "NONE", "filter"}, `+
		`or as {"operator": "AND" or "OR", "conditions": […]}, with up to %d values in groups up to %d deep.`, maxConditions, maxFilterDepth)
	operatorHint = "The operators are: " + listed(each(Operators, func(o query.Operator) string { return string(o) })) + "."
	valueHint    = fmt.Sprintf("A condition's value is one string (up to %d bytes), number or boolean; with IN or NOT_IN, a list of them. "+
		"For null use IS_NULL.", MaxValueBytes)
	computedHint = "Arithmetic, otherField and sorting take only paths that lead to one value. For a relation that leads to many, " +
		`put the test inside {"relation": …, "operator": "ANY", "filter": …}, or use aggregateRecords.`
)

// Operators lists those that a caller can test a field with.
var Operators = append(slices.Clip(query.Tests), query.In, query.NotIn)

// Filter reads a filter on the call's view. A test of a path becomes tests of relations, and IN a group.
func (r *Reader) Filter(name string) query.Filter { return r.filterIn(r.root(), r.Value(name), 0) }

func (r *Reader) filterIn(in scope, v record.Value, depth int) query.Filter {
	return r.tree(v, depth, func(test record.Value, depth int) query.Filter {
		if present(test.At("relation")) {
			return r.relationTest(in, test, depth)
		}
		return r.fieldTest(in, test)
	})
}

// tree reads groups of conditions, and has test read each that is no group.
func (r *Reader) tree(v record.Value, depth int, test func(record.Value, int) query.Filter) (group query.Filter) {
	if conditions, ok := structured(v, record.Array); ok {
		v = record.ObjectValue([]string{"conditions"}, []record.Value{conditions})
	}
	v, ok := Object(v, "operator", "conditions", "field", "value", "otherField", "relation", "filter")
	isTest := present(v.At("field")) || present(v.At("relation"))
	if !r.Require(ok && depth <= maxFilterDepth && (!isTest || !present(v.At("conditions"))), "filter", filterHint) {
		return group
	}
	if isTest {
		r.count(1)
		return test(v, depth)
	}
	operator, ok := Word(v.At("operator"), query.And, query.Or)
	items, fits := List(v.At("conditions"), maxConditions)
	r.Require(ok && fits && !present(v.At("value")) && !present(v.At("otherField")) && !present(v.At("filter")), "filter", filterHint)
	for _, item := range items {
		// An empty group would be true or false, and nobody could say which.
		inner := r.tree(item, depth+1, test)
		r.Require(inner.Operator != "", "filter", filterHint)
		group.Operator, group.Conditions = operator, append(group.Conditions, inner)
	}
	return group
}

func (r *Reader) count(conditions int) {
	r.conditions += conditions
	r.Require(r.conditions <= maxConditions, "filter", filterHint)
}

func (r *Reader) relationTest(in scope, v record.Value, depth int) query.Filter {
	operator, ok := Word(v.At("operator"), query.Some, query.None)
	r.Require(ok && !present(v.At("field")) && !present(v.At("value")) && !present(v.At("otherField")), "filter", filterHint)
	path := v.At("relation").Reveal()
	relations := r.route(in, path)
	if relations == nil {
		return query.Filter{}
	}
	r.Facts.Conditions = append(r.Facts.Conditions, event.Condition{Entity: in.name, Field: path, Operator: string(operator)})
	inner := r.filterIn(related(relations[len(relations)-1].Target), v.At("filter"), depth+1)
	return query.Filter{Operator: operator, Field: path, Conditions: []query.Filter{inner}}
}

func (r *Reader) fieldTest(in scope, v record.Value) query.Filter {
	name := v.At("field").Reveal()
	if present(v.At("otherField")) || in.entity.Reach(name) == nil {
		return r.computedTest(in, v)
	}
	reach := r.reach(in, name)
	if reach == nil {
		return query.Filter{}
	}
	r.Facts.Conditions = append(r.Facts.Conditions, event.Condition{Entity: in.name, Field: name})
	fact := &r.Facts.Conditions[len(r.Facts.Conditions)-1]
	if len(reach.Relations) == 0 {
		fact.Field = reach.Leaf.Name
	}
	test := r.test(query.Filter{Field: reach.Leaf.Name}, v, fact)
	fact.Token = query.Operator(fact.Operator).TakesValue()
	test.Leaves(func(one *query.Filter) { r.noteOperand(reach, one, fact) })
	if len(reach.Steps) == 0 {
		return test
	}
	return along(reach, test)
}

// test completes a test with its operator and value. IN and NOT_IN make a group of such tests.
func (r *Reader) test(test query.Filter, v record.Value, fact *event.Condition) query.Filter {
	operator, ok := Word(v.At("operator"), Operators...)
	fact.Operator, test.Operator = string(operator), operator
	if !r.Require(ok, "operator", operatorHint) || !r.Require(!present(v.At("filter")), "filter", filterHint) || !operator.TakesValue() {
		return test
	}
	if operator != query.In && operator != query.NotIn {
		test.Value = v.At("value")
		return test
	}
	values, fits := List(v.At("value"), maxConditions)
	r.Require(fits && len(values) > 0, "value", valueHint)
	r.count(len(values) - 1)
	group := query.Filter{Operator: query.Or}
	if test.Operator = query.Eq; operator == query.NotIn {
		group.Operator, test.Operator = query.And, query.Ne
	}
	for _, test.Value = range values {
		group.Conditions = append(group.Conditions, test)
	}
	return group
}

// noteOperand checks what a field is tested against, and notes what kind of thing that is.
func (r *Reader) noteOperand(reach *policy.Reach, test *query.Filter, fact *event.Condition) {
	if !test.Operator.TakesValue() {
		return
	}
	if reach.Leaf == reach.Entity.Key {
		test.Value = composed(reach.Entity, test.Value)
	}
	text := test.Value.Reveal()
	if target := reach.Leaf.Identifies(reach.Entity); target != nil && (test.Operator == query.Eq || test.Operator == query.Ne && reach.Subject() != nil) {
		r.noteID(target, text)
	}
	_, isPseudonym := pseudonym.Handle(text)
	fact.Token = fact.Token && (pseudonym.IsToken(text) || isPseudonym && reach.Leaf.Target() != nil)
	if test.Operator == query.Contains || test.Operator == query.BeginsWith || test.Operator == query.EndsWith {
		fact.Short = utf8.RuneCountInString(record.ID(record.StringValue(text))) < policy.ShortestPart
	}
	r.checkValue(test)
}

func (r *Reader) checkValue(test *query.Filter) {
	r.Require(!test.Operator.TakesValue() || test.Value.Scalar() && len(test.Value.Reveal()) <= MaxValueBytes, "value", valueHint)
}

// along restates a test of the field at the end of a path as tests of its relations. As for
// an array, it must hold of some value or, if it is negative, of all and of at least one.
func along(reach *policy.Reach, test query.Filter) query.Filter {
	of := func(operator query.Operator, inner query.Filter) query.Filter {
		return query.Filter{Operator: operator, Field: reach.Route(), Conditions: []query.Filter{inner}, OnPath: true}
	}
	held := query.Filter{Operator: query.IsNotNull, Field: reach.Leaf.Name}
	switch {
	case test.Operator == query.IsNull:
		return of(query.None, held)
	case len(reach.Spread()) == 0 || !test.Operator.Negative() && test.Operator != query.And:
		return of(query.Some, test)
	case test.Operator == query.And:
		test.Operator = query.Or
	}
	test.Leaves(func(one *query.Filter) { one.Operator = one.Operator.Positive() })
	return query.Filter{Operator: query.And, Conditions: []query.Filter{of(query.Some, held), of(query.None, test)}}
}

// computedTest reads a test of arithmetic, or of one field against another.
func (r *Reader) computedTest(in scope, v record.Value) query.Filter {
	test := query.Filter{Field: v.At("field").Reveal(), Other: v.At("otherField").Reveal(), Computed: true}
	operator, _ := Word(v.At("operator"), Operators...)
	usage := event.Measured
	if test.Other != "" && (operator == query.Eq || operator == query.Ne) {
		usage = event.Grouped
	}
	r.single(in, test.Field, usage)
	if test.Other != "" {
		r.single(in, test.Other, usage)
	}
	return r.comparison(test, v)
}

// comparison completes a computed test, whose operands have been checked.
func (r *Reader) comparison(test query.Filter, v record.Value) query.Filter {
	test = r.test(test, v, new(event.Condition))
	if present(v.At("otherField")) {
		r.Require(!test.Group() && test.Operator.TakesValue() && !present(v.At("value")), "filter", filterHint)
		return test
	}
	test.Leaves(r.checkValue)
	return test
}

// single reads an operand that has at most one value for each subject.
func (r *Reader) single(in scope, text string, alone event.Usage) {
	if o, ok := r.operand(in, text, alone); ok {
		r.Require(!slices.ContainsFunc(o.Reaches, (*policy.Reach).Many), "many", computedHint)
	}
}
