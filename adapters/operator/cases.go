package operator

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"scrim/audit/event"
	"scrim/audit/timetext"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/state/oversight"
)

// A Case is a case and the state of its budget.
type Case struct {
	cases.Info `json:",embed"`
	// Limit is the budget in force, the case's own or the default; zero for none.
	Limit int64 `json:"limit"`
	// Used is what the budget was charged while there was a limit: each record released, and also misses and guesses.
	Used int64 `json:"used"`
	// Released counts the records released, by the retained audit log. Only Cases and Case fill it in.
	Released *int64 `json:"released,omitzero"`
	Paused   Paused `json:"paused,omitempty"`
}

// Cases lists all cases, newest first.
func (o *Operator) Cases(ctx context.Context, who Actor) ([]Case, error) {
	return do(ctx, o, who, "case.list", overseers, func(*act) ([]Case, error) {
		var infos []cases.Info
		if err := o.parts.Cases.List(ctx, func(info cases.Info) error { infos = append(infos, info); return nil }); err != nil {
			return nil, err
		}
		list, err := o.describe(ctx, infos...)
		o.countReleased(ctx, list)
		slices.Reverse(list)
		slices.SortStableFunc(list, func(a, b Case) int { return b.Opened.Compare(a.Opened) })
		return list, err
	})
}

// Case returns one case.
func (o *Operator) Case(ctx context.Context, who Actor, name string) (Case, error) {
	return do(ctx, o, who, "case.show", overseers, func(*act) (Case, error) {
		c, err := o.parts.Cases.Lookup(ctx, name)
		if err != nil {
			return Case{}, err
		}
		described, err := o.describe(ctx, c.Info())
		o.countReleased(ctx, described)
		return described[0], err
	})
}

// OpenCase creates a case, or opens a closed one again with the same pseudonyms.
func (o *Operator) OpenCase(ctx context.Context, who Actor, name string, terms cases.Terms) (Case, error) {
	return o.openCase(ctx, who, name, terms, false)
}

// OpenNewCase is OpenCase, but refuses with CaseExists to change a case that exists.
func (o *Operator) OpenNewCase(ctx context.Context, who Actor, name string, terms cases.Terms) (Case, error) {
	return o.openCase(ctx, who, name, terms, true)
}

func (o *Operator) openCase(ctx context.Context, who Actor, name string, terms cases.Terms, onlyNew bool) (Case, error) {
	return do(ctx, o, who, "case.open", operators, func(a *act) (Case, error) {
		if err := checkNames("case", name); err != nil {
			return Case{}, err
		}
		c, err := o.liveCase(ctx, a, name)
		if err != nil && !errors.Is(err, cases.ErrNoCase) {
			return Case{}, err
		}
		if c != nil && onlyNew {
			return Case{}, refuse(CaseExists, "a case of that name exists")
		}
		if c != nil && terms.Expires == nil && !c.Info().Expires.IsZero() && c.Info().Expires.Before(time.Now()) {
			return Case{}, refuse(WrongState, "the case has expired: give it a new expiry, or none")
		}
		if err := a.noteTerms(terms); err != nil {
			return Case{}, err
		}
		a.Case = name
		return o.alter(ctx, a, func() (cases.Info, error) { return o.parts.Cases.Begin(ctx, name, terms) })
	})
}

// AmendCase changes a case's budget, members or expiry.
func (o *Operator) AmendCase(ctx context.Context, who Actor, name string, terms cases.Terms) (Case, error) {
	return do(ctx, o, who, "case.amend", operators, func(a *act) (Case, error) {
		if _, err := o.liveCase(ctx, a, name); err != nil {
			return Case{}, err
		}
		if err := a.noteTerms(terms); err != nil {
			return Case{}, err
		}
		return o.alter(ctx, a, func() (cases.Info, error) { return o.parts.Cases.Amend(ctx, name, terms) })
	})
}

// CloseCase ends agents' work on a case. It can still be re-identified, and opened again.
func (o *Operator) CloseCase(ctx context.Context, who Actor, name string) (Case, error) {
	return do(ctx, o, who, "case.close", operators, func(a *act) (Case, error) {
		if _, err := o.liveCase(ctx, a, name); err != nil {
			return Case{}, err
		}
		return o.alter(ctx, a, func() (cases.Info, error) { return o.parts.Cases.Close(ctx, name) })
	})
}

