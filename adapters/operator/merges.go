package operator

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"scrim/audit/event"
	"scrim/pipeline/model/approval"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/task"
)

// A Record is one of the records of a merge.
type Record struct {
	ID     string      `json:"id"`
	Ruling task.Ruling `json:"ruling,omitempty"` // of a decided task
	Gone   bool        `json:"gone,omitzero"`    // no source holds it any more
	// DuplicateOf is the record that it is a duplicate of now, by this merge or another.
	DuplicateOf string `json:"duplicateOf,omitempty"`
}

// Standing says in a few words what becomes, or became, of one of a merge's records. It holds no value.
func (d Draft) Standing(record int) string {
	switch r := d.Records[record]; {
	case r.Gone:
		return "gone from the sources"
	case !d.Closed() && record == 0:
		return "to keep"
	case !d.Closed():
		return "possible duplicate"
	case r.Ruling == task.Undecided || d.State == approval.Withdrawn:
		return "undecided"
	case r.Ruling == task.Apart:
		return "not the same"
	case record == 0:
		return "kept"
	}
	return "duplicate"
}

// A Row is one field of a merge's records, side by side.
type Row struct {
	Field  string    `json:"field"`
	Values [][]Value `json:"values"` // for each record
	// Differs says that two records have values, and share none, however it is written.
	Differs bool `json:"differs"`
}

// A Choice is what a steward adds to an approval or a rejection.
type Choice struct {
	// Seen, if set, is that of the draft which they were shown.
	Seen string
	// Keep is the real id of the record of a merge to keep, if not the first. Apart has those that are someone else's.
	Keep  string
	Apart []string
}

// A mergeCheck holds a merge against what the sources hold, and against what stewards have decided.
type mergeCheck struct {
	*task.Task
	entity    *policy.Entity // nil if the configuration no longer has it
	now       []task.Reading // for each member; nil if the sources could not be opened
	standings []task.Standing
}

func (o *Operator) checkMerge(ctx context.Context, t *task.Task) (mergeCheck, error) {
	c := mergeCheck{Task: t, entity: o.parts.Policy().Entity(t.Entity)}
	if c.entity != nil {
		c.now, _ = o.parts.Read(ctx, c.entity, t.Members.IDs()) // the steward is told that they could not be read
	}
	merges := o.parts.Tasks.Merges(t.Entity)
	for _, now := range c.now {
		c.standings = append(c.standings, merges.Standing(now))
	}
	return c, o.parts.Tasks.Current()
}

func (c mergeCheck) whole() bool {
	return c.now != nil && !slices.ContainsFunc(c.now, func(r task.Reading) bool { return !r.Whole() })
}

// held returns the ids of the members that some source still holds.
func (c mergeCheck) held() (ids []string) {
	for _, now := range c.now {
		if !now.Gone() {
			ids = append(ids, now.Subject.ID.Reveal())
		}
	}
	return ids
}

// obstacle returns why the merge cannot be approved, whoever asks.
func (c mergeCheck) obstacle() *Refusal {
	switch {
	case c.entity != nil && !c.whole():
		return &Refusal{event.SourcesUnavailable, "a source could not be read, so the records cannot be compared: decide when it answers again"}
	case len(c.held()) < 2:
		return &Refusal{SourceChanged, "fewer than two of the records are left in the sources: reject the task to close it"}
	}
	return nil
}

// warning says all that a steward should check before deciding. It holds no value.
func (c mergeCheck) warning() string {
	var warnings []string
	warn := func(holds bool, text string) {
		if holds && !slices.Contains(warnings, text) {
			warnings = append(warnings, text)
		}
	}
	for i, now := range c.now {
		s := c.standings[i]
		warn(now.Gone(), "a record is gone from the sources, and takes no part in the decision")
		warn(!now.Gone() && !now.Is(c.Members[i]), "a record's name or other identifying details have changed, so it may now be someone else's")
		warn(s.Kept != s.ID && !c.Members.Of(s.Kept).ID.Held(),
			"a record is already the duplicate of one that is not shown here, which an approval joins to these")
		for _, other := range c.standings[:i] {
			warn(s.Kept == other.Kept, "two of the records are already merged")
			warn(s.ApartFrom(other), "a steward has said that two of the records are not the same, and an approval overrules that")
		}
	}
	return strings.Join(warnings, "; ")
}

// seen is the code by which a decision says whom, and which earlier merges, the steward was shown.
func (c mergeCheck) seen() string {
	var shown task.Basis
	for i, now := range c.now {
		shown.Person = append(append(shown.Person, task.Mark{Digest: c.standings[i].Kept}), now.Member().Person...)
	}
	return shown.Code()
}

// draft returns the records side by side, in some of their fields.
func (c mergeCheck) draft(who Actor, fields []*policy.Field) Draft {
	d := Draft{Task: summarise(c.Task, who), Subject: c.Subject.Reveal(), Reason: c.Reason.Reveal()}
	for i, m := range c.Members {
		r := Record{ID: m.ID.Reveal(), Gone: c.now != nil && c.now[i].Gone()}
		if c.Closed() {
			r.Ruling = m.Ruling
		}
		if c.now != nil && c.standings[i].Kept != r.ID {
			r.DuplicateOf = c.standings[i].Kept
		}
		d.Records = append(d.Records, r)
	}
	for _, name := range namesOf(fields) {
		if row := c.row(fields, name); slices.ContainsFunc(row.Values, func(values []Value) bool { return values != nil }) {
			d.SideBySide = append(d.SideBySide, row)
		}
	}
	if c.Closed() {
		return d
	}
	d.Warning, d.Seen = c.warning(), c.seen()
	if err := c.Allows(task.Move{Action: approval.Approve, By: who.Principal}); err != nil {
		d.Obstacle = err.Error()
	} else if refusal := c.obstacle(); refusal != nil {
		d.Obstacle = refusal.Message
	}
	return d
}

