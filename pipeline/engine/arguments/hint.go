package arguments

import (
	"fmt"
	"slices"
	"strings"

	"scrim/audit/event"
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
		return r.entityHint(r.typedEntity)
	case decide.BadView:
		return "The views of this entity are: " + listed(each(r.Entity.Views, func(v *policy.View) string { return v.Name })) + "."
	case decide.BadRelation, decide.BadField:
		return r.nameHint
	case decide.ClosedKey:
		return "The ids of these records are protected, so only a SUBJ-… pseudonym finds one. Get it from findRecords or a relation."
	case decide.NotSearchable:
		const grants = "any allows every operator, and sorting outside arrays; exact allows EQ, IN and the null tests; partial adds CONTAINS, " +
			"BEGINS_WITH and ENDS_WITH from three characters; token allows EQ and IN with TOK-… values. You may search: "
		hint := grants + listed(r.fields(r.root(), r.searchLabel)) + "."
		if slices.ContainsFunc(r.Facts.Uses, func(use event.Use) bool { return use.As == event.Grouped || use.As == event.Measured }) {
			return "Only fields that are released as they are can be summed, put in buckets or used in arithmetic. Subjects, tokens and bands " +
				"can be grouped and counted; redacted fields and free text cannot. In filters, " + hint
		}
		return hint
	}
	return r.hint
}

func (r *Reader) entityHint(typed string) string {
	names := each(r.Access.Entities(), func(e *policy.Entity) string { return e.Name })
	return "Entity names are case-sensitive. You may use: " + nearest(typed, names) + "."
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

// SourcesOf lists the sources that have a field of the call's entity, as the caller knows them.
func (r *Reader) SourcesOf(l *policy.Leaf) string {
	names := r.Names()
	return listed(each(l.Fields, func(f *policy.Field) string { return names.Of(f.Record.SourceIndex) }))
}

// fields returns a label for each field that the caller may know of.
func (r *Reader) fields(in scope, label func(*policy.Leaf) string) []string {
	return each(in.entity.Leaves, func(l *policy.Leaf) string {
		if !r.Access.Grant(in.entity).Sees(l) || !in.view.Has(l) {
			return ""
		}
		return label(l)
	})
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

func listed(names []string) string { return listedUpTo(40, names) }

func listedUpTo(most int, names []string) string {
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > most:
		return strings.Join(names[:most], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}
