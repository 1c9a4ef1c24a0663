package oversight

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/pipeline/state/ledger"
)

// A Target says which calls are paused: those that match every part that is
// set. The zero Target is everything.
type Target struct {
	Tool      string `json:"tool,omitempty"`
	Principal string `json:"principal,omitempty"`
	Case      string `json:"case,omitempty"`
}

// covers ignores the letter case of a principal, since a name that was typed wrongly would pause nobody, and say nothing.
func (t *Target) covers(tool, principal, caseName string) bool {
	return (t.Tool == "" || t.Tool == tool) && (t.Case == "" || t.Case == caseName) &&
		(t.Principal == "" || strings.EqualFold(t.Principal, principal))
}

// A Pause is a target, and who paused it when.
type Pause struct {
	Target
	By    string    `json:"by"`
	Since time.Time `json:"since"`
}

// Paused reports whether a call is paused. It knows of every Pause that returned
// before the call began, and says yes when the pauses cannot be read.
func (o *Overseer) Paused(tool, principal, caseName string) bool {
	if o.watch.Heed() != nil {
		return true
	}
	return slices.ContainsFunc(*o.pauses.list.Load(), func(p Pause) bool { return p.covers(tool, principal, caseName) })
}

// Pauses lists the pauses in force, oldest first.
func (o *Overseer) Pauses(ctx context.Context) ([]Pause, error) {
	if err := o.watch.CatchUp(ctx, nil); err != nil {
		return nil, err
	}
	return slices.Clone(*o.pauses.list.Load()), nil
}

// Pause pauses a target, unless it is paused already.
func (o *Overseer) Pause(ctx context.Context, target Target, by string) error {
	return o.edit(ctx, func(list []Pause) []Pause {
		if slices.ContainsFunc(list, func(p Pause) bool { return p.Target == target }) {
			return list
		}
		return append(list, Pause{target, by, time.Now().UTC().Truncate(time.Second)})
	})
}

// Resume lifts the pauses of exactly these targets. Others stay, wider or narrower.
func (o *Overseer) Resume(ctx context.Context, targets ...Target) error {
	return o.edit(ctx, func(list []Pause) []Pause {
		return slices.DeleteFunc(list, func(p Pause) bool { return slices.Contains(targets, p.Target) })
	})
}

func (o *Overseer) edit(ctx context.Context, edit func([]Pause) []Pause) error {
	return o.watch.Append(ctx, func() (*ledger.Event, error) {
		before := *o.pauses.list.Load()
		after := edit(slices.Clone(before))
		if len(after) == len(before) {
			return nil, nil
		}
		data, err := json.Marshal(storedPauses{Version: storedVersion, Pauses: after})
		return &ledger.Event{Kind: "list", Data: data}, err
	})
}

const storedVersion = 1

var errFormat = fmt.Errorf("a stored pause or limit is not of version %d: upgrade Scrim", storedVersion)

type storedPauses struct {
	Version int     `json:"v"`
	Pauses  []Pause `json:"pauses"`
}

// pauses folds events that each hold the whole list.
type pauses struct{ list atomic.Pointer[[]Pause] }

func (p *pauses) Apply(_ context.Context, e ledger.Event) error {
	var stored storedPauses
	if json.Unmarshal(e.Data, &stored) != nil || stored.Version != storedVersion {
		return errFormat
	}
	p.list.Store(&stored.Pauses)
	return nil
}

func (*pauses) Settle() {}