func (c mergeCheck) row(fields []*policy.Field, name string) Row {
	row := Row{Field: name}
	for _, now := range c.now {
		values := valuesOf(now, fields, name)
		shared := func(v Value) bool { return slices.ContainsFunc(values, func(w Value) bool { return v.key == w.key }) }
		for _, earlier := range row.Values {
			row.Differs = row.Differs || earlier != nil && values != nil && !slices.ContainsFunc(earlier, shared)
		}
		row.Values = append(row.Values, values)
	}
	return row
}

// rule returns the members as they are now, with the rulings that a decision gives them.
func (c mergeCheck) rule(action approval.Action, choice Choice) (task.Members, error) {
	held := c.held()
	keep, apart := "", held
	if action == approval.Approve {
		var err error
		if keep, apart, err = c.chosen(choice); err != nil {
			return nil, err
		}
	}
	members := slices.Clone(c.Members)
	for i, m := range members {
		switch id := m.ID.Reveal(); {
		case !slices.Contains(held, id):
			members[i].Ruling = task.Undecided
		case !slices.Contains(apart, id):
			members[i] = c.now[i].Member()
			members[i].Ruling = task.Same
		case slices.ContainsFunc(c.standings, func(s task.Standing) bool { return s.ID != id && s.Kept == c.standings[i].Kept }):
			return nil, refuse(WrongState, "an approved merge already says that those records are the same: withdraw it first")
		default:
			members[i] = c.now[i].Member()
			members[i].Ruling = task.Apart
		}
	}
	if i := slices.Index(members.IDs(), keep); i > 0 {
		members = slices.Concat(members[i:i+1], members[:i], members[i+1:])
	}
	return members, nil
}

// chosen returns the ids of an approval's choice, in canonical form.
func (c mergeCheck) chosen(choice Choice) (keep string, apart []string, err error) {
	for _, id := range choice.Apart {
		apart = append(apart, record.ID(record.StringValue(id)))
	}
	same := slices.DeleteFunc(c.held(), func(id string) bool { return slices.Contains(apart, id) })
	switch {
	case slices.ContainsFunc(apart, func(id string) bool { return !c.Members.Of(id).ID.Held() }):
		return "", nil, refuse(event.InvalidArguments, "a record that is set apart must be one of the task's, named by its real id")
	case len(same) < 2:
		return "", nil, refuse(event.InvalidArguments, "a merge needs two records that are the same; if none are, reject the task")
	}
	if keep = cmp.Or(record.ID(record.StringValue(choice.Keep)), same[0]); !slices.Contains(same, keep) {
		return "", nil, refuse(event.InvalidArguments, "the record to keep must be one of those that are the same, named by its real id")
	}
	return keep, apart, nil
}

// showMerge names the fields in its event, since they depend on the actor's roles.
func (o *Operator) showMerge(ctx context.Context, a *act, who Actor, t *task.Task) (Draft, error) {
	fields := o.stewardsFields(who, o.parts.Policy().Entity(t.Entity))
	a.noteFields(namesOf(fields))
	if err := a.record(ctx); err != nil {
		return Draft{}, err
	}
	c, err := o.checkMerge(ctx, t)
	return c.draft(who, fields), err
}

// decideMerge approves or rejects a merge that the actor may so decide.
func (o *Operator) decideMerge(ctx context.Context, a *act, who Actor, t *task.Task, move task.Move, choice Choice) (Approval, error) {
	// An earlier merge must not join these records to whoever used to have one of their ids.
	var earlier []task.Decision
	for _, id := range t.Members.IDs() {
		for _, d := range o.parts.Tasks.Merges(t.Entity).About(id) {
			earlier = append(earlier, *d)
		}
	}
	if err := o.reviewMerges(ctx, o.parts.Policy().Entity(t.Entity), earlier); err != nil {
		return Approval{}, err
	}
	c, err := o.checkMerge(ctx, t)
	if err != nil {
		return Approval{}, err
	}
	if refusal := c.obstacle(); refusal != nil && (move.Action == approval.Approve || refusal.Code == event.SourcesUnavailable) {
		return Approval{}, refusal
	}
	if choice.Seen != "" && choice.Seen != c.seen() {
		return Approval{}, refuse(SourceChanged, seenOutOfDate)
	}
	if move.Members, err = c.rule(move.Action, choice); err != nil {
		return Approval{}, err
	}
	decided := Approval{Warning: c.warning()}
	decided.Task, err = o.move(ctx, a, who, t, move)
	return decided, err
}

// reviewMerges ends those of some approved merges that the sources have overtaken.
func (o *Operator) reviewMerges(ctx context.Context, e *policy.Entity, decisions []task.Decision) error {
	var ids []string
	for _, d := range decisions {
		ids = append(ids, d.Members.IDs(task.Same)...)
	}
	if e == nil || ids == nil {
		return nil
	}
	slices.Sort(ids)
	readings, _ := o.parts.Read(ctx, e, slices.Compact(ids)) // without the sources nothing ends, and calls check each merge that they use
	now := map[string]task.Reading{}
	for _, r := range readings {
		now[r.Subject.ID.Reveal()] = r
	}
	for i := 0; i < len(decisions) && readings != nil; i++ {
		if err := o.parts.Tasks.ReviewMerge(ctx, o.parts.Journal, decisions[i], now); err != nil {
			return err
		}
	}
	return nil
}
