package witness

import (
	"errors"
	"time"
)

// State says how a witness answered when it was last asked.
type State string

// The states.
const (
	Unasked     State = "UNASKED"
	Cosigning   State = "COSIGNING"
	Unreachable State = "UNREACHABLE"
	Rejected    State = "REJECTED" // see ErrRejected
	Diverged    State = "DIVERGED" // see ErrDiverged
)

// StateOf returns the state that an error of Submit, or none, stands for.
func StateOf(err error) State {
	switch {
	case err == nil:
		return Cosigning
	case errors.Is(err, ErrDiverged):
		return Diverged
	case errors.Is(err, ErrRejected):
		return Rejected
	}
	return Unreachable
}

// Refuses reports whether the witness will go on giving no cosignature until somebody acts.
func (s State) Refuses() bool { return s == Rejected || s == Diverged }

// A Standing is what a log knows of one of its witnesses.
type Standing struct {
	Witness string `json:"witness"`
	Key     string `json:"key"` // the key's ID
	State   State  `json:"state"`
	// Trouble says why it has not cosigned the last checkpoint that it was sent.
	Trouble string `json:"trouble,omitzero"`
	// Size and Time are those of its last cosignature, or zero.
	Size int64     `json:"size"`
	Time time.Time `json:"time,omitzero"`
}

// Refuses reports whether the witness refuses the log.
func (s Standing) Refuses() bool { return s.State.Refuses() }

// Diverged reports whether the witness has cosigned another history of the log.
func (s Standing) Diverged() bool { return s.State == Diverged }
