package arguments

import (
	"fmt"
	"strings"

	"scrim/pipeline/decide"
	"scrim/pipeline/model/policy"
)

// Hint says how to mend a defect, from the policy alone: it repeats nothing that
// the caller typed, and names nothing that they may not see.
func (r *Reader) Hint(about decide.Defect) string {
	switch about {
	case "":
		return ""
	case decide.BadEntity:
		return "Entity names are case-sensitive. You may use: " + listed(each(r.Access.Entities(), func(e *policy.Entity) string { return e.Name })) + "."
	case decide.BadView:
		return "The views of this entity are: " + listed(each(r.Entity.Views, func(v *policy.View) string { return v.Name })) + "."
	case decide.BadRelation:
		return fmt.Sprintf("Give up to %d paths, each of up to %d relation names joined by dots. The relations are: %s.",
			maxRelations, policy.MaxRoute, r.relations())
	case decide.BadField:
		return "Field names are case-sensitive. The fields are: " + r.fields(func(l *policy.Leaf) string { return l.Name }) + "."
	case decide.ClosedKey:
		return "The ids of these records are protected, so only a SUBJ-… pseudonym finds one. Get it from findRecords or a relation."
	case decide.NotSearchable:
		return "any allows every operator, and sorting outside arrays; exact allows EQ and the null tests; partial adds CONTAINS, " +
			"BEGINS_WITH and ENDS_WITH from three characters; token allows EQ with a TOK-… value. You may search: " + r.fields(r.searchLabel) + "."
	}
	return r.hint
}

func signatureHint(required, optional []string) string {
	if len(required)+len(optional) == 0 {
		return "This tool takes no arguments."
	}
	return fmt.Sprintf("Required: %s. Optional: %s. Nothing else is accepted; the input schema gives the types.", listed(required), listed(optional))
}

func (r *Reader) searchLabel(l *policy.Leaf) string {
	switch grant := r.Access.Grant(r.Entity); {
	case grant.Search(l) != policy.SearchNone:
		return fmt.Sprintf("%s (%s)", l.Name, grant.Search(l))
	case grant.Tokenised(l):
		return l.Name + " (token)"
	}
	return ""
}

func (r *Reader) sources() string {
	names := r.Names()
	return listed(each(r.Entity.Records, func(holder *policy.Record) string { return names.Of(holder.SourceIndex) }))
}

func (r *Reader) fields(label func(*policy.Leaf) string) string {
	return listed(each(r.Entity.Leaves, func(l *policy.Leaf) string {
		if !r.Access.Grant(r.Entity).Sees(l) || !r.View.Has(l) {
			return ""
		}
		return label(l)
	}))
}

func (r *Reader) relations() string {
	return listed(each(r.Access.Entities(), func(e *policy.Entity) string {
		names := each(r.Access.Relations(e), func(relation *policy.Relation) string { return relation.Name })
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
