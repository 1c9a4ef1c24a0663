package operator

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"scrim/audit/event"
	"scrim/pipeline/model/task"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/state/taskstore"
)

// proposals are the changes that were proposed to one subject. The log names each only by its change id.
type proposals struct {
	tasks   map[string]*task.Task // by change id
	notices []taskstore.Notice
	// stewards reports whether an actor's roles let them see a change.
	stewards func(who Actor, entity string, changes []task.Change) bool
}

func (o *Operator) proposalsAbout(ctx context.Context, person pseudonym.Person) (proposals, error) {
	p := proposals{tasks: map[string]*task.Task{}, stewards: o.stewards}
	for _, closed := range []bool{false, true} {
		tasks, err := o.parts.Tasks.List(ctx, closed)
		if err != nil {
			return p, err
		}
		for _, t := range tasks {
			if t.Entity == person.Entity && slices.Contains(t.Subjects(), person.ID) {
				p.tasks[t.ChangeID] = t
			}
		}
	}
	err := o.parts.Tasks.Notices(ctx, 0, func(n taskstore.Notice) error {
		if n.Entity == person.Entity && (n.Subject.Reveal() == person.ID || slices.Contains(n.Members.Duplicates(), person.ID)) {
			p.notices = append(p.notices, n)
		}
		return nil
	})
	return p, err
}

// action notes a person's action if it showed them the subject's real values.
func (s *search) action(e *event.Event) {
	details := e.Action.Details
	if e.Outcome != event.OK { // it may say that an action which was recorded then failed
		s.found = slices.DeleteFunc(s.found, func(seen Sighting) bool { return seen.Call == details["corrects"] })
		return
	}
	seen := Sighting{
		Time: e.Time, Call: e.Call, Principal: e.Principal, Roles: e.Roles, Case: e.Case, Tool: string(e.Action.Name),
		Person: true, RealValues: true,
	}
	switch name, t := e.Action.Name, s.proposals.tasks[details["change"]]; {
	case name == "reidentify.alone", name == "reidentify.collect", name == showFinding:
		for shown := range strings.FieldsSeq(details["pseudonyms"]) {
			if slices.Contains(s.cases[shown], e.Case) {
				seen.pseudonym, seen.Fields = shown, changed(append(notedFields(details), "id"), nil)
				s.found = append(s.found, seen)
			}
		}
		return
	case t != nil && (name == "task.show" || name == "task.approve" && details["source"] != ""):
		seen.Case, seen.Fields = t.Case, changed(append(notedFields(details), "id"), t.Changes)
	case name == "task.changes":
		seen.Fields = s.proposals.announced(e)
	}
	if seen.Fields != nil {
		s.found = append(s.found, seen)
	}
}

// announced returns the fields in the subject's notices that a reader of the changes was given. One who
// followed them is taken to have had every later one, since the log does not say when they stopped.
func (p proposals) announced(e *event.Event) (fields []string) {
	details := e.Action.Details
	after, _ := strconv.ParseUint(details["after"], 10, 64) // Changes wrote it
	who := Actor{Roles: e.Roles, keyholder: details["by"] == bySystemUser}
	for _, n := range p.notices {
		if n.Sequence > after && (details["follow"] != "" || !n.Time.After(e.Time)) && p.stewards(who, n.Entity, n.Changes) {
			fields = changed(append(fields, "id"), n.Changes)
		}
	}
	return fields
}

// changed adds the fields of some changes to a list, which it sorts.
func changed(fields []string, changes []task.Change) []string {
	for _, c := range changes {
		fields = append(fields, c.Field)
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}
