package operator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"scrim/audit/event"
	"scrim/audit/index"
	"scrim/pipeline/decide"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/tools"
)

// Sightings says who was shown one subject.
type Sightings struct {
	Entity string     `json:"entity"`
	Calls  []Sighting `json:"calls"` // oldest first
	// What was searched, and what could not be.
	Since        time.Time `json:"since"` // of the first event
	Cases        int       `json:"casesSearched"`
	ErasedCases  int       `json:"erasedCases"`
	PrunedEvents int64     `json:"prunedEvents"`
	Losses       int       `json:"losses,omitzero"` // places where the log records that events were lost
}

// A Sighting is one call that released the subject, or one action that showed a person their real values.
type Sighting struct {
	Time      time.Time `json:"time"`
	Call      string    `json:"call"`
	Principal string    `json:"principal"` // empty if the call's first event was pruned
	Roles     []string  `json:"roles"`
	Purpose   string    `json:"purpose"`
	Case      string    `json:"case"`
	Tool      string    `json:"tool"`
	Job       string    `json:"job,omitempty"` // set if the call collected that job's result
	// Fields are those of the subject's entity that the reply held, unless the event does not say.
	Fields        []string `json:"fields"`
	FieldsUnknown bool     `json:"fieldsUnknown,omitzero"`
	// Treatments has the action taken on each of them, the most open if its sources differ. With FieldsUnknown it has all that the reply could hold.
	Treatments map[string]policy.Action `json:"treatments,omitempty"`
	// Person says that it went to a person, and not to an agent.
	Person bool `json:"person,omitzero"`
	// RealValues says that a person saw them as they are. For an action, Tool is its name.
	RealValues bool `json:"realValues,omitzero"`
	// Uncertain says that version 1 showed the same pseudonym for another subject in that case.
	Uncertain bool `json:"uncertain,omitzero"`

	pseudonym, policy string
	terms             decide.Terms
}

// Who lists every call that released a subject, in any case that is not erased, and everyone who saw their real values.
// Its answer leads from an id to pseudonyms, so reading the log is not enough to ask.
func (o *Operator) Who(ctx context.Context, who Actor, entity, id string) (Sightings, error) {
	return o.who(ctx, who, entity, id, "")
}

// WhoForReport is Who, recorded as having been asked for a report to the subject.
func (o *Operator) WhoForReport(ctx context.Context, who Actor, entity, id string) (Sightings, error) {
	return o.who(ctx, who, entity, id, "report")
}

func (o *Operator) who(ctx context.Context, who Actor, entity, id, use string) (Sightings, error) {
	return do(ctx, o, who, "audit.who", auditors, func(a *act) (found Sightings, err error) {
		if !o.Can(who, policy.ApproveReidentification) {
			return found, refuse(NotPermitted, "this ties a subject to their pseudonyms, so it needs %s as well", policy.ApproveReidentification)
		}
		person, err := subjectOf(o.parts.Policy(), entity, id)
		if err != nil {
			return found, err
		}
		a.Entity, found.Entity = person.Entity, person.Entity
		a.note("for", use)
		if err := a.record(ctx); err != nil {
			return found, err
		}
		search := search{entity: person.Entity, cases: map[string][]string{}, live: map[string]*cases.Case{}}
		found.ErasedCases, err = o.parts.Cases.EachLive(ctx, func(c *cases.Case) error {
			search.add(c, person)
			return nil
		})
		found.Cases = len(search.live)
		if err != nil {
			return found, err
		}
		if search.proposals, err = o.proposalsAbout(ctx, person); err != nil {
			return found, err
		}
		if err := search.run(ctx, o.index, &found); err != nil {
			return found, err
		}
		if found.Calls, err = search.confirmed(ctx, o.parts.Cases, person); err != nil {
			return found, err
		}
		return found, o.addTreatments(ctx, person.Entity, found.Calls)
	})
}

