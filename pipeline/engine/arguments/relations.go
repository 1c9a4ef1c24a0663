package arguments

import (
	"fmt"
	"slices"

	"scrim/pipeline/engine"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
)

// Limits on the relations of one call.
const (
	maxRelations = 32
	maxRelated   = 10_000
)

var relationsHint = fmt.Sprintf(`Give up to %d relations, each a path or {"path", "fields", "filter", "sort", "limit"}, `+
	"with a limit of up to %d, and with options for a path only once.", maxRelations, maxRelated)

// Relations reads paths of relations from the call's entity, as a tree.
func (r *Reader) Relations(name string) (tree []engine.Branch) {
	items, ok := List(r.Value(name), maxRelations)
	r.Require(ok, "relations", relationsHint)
	refined := map[string]bool{}
	for _, item := range items {
		options, isObject := Object(item, "path", "fields", "filter", "sort", "limit")
		path := item.Reveal()
		if isObject {
			path = options.At("path").Reveal()
		}
		r.Require(isObject && !refined[path] || item.Kind() == record.String, "relations", relationsHint)
		relations := r.route(r.root(), path)
		if relations == nil {
			break
		}
		r.Facts.Relations = append(r.Facts.Relations, path) // by now, only the policy's names
		branch := graft(&tree, relations)
		if isObject {
			refined[path] = true
			r.refine(branch, related(relations[len(relations)-1].Target), options)
		}
	}
	return tree
}

// graft adds a route to a tree, and returns its end.
func graft(tree *[]engine.Branch, relations []*policy.Relation) (end *engine.Branch) {
	for _, relation := range relations {
		i := slices.IndexFunc(*tree, func(b engine.Branch) bool { return b.Name == relation.Name })
		if i < 0 {
			i, *tree = len(*tree), append(*tree, engine.Branch{Name: relation.Name, Search: engine.Search{Paging: engine.Paging{Unlimited: true}}})
		}
		end = &(*tree)[i]
		tree = &end.Next
	}
	return end
}

func (r *Reader) refine(branch *engine.Branch, in scope, options record.Value) {
	branch.Search.Filter, branch.Search.Sort = r.filterIn(in, options.At("filter"), 0), r.sortIn(in, options.At("sort"))
	branch.Fields = r.fieldsIn(in, options.At("fields"))
	limit, ok := integer(options.At("limit"), 0, maxRelated)
	r.Require(ok, "relations", relationsHint)
	branch.Search.Paging = engine.Paging{Limit: limit, Unlimited: !present(options.At("limit"))}
}
