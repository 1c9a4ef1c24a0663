package operator

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/task"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/tools"
)

// A Page chooses a part of a survey's subjects or groups.
type Page struct {
	Offset int `json:"offset"`
	Limit  int `json:"limit"`
}

// Disagreements is the reply of findDisagreements.
type Disagreements struct {
	Total   int        `json:"total"`
	Summary []Count    `json:"summary"`
	Records []Disputed `json:"records"`
}

// A Count is of the subjects that have a finding of one kind about one thing.
type Count struct {
	Field    string     `json:"field"`
	Fields   []string   `json:"fields"`
	Kind     event.Kind `json:"kind"`
	Subjects int        `json:"subjects"`
	Between  []struct {
		Sources  []string `json:"sources"`
		Subjects int      `json:"subjects"`
	} `json:"between"`
}

// A Disputed is a subject with some findings.
type Disputed struct {
	ID       string    `json:"id"`
	Findings []Finding `json:"findings"`
}

// About returns the finding that has a name, or else the first, which is about some of the same fields.
func (d Disputed) About(field string) Finding {
	return d.Findings[max(0, slices.IndexFunc(d.Findings, func(f Finding) bool { return f.Field == field }))]
}

// A Finding says how the sources of one subject differ in one thing.
type Finding struct {
	Field     string     `json:"field"`
	Fields    []string   `json:"fields"`
	Kind      event.Kind `json:"kind"`
	Groups    [][]string `json:"agreementGroups"`
	Differing [][]string `json:"differing"`
}

// Duplicates is the reply of findDuplicates.
type Duplicates struct {
	Total  int     `json:"total"`
	Groups []Group `json:"groups"`
}

// A Group is some records that are probably the same.
type Group struct {
	IDs      []string          `json:"ids"`
	Score    float64           `json:"score"`
	Evidence map[string]string `json:"evidence"`
}

// With returns the fields that have some evidence, such as EQUAL, by name.
func (g Group) With(evidence string) (fields []string) {
	for name, is := range g.Evidence {
		if is == evidence {
			fields = append(fields, name)
		}
	}
	slices.Sort(fields)
	return fields
}

// Surveyable returns the entities that an actor can survey: those whose tasks they can decide.
func (o *Operator) Surveyable(who Actor) []*policy.Entity {
	return slices.DeleteFunc(slices.Clone(o.parts.Policy().Entities), func(e *policy.Entity) bool { return !o.stewards(who, e.Name, nil) })
}

// FindDisagreements surveys an entity for a steward. Some fields and a kind, if given, narrow it.
func (o *Operator) FindDisagreements(
	ctx context.Context, who Actor, entity string, fields []string, kind event.Kind, page Page,
) (found Disagreements, err error) {
	arguments := map[string]any{"fields": fields, "kinds": kind, "pagination": page}
	err = o.runAsSteward(ctx, who, "findDisagreements", entity, arguments, &found)
	return found, err
}

// FindDuplicates returns, for a steward, a page of the groups that nobody has decided on.
func (o *Operator) FindDuplicates(ctx context.Context, who Actor, entity string, page Page) (found Duplicates, err error) {
	err = o.runAsSteward(ctx, who, "findDuplicates", entity, map[string]any{"pagination": page}, &found)
	return found, err
}

// stewardsCase is the steward's own case. In an agent's, a task would tell them whom its pseudonyms stand for, with no second person.
func stewardsCase(who Actor) policy.Caller {
	return policy.Caller{Principal: who.Principal, Roles: who.Roles, Claims: who.Claims}
}

// surveyTime is how long a steward waits for a survey. It is less than the server gives a page.
const surveyTime = 4 * time.Minute

// runAsSteward sends a tool through the five stages, which decide and record it, and decodes the reply.
func (o *Operator) runAsSteward(ctx context.Context, who Actor, name, entity string, arguments map[string]any, into any) error {
	if o.Can(who, policy.StewardTasks) && !o.stewards(who, entity, nil) {
		return refuse(event.UnknownEntity, "there is no such entity among those whose tasks you can decide")
	}
	arguments["entity"] = entity
	encoded, err := json.Marshal(arguments)
	if err != nil {
		return refuse(event.InvalidArguments, "the text must be UTF-8")
	}
	call := pipeline.ClientCall{Caller: stewardsCase(who), Method: tools.AsSteward(name), Arguments: encoded, Timeout: surveyTime}
	reply, err := o.parts.Call(ctx, call)
	switch {
	case err != nil:
		return err
	case reply.Code != "":
		return &Refusal{reply.Code, reply.Hint}
	}
	return json.Unmarshal(reply.Body, into) // it has no value for an error to quote
}

var errNotSurveyed = &Refusal{event.NotFound, "the survey no longer finds that: it has been decided, or the sources have changed"}

// realID returns whom a pseudonym from one of the steward's surveys stands for. It takes no real id, so a steward cannot pick whom to see.
func (o *Operator) realID(ctx context.Context, who Actor, entity, subject string) (string, error) {
	handle, ok := pseudonym.Handle(subject)
	if !ok {
		return "", errNotSurveyed
	}
	caller := stewardsCase(who)
	c, err := o.parts.Cases.Lookup(ctx, caller.Scope())
	if err != nil {
		return "", err
	}
	entry, err := c.Resolve(ctx, handle)
	if errors.Is(err, pseudonym.ErrUnknown) || err == nil && entry.Scope != entity {
		return "", errNotSurveyed
	}
	return entry.Value, err
}

type openedTask struct {
	ID string `json:"taskId"`
}

// OpenMerge returns the id of a task for a group of duplicates: one that is waiting, or else a new one, which the actor can decide alone.
// So the group must be one that FindDuplicates gave them, and not of their own choosing.
func (o *Operator) OpenMerge(ctx context.Context, who Actor, entity string, ids []string) (string, error) {
	ids = ids[:min(len(ids), task.MostMembers)] // the others are offered once these are decided
	if waiting, err := o.waitingMerge(ctx, who, entity, ids); waiting != "" || err != nil {
		return waiting, err
	}
	var created openedTask
	err := o.runAsSteward(ctx, who, "proposeMerge", entity, map[string]any{"ids": ids}, &created)
	return created.ID, err
}

// waitingMerge returns the change id of an open task that has all of some subjects, if there is one.
func (o *Operator) waitingMerge(ctx context.Context, who Actor, entity string, subjects []string) (string, error) {
	tasks, err := o.parts.Tasks.List(ctx, false)
	if err != nil {
		return "", err
	}
	for _, subject := range subjects {
		id, err := o.realID(ctx, who, entity, subject)
		if err != nil {
			return "", err
		}
		tasks = slices.DeleteFunc(tasks, func(t *task.Task) bool { return t.Entity != entity || !t.Members.Of(id).ID.Held() })
	}
	if len(tasks) == 0 {
		return "", nil
	}
	return tasks[0].ChangeID, nil
}
