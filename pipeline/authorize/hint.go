package authorize

import (
	"fmt"
	"strings"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
)

// hint says how to mend a defect, from the policy alone: it repeats nothing that
// the caller typed, and names nothing that they may not see.
func (r *reader) hint(about defect) string {
	switch about {
	case badSyntax:
		return "The arguments must be one JSON object, with no key repeated and nested at most 64 deep."
	case badArguments:
		if len(r.tool.Arguments) == 0 {
			return "This tool takes no arguments."
		}
		return fmt.Sprintf("Required: %s. Optional: %s. Nothing else is accepted; the input schema gives the types.",
			listed(r.tool.Arguments[:r.tool.Required]), listed(r.tool.Arguments[r.tool.Required:]))
	case badEntity:
		return "Entity names are case-sensitive. You may use: " + listed(r.entities()) + "."
	case badReference:
		return `Write entity as {"name": …}, adding "view" for a master entity, or "type": "instance" and "source" for an instance.`
	case badSource:
		names := r.names()
		return "The source of an instance entity is one of: " + listed(each(r.entity.Records, func(holder *policy.Record) string { return names.Of(holder.SourceIndex) })) + "."
	case badView:
		return "The views of this entity are: " + listed(each(r.entity.Views, func(v *policy.View) string { return v.Name })) + "."
	case badID:
		return fmt.Sprintf("An id is a string or a number of 1 to %d bytes, and a record's id goes with an entity. A composite key is an array of its parts.", maxIDBytes)
	case badRelation:
		return fmt.Sprintf("Give up to %d paths, each of up to %d relation names joined by dots. The relations are: %s.", maxRelations, maxRelationDepth, r.relations())
	case badPath:
		return "jsonPath must be an RFC 9535 JSONPath, such as $.relations.invoices[*].fields.total, of up to 1024 bytes and two descendant segments; inside a filter, a bracket takes one selector and $ may only lead to a single node."
	case badFilter:
		return fmt.Sprintf(`Write filter as {"operator": "AND" or "OR", "conditions": [{"field", "operator", "value"}]}, with up to %d conditions in groups up to %d deep.`, maxConditions, maxFilterDepth)
	case badField:
		return "Field names are case-sensitive. The fields are: " + listed(r.fields(func(l *policy.Leaf) string { return l.Name })) + "."
	case badOperator:
		return "The operators are: " + listed(each(query.Tests, func(o query.Operator) string { return string(o) })) + "."
	case badValue:
		return fmt.Sprintf("A condition's value is one string (up to %d bytes), number or boolean. For null use IS_NULL; for several values, an OR of conditions.", maxValueBytes)
	case badPagination:
		return fmt.Sprintf("limit is from 1 to %d, offset from 0 to %d, and includeTotal true or false.", maxLimit, maxOffset)
	case badSort:
		return fmt.Sprintf(`Write sort as a list of up to %d of {"field": …, "descending": true or false}.`, maxSort)
	case badMode:
		return `Write execution as {"mode": "SYNC"}, "ASYNC" or "HYBRID".`
	case badFlag:
		return "provenance, assignedToMe and fromClosed are true or false."
	case badTerm:
		return fmt.Sprintf("query is a text of 1 to %d bytes.", maxIDBytes)
	case badChange:
		return fmt.Sprintf("Propose 1 to %d changes to the masters view. Each names a different field (not a key, a ref or part of an array) and gives either "+
			"a source that has the field, or a real value; a pseudonym or token is not a value. A value or reason has up to %d bytes.", maxChanges, maxValueBytes)
	case closedKey:
		return "The ids of these records are protected, so only a SUBJ-… pseudonym finds one. Get it from findRecords or a relation."
	case notSearchable:
		return "any allows every operator, and sorting outside arrays; exact allows EQ and the null tests; partial adds CONTAINS, BEGINS_WITH and ENDS_WITH " +
			"from three characters; token allows EQ with a TOK-… value. You may search: " + listed(r.fields(r.searchLabel)) + "."
	}
	return ""
}

func (r *reader) searchLabel(l *policy.Leaf) string {
	switch grant := r.access.Grant(r.entity); {
	case grant.Search(l) != policy.SearchNone:
		return fmt.Sprintf("%s (%s)", l.Name, grant.Search(l))
	case grant.Tokenised(l):
		return l.Name + " (token)"
	}
	return ""
}

func (r *reader) entities() []string {
	return each(r.shared.Policy.Entities, func(e *policy.Entity) string {
		if r.access.Grant(e) == nil {
			return ""
		}
		return e.Name
	})
}

func (r *reader) fields(label func(*policy.Leaf) string) []string {
	return each(r.entity.Leaves, func(l *policy.Leaf) string {
		if !r.access.Grant(r.entity).Sees(l) || !r.view.Has(l) {
			return ""
		}
		return label(l)
	})
}

func (r *reader) relations() string {
	return listed(each(r.shared.Policy.Entities, func(e *policy.Entity) string {
		names := each(e.Relations, func(relation *policy.Relation) string {
			if !r.access.Follows(relation) {
				return ""
			}
			return relation.Name
		})
		if names == nil {
			return ""
		}
		return "of " + e.Name + " (" + listed(names) + ")"
	}))
}

// each returns the labels of items, leaving out the empty ones.
func each[T any](items []T, label func(T) string) (labels []string) {
	for _, item := range items {
		if text := label(item); text != "" {
			labels = append(labels, text)
		}
	}
	return labels
}

func listed(names []string) string {
	const most = 200
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > most:
		return strings.Join(names[:most], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}
