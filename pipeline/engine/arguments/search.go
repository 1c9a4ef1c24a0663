package arguments

import (
	"fmt"
	"math"
	"slices"

	"scrim/audit/event"
	"scrim/pipeline/decide"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// Limits on a search.
const (
	defaultLimit = 30
	maxLimit     = 1000
	maxOffset    = 10_000_000
	maxSort      = 8
	maxFields    = 1000
)

var (
	sortHint       = fmt.Sprintf(`Write sort as a list of up to %d of {"field": …, "descending": true or false}.`, maxSort)
	paginationHint = fmt.Sprintf("limit is from 0, for only a count, to %d, offset from 0 to %d, and includeTotal true or false.", maxLimit, maxOffset)
)

// Leaf reads the name of a field of the call's view, and returns nil after a defect.
func (r *Reader) Leaf(name record.Value) *policy.Leaf {
	l, grant := r.Entity.Leaf(name.Reveal()), r.Access.Grant(r.Entity)
	exists := l != nil && l.Attribute != nil && r.View.Has(l)
	if !r.named(r.root(), name.Reveal(), exists, exists && grant != nil && grant.Sees(l), decide.BadField) {
		return nil
	}
	return l
}

// Sort reads an order by fields or paths of the call's view, or by arithmetic on them.
func (r *Reader) Sort(name string) []query.Sort { return r.sortIn(r.root(), r.Value(name)) }

func (r *Reader) sortIn(in scope, v record.Value) []query.Sort {
	return r.order(v, func(field record.Value) string {
		l := in.entity.Leaf(field.Reveal())
		switch {
		case l == nil || in.name != "":
			r.single(in, field.Reveal(), event.Sorted)
		case r.reach(in, field.Reveal()) != nil:
			r.Facts.Sort = append(r.Facts.Sort, l.Name)
		}
		return field.Reveal()
	})
}

// order reads a list of things to sort by, each of which name checks.
func (r *Reader) order(v record.Value, name func(record.Value) string) (order []query.Sort) {
	items, ok := List(v, maxSort)
	r.Require(ok, "sort", sortHint)
	for _, item := range items {
		item, ok := Object(item, "field", "descending")
		descending, isFlag := flag(item.At("descending"))
		if r.Require(ok && isFlag, "sort", sortHint) {
			order = append(order, query.Sort{Field: name(item.At("field")), Descending: descending})
		}
	}
	return order
}

// Fields reads a choice of fields and paths of the call's view.
func (r *Reader) Fields(name string) []string { return r.fieldsIn(r.root(), r.Value(name)) }

func (r *Reader) fieldsIn(in scope, v record.Value) (names []string) {
	items, ok := List(v, maxFields)
	r.Require(ok, "fields", fmt.Sprintf("fields has up to %d names or paths.", maxFields))
	for _, item := range items {
		if name := item.Reveal(); !slices.Contains(names, name) && r.field(in, name) {
			names = append(names, name)
		}
	}
	return names
}

// field reads one name of a choice: a field, all those inside an object, or a path.
func (r *Reader) field(in scope, name string) bool {
	own := slices.DeleteFunc(in.entity.Under(name), func(l *policy.Leaf) bool { return name == "" || !in.view.Has(l) })
	if len(own) == 0 {
		reach := r.reach(in, name)
		if reach != nil && len(reach.Relations) > 0 { // every record has its id
			r.use(in, reach, event.Shown)
		}
		return reach != nil
	}
	grant := r.Access.Grant(in.entity)
	if !r.named(in, name, true, grant != nil && slices.ContainsFunc(own, grant.Sees), decide.BadField) {
		return false
	}
	if in.name == "" {
		r.Facts.Fields = append(r.Facts.Fields, name)
	} else {
		r.use(in, &policy.Reach{Name: name}, event.Shown)
	}
	return true
}

// Pagination reads the choice of a page.
func (r *Reader) Pagination(name string) engine.Paging {
	v, ok := Object(r.Value(name), "offset", "limit", "includeTotal")
	offset, isOffset := integer(v.At("offset"), 0, maxOffset)
	total, isFlag := flag(v.At("includeTotal"))
	r.Require(ok && isOffset && isFlag, "pagination", paginationHint)
	paging := r.page(v.At("limit"))
	paging.Offset, paging.Total = offset, total || paging.Limit == 0
	return paging
}

// Limit reads the size of a first page.
func (r *Reader) Limit(name string) engine.Paging { return r.page(r.Value(name)) }

func (r *Reader) page(limit record.Value) engine.Paging {
	size, ok := integer(limit, defaultLimit, maxLimit)
	r.Require(ok, "pagination", paginationHint)
	return engine.Paging{Limit: size, Unlimited: !present(limit)}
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

// Offset reads how many items to skip.
func (r *Reader) Offset(name string) int {
	offset, ok := integer(r.Value(name), 0, math.MaxInt32)
	r.Require(ok, "pagination", name+" is a whole number from 0, such as the nextOffset of the reply before.")
	return offset
}
