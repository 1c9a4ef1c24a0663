package operator

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"scrim/audit/event"
	"scrim/pipeline/state/oversight"
	"scrim/pipeline/tools"
)

// Pauses lists the pauses in force, oldest first.
func (o *Operator) Pauses(ctx context.Context, who Actor) ([]oversight.Pause, error) {
	return do(ctx, o, who, "pause.list", overseers, func(*act) ([]oversight.Pause, error) { return o.parts.Overseer.Pauses(ctx) })
}

// Pause refuses a target's calls from now on, and returns the pauses in force. A
// tool or case that does not exist is refused, so that a slip cannot pass for a pause.
func (o *Operator) Pause(ctx context.Context, who Actor, target oversight.Target) ([]oversight.Pause, error) {
	return do(ctx, o, who, "pause", operators, func(a *act) ([]oversight.Pause, error) {
		if target.Tool != "" && tools.Named(target.Tool) == nil {
			return nil, refuse(event.NotFound, "there is no such tool; there are %s", strings.Join(tools.Names(), ", "))
		}
		if target.Principal != "" {
			if err := checkNames("principal", target.Principal); err != nil {
				return nil, err
			}
		}
		if target.Case != "" {
			if _, err := o.liveCase(ctx, a, target.Case); err != nil {
				return nil, err
			}
		}
		a.noteTarget(target)
		return o.switchPauses(ctx, a, func() error { return o.parts.Overseer.Pause(ctx, target, who.Principal) })
	})
}

// Resume lifts the pause of exactly this target, and returns those that remain.
func (o *Operator) Resume(ctx context.Context, who Actor, target oversight.Target) ([]oversight.Pause, error) {
	return do(ctx, o, who, "resume", operators, func(a *act) ([]oversight.Pause, error) {
		pauses, err := o.parts.Overseer.Pauses(ctx)
		if err != nil || len(pauses) == 0 {
			return nil, err
		}
		if !slices.ContainsFunc(pauses, func(p oversight.Pause) bool { return p.Target == target }) {
			return nil, refuse(event.NotFound, "no pause has exactly that target; scrim pause list shows them, and scrim resume --all lifts them all")
		}
		a.noteTarget(target)
		return o.switchPauses(ctx, a, func() error { return o.parts.Overseer.Resume(ctx, target) })
	})
}

// ResumeAll lifts every pause, and returns any that were made meanwhile.
func (o *Operator) ResumeAll(ctx context.Context, who Actor) ([]oversight.Pause, error) {
	return do(ctx, o, who, "resume", operators, func(a *act) ([]oversight.Pause, error) {
		pauses, err := o.parts.Overseer.Pauses(ctx)
		if err != nil {
			return nil, err
		}
		var targets []oversight.Target
		for _, p := range pauses {
			targets = append(targets, p.Target)
		}
		a.note("all", strconv.Itoa(len(targets)))
		return o.switchPauses(ctx, a, func() error { return o.parts.Overseer.Resume(ctx, targets...) })
	})
}

func (o *Operator) switchPauses(ctx context.Context, a *act, effect func() error) ([]oversight.Pause, error) {
	if err := a.record(ctx); err != nil {
		return nil, err
	}
	if err := effect(); err != nil {
		return nil, err
	}
	return o.parts.Overseer.Pauses(ctx)
}

func (a *act) noteTarget(target oversight.Target) {
	a.Case = target.Case
	a.note("tool", target.Tool)
	a.note("principal", target.Principal)
}