func subjectOf(p *policy.Policy, entity, id string) (person pseudonym.Person, err error) {
	e := p.Entity(entity)
	var names []string
	for _, other := range p.Entities {
		if names = append(names, other.Name); e == nil && strings.EqualFold(other.Name, entity) {
			e = other
		}
	}
	if e == nil {
		return person, refuse(event.UnknownEntity, "there is no such entity; there are %s", strings.Join(names, ", "))
	}
	if _, isPseudonym := pseudonym.Handle(id); isPseudonym {
		return person, refuse(event.InvalidArguments, "give the subject's real id; scrim reidentify finds that of a pseudonym")
	}
	person = pseudonym.Person{Entity: e.Name, ID: record.ID(record.StringValue(id))}
	if e.KeyParts() > 1 {
		parts, err := record.Parse([]byte(id))
		if err != nil || parts.Kind() != record.Array || len(parts.Items()) != e.KeyParts() {
			return person, refuse(event.InvalidArguments, "the id of %s is a JSON array of %d parts", e.Name, e.KeyParts())
		}
		person.ID = record.CompositeID(parts.Items())
	}
	if person.ID == "" {
		return person, refuse(event.InvalidArguments, "that cannot be an id")
	}
	return person, nil
}

// confirmed holds the sightings against each case's index, since the subject's short pseudonym may be someone else's.
func (s *search) confirmed(ctx context.Context, store *cases.Store, person pseudonym.Person) (confirmed []Sighting, err error) {
	questions := map[[2]string]*cases.Question{}
	for _, seen := range s.found {
		if handle, ok := pseudonym.Handle(seen.pseudonym); ok {
			questions[[2]string{seen.Case, seen.pseudonym}] = &cases.Question{Case: s.live[seen.Case], Handle: handle}
		}
	}
	if err := store.ResolveEach(ctx, slices.Collect(maps.Values(questions))); err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, seen := range s.found {
		q := cmp.Or(questions[[2]string{seen.Case, seen.pseudonym}], new(cases.Question))
		other := q.Entry.Handle != "" && (q.Entry.Scope != person.Entity || q.Entry.Value != person.ID)
		if !other && !listed[seen.Call] {
			seen.Uncertain, listed[seen.Call] = q.Ambiguous, true
			confirmed = append(confirmed, seen)
		}
	}
	return confirmed, nil
}

// A search gathers the sightings of one subject.
type search struct {
	entity    string
	cases     map[string][]string    // by the subject's pseudonym in them
	live      map[string]*cases.Case // by name
	proposals proposals
	found     []Sighting
}

// add has the search look for both of the pseudonyms that a person can have in a case.
func (s *search) add(c *cases.Case, person pseudonym.Person) {
	minter, in := pseudonym.New(c.Key()), c.Info().Name
	for _, lengthened := range [][]pseudonym.Person{nil, {person}} {
		minter.Lengthen(lengthened)
		name := minter.Identity(person).ID()
		s.cases[name] = append(s.cases[name], in)
	}
	s.live[in] = c
}

// run asks the index for the replies and actions that showed the subject, and notes in all what it could not search.
func (s *search) run(ctx context.Context, x *index.Index, all *Sightings) error {
	replies, err := x.Replies(ctx, slices.Collect(maps.Keys(s.cases)))
	if err != nil {
		return err
	}
	for _, reply := range replies {
		s.reply(reply)
	}
	actions, err := x.Actions(ctx)
	if err != nil {
		return err
	}
	for _, e := range actions {
		if s.action(e); e.Action.Name == event.Lost {
			all.Losses++
		}
	}
	if gaps := x.Gaps(); gaps != nil {
		return fmt.Errorf("the list would not be whole, because %s", gaps)
	}
	slices.SortStableFunc(s.found, func(a, b Sighting) int { return a.Time.Compare(b.Time) })
	all.PrunedEvents, all.Since, err = x.Start(ctx)
	return err
}

func (s *search) reply(r index.Reply) {
	for _, name := range r.Subjects {
		in := s.cases[name]
		if r.Case != "" && !slices.Contains(in, r.Case) {
			continue
		}
		seen := Sighting{
			Time: r.Passed, Call: r.ID, Case: cmp.Or(r.Case, in[0]), Principal: r.Principal, Roles: r.Roles, Purpose: r.Purpose,
			Tool: r.Tool, Job: r.Job, Fields: r.Fields[s.entity], FieldsUnknown: r.Fields == nil,
			pseudonym: name, policy: r.Policy, terms: tools.Terms(cmp.Or(r.MadeBy, r.Tool)),
		}
		seen.Person = seen.terms.ForPeople
		seen.RealValues = seen.Person && (seen.FieldsUnknown || len(seen.Fields) > 0)
		s.found = append(s.found, seen)
	}
}