// EraseCase destroys the means to re-identify a case's pseudonyms, and its tasks
// with them. It cannot be undone. After an error, run it again.
func (o *Operator) EraseCase(ctx context.Context, who Actor, name string) (Case, error) {
	return do(ctx, o, who, "case.erase", operators, func(a *act) (Case, error) {
		if _, err := o.liveCase(ctx, a, name); err != nil && !errors.Is(err, cases.ErrErased) {
			return Case{}, err
		}
		return o.alter(ctx, a, func() (cases.Info, error) { return o.parts.Cases.Erase(ctx, name) })
	})
}

// liveCase returns a case that exists and is not erased, and names it in the act.
func (o *Operator) liveCase(ctx context.Context, a *act, name string) (*cases.Case, error) {
	c, err := o.parts.Cases.Lookup(ctx, name)
	if err != nil {
		return nil, err
	}
	if a.Case = name; c.Info().Erased() {
		return nil, cases.ErrErased
	}
	return c, nil
}

func (o *Operator) alter(ctx context.Context, a *act, effect func() (cases.Info, error)) (Case, error) {
	if err := a.record(ctx); err != nil {
		return Case{}, err
	}
	info, err := effect()
	if err != nil {
		return Case{}, err
	}
	described, err := o.describe(ctx, info)
	return described[0], err
}

// describe returns a Case for each info, even with an error.
func (o *Operator) describe(ctx context.Context, infos ...cases.Info) ([]Case, error) {
	list := make([]Case, len(infos))
	pauses, err := o.parts.Overseer.Pauses(ctx)
	for i := 0; i < len(infos) && err == nil; i++ {
		list[i] = Case{Info: infos[i], Limit: oversight.Budget(infos[i], o.parts.Policy().Spec.Limits.RecordsPerCase)}
		if list[i].State == cases.Open {
			list[i].Paused = pausedIn(list[i].Name, pauses)
		}
		if list[i].Limit > 0 {
			list[i].Used, err = o.used(ctx, list[i].Name)
		}
	}
	return list, err
}

func (o *Operator) used(ctx context.Context, name string) (int64, error) {
	c, err := o.parts.Cases.Lookup(ctx, name)
	if err != nil {
		return 0, err
	}
	return o.parts.Overseer.Used(ctx, c)
}

func (a *act) noteTerms(terms cases.Terms) error {
	if err := checkNames("member", slices.Concat(terms.AddMembers, terms.RemoveMembers)...); err != nil {
		return err
	}
	if terms.Budget != nil {
		if *terms.Budget < 0 {
			return refuse(event.InvalidArguments, "a budget cannot be negative")
		}
		a.note("budget", strconv.FormatInt(*terms.Budget, 10))
	}
	switch expires := terms.Expires; {
	case expires == nil:
	case expires.IsZero():
		a.note("expires", never)
	case expires.Before(time.Now()):
		return refuse(event.InvalidArguments, "that expiry has passed; to end a case now, close it")
	default:
		a.note("expires", expires.UTC().Format(time.RFC3339))
	}
	a.note("added", strings.Join(terms.AddMembers, ", "))
	a.note("removed", strings.Join(terms.RemoveMembers, ", "))
	return nil
}

const never = "never"

// ParseExpiry reads a span from now (90m, 12h, 30d), a date (whose end it means,
// in now's zone), an RFC 3339 time, or "never", which is the zero time.
func ParseExpiry(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if strings.EqualFold(text, never) {
		return time.Time{}, nil
	}
	if span, err := timetext.Span(text); !errors.Is(err, timetext.ErrNoSpan) {
		return now.Add(span), err
	}
	if end, ok := timetext.End(text, now.Location()); ok {
		return end, nil
	}
	return time.Time{}, errors.New("an expiry is a span (12h, 30d), a date (2031-03-31), a time (2031-03-31T17:00:00Z) or never")
}

// ParseBudget reads a number of records, or "default", as cases.Terms takes it.
func ParseBudget(text string) (*int64, error) {
	if text = strings.TrimSpace(text); strings.EqualFold(text, "default") {
		return new(int64), nil
	}
	budget, err := strconv.ParseUint(text, 10, 62)
	if err != nil || budget == 0 {
		return nil, errors.New("a budget is a number of records from 1, in digits only, or default; to stop a case, pause or close it")
	}
	return new(int64(budget)), nil
}
