package authorize

import (
	"slices"
	"strings"
	"unicode/utf8"

	"scrim/audit/event"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/tool"
)

// leaf returns the field of the request's view that has this name, or nil.
func (r *reader) leaf(name record.Value) *policy.Leaf {
	l := r.entity.Leaf(name.Reveal())
	if l == nil || !r.view.Has(l) {
		return nil
	}
	return l
}

func (r *reader) readFilter(v record.Value) (d defect) {
	if conditions, ok := structured(v, record.Array); ok {
		v = record.ObjectValue([]string{"conditions"}, []record.Value{conditions})
	}
	r.request.Filter, d = r.filter(v, 0)
	return d
}

func (r *reader) filter(v record.Value, depth int) (query.Filter, defect) {
	v, ok := object(v, "operator", "conditions", "field", "value")
	if !ok || depth > maxFilterDepth {
		return query.Filter{}, badFilter
	}
	if v.At("field").Held() {
		return r.condition(v)
	}
	operator, ok := word(v.At("operator"), query.And, query.Or)
	items, fits := list(v.At("conditions"), maxConditions)
	if !ok || !fits || v.At("value").Held() || len(items) == 0 && depth > 0 {
		return query.Filter{}, badFilter
	}
	if len(items) == 0 {
		return query.Filter{}, ""
	}
	group := query.Filter{Operator: operator, Conditions: make([]query.Filter, len(items))}
	for i, item := range items {
		var d defect
		if group.Conditions[i], d = r.filter(item, depth+1); d != "" {
			return query.Filter{}, d
		}
	}
	return group, ""
}

func (r *reader) condition(v record.Value) (query.Filter, defect) {
	if len(r.facts.Conditions) == maxConditions || v.At("conditions").Held() {
		return query.Filter{}, badFilter
	}
	l := r.leaf(v.At("field"))
	if l == nil {
		return query.Filter{}, badField
	}
	test := query.Filter{Field: l.Name}
	fact := event.Condition{Field: l.Name}
	defer func() { r.facts.Conditions = append(r.facts.Conditions, fact) }()

	var ok bool
	if test.Operator, ok = word(v.At("operator"), query.Tests...); !ok {
		return test, badOperator
	}
	if fact.Operator = string(test.Operator); !test.Operator.TakesValue() {
		return test, ""
	}
	if test.Value = v.At("value"); l == r.entity.Key {
		test.Value = r.composed(test.Value)
	}
	operand := test.Value.Reveal()
	if target := l.Identifies(r.entity); target != nil && test.Operator == query.Eq {
		r.noteID(target, operand)
	}
	if l.Target() != nil {
		_, fact.Token = pseudonym.Handle(operand)
	} else {
		fact.Token = pseudonym.IsToken(operand)
	}
	if test.Operator == query.Contains || test.Operator == query.BeginsWith || test.Operator == query.EndsWith {
		fact.Short = utf8.RuneCountInString(record.ID(record.StringValue(operand))) < policy.ShortestPart
	}
	return test, unless(test.Value.Scalar() && len(operand) <= maxValueBytes, badValue)
}

func (r *reader) readSort(v record.Value) defect {
	items, ok := list(v, maxSort)
	if !ok {
		return badSort
	}
	for _, item := range items {
		item, ok := object(item, "field", "descending")
		descending, isFlag := flag(item.At("descending"))
		if !ok || !isFlag {
			return badSort
		}
		l := r.leaf(item.At("field"))
		if l == nil {
			return badField
		}
		r.facts.Sort = append(r.facts.Sort, l.Name)
		r.request.Sort = append(r.request.Sort, query.Sort{Field: l.Name, Descending: descending})
	}
	return ""
}

func (r *reader) readFields(v record.Value) defect {
	items, ok := list(v, maxFields)
	if !ok {
		return badField
	}
	for _, item := range items {
		name := item.Reveal()
		switch {
		case r.entity.Leaf(name) == r.entity.Key: // every record has its id
		case name != "" && slices.ContainsFunc(r.entity.Under(name), r.view.Has):
			r.facts.Fields = append(r.facts.Fields, name)
		default:
			return badField
		}
		r.request.Fields = append(r.request.Fields, name)
	}
	return ""
}

func (r *reader) readPagination(v record.Value) defect {
	v, ok := object(v, "offset", "limit", "includeTotal")
	var isOffset, isFlag bool
	r.request.Offset, isOffset = integer(v.At("offset"), 0, 0, maxOffset)
	r.request.Total, isFlag = flag(v.At("includeTotal"))
	if !ok || !isOffset || !isFlag {
		return badPagination
	}
	return r.readLimit(v.At("limit"))
}

func (r *reader) readLimit(v record.Value) defect {
	var ok bool
	r.request.Limit, ok = integer(v, defaultLimit, 1, maxLimit)
	return unless(ok, badPagination)
}

func (r *reader) readExecution(v record.Value) defect {
	mode := v
	if options, ok := object(v, "mode"); ok {
		mode = options.At("mode")
	}
	var ok bool
	r.request.Mode, ok = word(mode, tool.Sync, tool.Async, tool.Hybrid)
	return unless(ok, badMode)
}

func (r *reader) readTerm(v record.Value) defect {
	term := strings.TrimSpace(v.Reveal())
	r.request.Term, r.request.Total = record.StringValue(term), true
	return unless(normalise.Fold(term) != "" && len(term) <= maxIDBytes, badTerm)
}
