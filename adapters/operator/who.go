package operator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"scrim/audit/event"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/state/cases"
)

// Sightings says who was shown one subject.
type Sightings struct {
	Entity string     `json:"entity"`
	Calls  []Sighting `json:"calls"` // oldest first
	// What was searched, and what could not be.
	Cases        int   `json:"casesSearched"`
	ErasedCases  int   `json:"erasedCases"`
	PrunedEvents int64 `json:"prunedEvents"`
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
	// RealValues says that a person saw them as they are. For an action, Tool is its name.
	RealValues bool `json:"realValues,omitzero"`
	// Uncertain says that version 1 showed the same pseudonym for another subject in that case.
	Uncertain bool `json:"uncertain,omitzero"`

	pseudonym string
}

// What words the fields that were shown.
func (s Sighting) What() string {
	if s.FieldsUnknown {
		return "not recorded"
	}
	return cmp.Or(strings.Join(s.Fields, ", "), "only the pseudonym")
}

// Who lists every call that released a subject, in any case that is not erased, and everyone who saw their real values.
// Its answer leads from an id to pseudonyms, so reading the log is not enough to ask.
func (o *Operator) Who(ctx context.Context, who Actor, entity, id string) (Sightings, error) {
	return do(ctx, o, who, "audit.who", auditors, func(a *act) (found Sightings, err error) {
		if !o.Can(who, policy.ApproveReidentification) {
			return found, refuse(NotPermitted, "this ties a subject to their pseudonyms, so it needs %s as well", policy.ApproveReidentification)
		}
		person, err := subjectOf(o.parts.Policy(), entity, id)
		if err != nil {
			return found, err
		}
		a.Entity, found.Entity = person.Entity, person.Entity
		if err := a.record(ctx); err != nil {
			return found, err
		}
		search := search{entity: person.Entity, cases: map[string][]string{}, reported: map[string]bool{}, open: map[string][]byte{}}
		found.ErasedCases, err = o.eachLiveCase(ctx, func(c *cases.Case) error {
			minter := pseudonym.New(c.Key())
			for _, lengthened := range [][]pseudonym.Person{nil, {person}} {
				minter.Lengthen(lengthened)
				name := minter.Identity(person).ID()
				search.cases[name] = append(search.cases[name], c.Info().Name)
			}
			found.Cases++
			return nil
		})
		if err != nil {
			return found, err
		}
		if search.proposals, err = o.proposalsAbout(ctx, person); err != nil {
			return found, err
		}
		if found.PrunedEvents, err = search.run(ctx, o.parts.Journal); err != nil {
			return found, err
		}
		found.Calls, err = o.confirm(ctx, person, search.found)
		return found, err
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

// confirm holds sightings against each case's index, since the subject's short pseudonym may be someone else's.
func (o *Operator) confirm(ctx context.Context, person pseudonym.Person, sightings []Sighting) (confirmed []Sighting, err error) {
	type verdict struct{ other, shared bool }
	verdicts := map[string]verdict{}
	for _, s := range sightings {
		v, known := verdicts[s.pseudonym+s.Case]
		if !known && s.pseudonym != "" {
			c, err := o.parts.Cases.Lookup(ctx, s.Case)
			if err != nil {
				return nil, err
			}
			handle, _ := pseudonym.Handle(s.pseudonym)
			entry, err := c.Resolve(ctx, handle)
			v = verdict{other: err == nil && (entry.Scope != person.Entity || entry.Value != person.ID), shared: errors.Is(err, pseudonym.ErrAmbiguous)}
			if verdicts[s.pseudonym+s.Case] = v; err != nil && !v.shared && !errors.Is(err, pseudonym.ErrUnknown) {
				return nil, err
			}
		}
		if s.Uncertain = v.shared; !v.other && (len(confirmed) == 0 || confirmed[len(confirmed)-1].Call != s.Call) {
			confirmed = append(confirmed, s)
		}
	}
	return confirmed, nil
}

// maxUnreleased bounds the authorize events kept of calls that never released
// anything. It is far above the number of calls that can be in flight.
const maxUnreleased = 1 << 16

// A search reads the log once, and decodes only the events of calls that match.
type search struct {
	entity      string
	cases       map[string][]string // by the subject's pseudonym in them
	open, older map[string][]byte   // authorize events, by call
	reported    map[string]bool     // a stage can record one call twice
	proposals   proposals
	found       []Sighting
}

// run returns how many events come before the first that the log still holds.
func (s *search) run(ctx context.Context, log event.Log) (pruned int64, err error) {
	pruned = -1
	for batch, err := range log.Batches(ctx) {
		if err != nil {
			return 0, err
		}
		if pruned < 0 {
			pruned = batch.First
		}
		for _, line := range batch.Lines {
			if err := s.read(line); err != nil {
				return 0, err
			}
		}
	}
	return max(pruned, 0), nil
}

func (s *search) read(line []byte) error {
	head, err := event.ParseHead(line)
	if err == nil && head.Stage == event.Operator {
		return s.action(line)
	}
	if err != nil || head.Outcome != event.OK {
		return err
	}
	switch head.Stage {
	case event.Authorize:
		if len(s.open) == maxUnreleased {
			s.open, s.older = map[string][]byte{}, s.open
		}
		s.open[string(head.Call)] = bytes.Clone(line) // or it would keep its whole batch
	case event.Validate:
		if s.mentions(line) && !s.reported[string(head.Call)] {
			s.reported[string(head.Call)], err = true, s.report(line)
		}
		delete(s.open, string(head.Call))
	}
	return err
}

var subjectOpening = []byte(`"` + spelled(""))

func (s *search) mentions(line []byte) bool {
	for {
		at := bytes.Index(line, subjectOpening)
		if at < 0 {
			return false
		}
		var name []byte
		if name, line, _ = bytes.Cut(line[at+1:], []byte(`"`)); s.cases[string(name)] != nil {
			return true
		}
	}
}

func (s *search) report(line []byte) error {
	released, err := event.Decode(line)
	if err != nil || released.Release == nil {
		return err
	}
	asked := new(event.Event)
	for _, generation := range []map[string][]byte{s.older, s.open} {
		if line := generation[released.Call]; line != nil {
			if asked, err = event.Decode(line); err != nil {
				return err
			}
		}
	}
	release := released.Release
	if release.Kept || asked.Request != nil && asked.Request.Job != "" {
		return nil // a job's result is shown by the call that collects it
	}
	for _, name := range release.Subjects {
		in := s.cases[name]
		if in == nil || asked.Case != "" && !slices.Contains(in, asked.Case) {
			continue
		}
		sighting := Sighting{
			Time: released.Time, Call: released.Call, Case: cmp.Or(asked.Case, in[0]), pseudonym: name,
			Principal: asked.Principal, Roles: asked.Roles, Purpose: asked.Purpose, Tool: asked.Tool,
			Job: release.Job, Fields: release.Fields[s.entity], FieldsUnknown: release.Fields == nil,
			RealValues: strings.HasPrefix(asked.Tool, "reveal"),
		}
		s.found = append(s.found, sighting)
	}
	return nil
}
