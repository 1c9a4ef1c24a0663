package cases

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

// The errors that callers tell apart, with errors.Is.
var (
	ErrNoCase = errors.New("there is no such case")
	ErrErased = errors.New("the case was erased")
)

// State says whether a case can be worked on. Only an open one can.
type State string

// The states of a case.
const (
	Open    State = "open"
	Closed  State = "closed"
	Expired State = "expired"
	// Erasing is erased in every way but one: an erasure was interrupted or is
	// still running, and the keyring may yet recover the key from old bytes on
	// the disk. Erase it again.
	Erasing State = "erasing"
	Erased  State = "erased"
)

// Info is what is known about a case.
type Info struct {
	Name    string    `json:"name"`
	State   State     `json:"state"`
	Opened  time.Time `json:"opened"`
	Ended   time.Time `json:"ended,omitzero"`    // when it was closed or erased
	Expires time.Time `json:"expires,omitzero"`  // zero for never
	Members []string  `json:"members,omitempty"` // principals, sorted; not to be changed
	Budget  int64     `json:"budget,omitzero"`   // records; zero for the configured default
}

// HasMember reports whether a principal was named as a member.
func (i Info) HasMember(principal string) bool {
	_, found := slices.BinarySearch(i.Members, principal)
	return found
}

// Erased reports whether the case is Erased or Erasing.
func (i Info) Erased() bool { return i.State == Erasing || i.State == Erased }

const recordVersion = 1

// A record is a case as stored. Expired is never stored, only derived.
type record struct {
	Version int    `json:"v"`
	Case    Info   `json:"case"`
	Wrapped []byte `json:"key,omitempty"` // the case key, sealed under a wrapping key

	revision uint64
}

func (r *record) info() Info {
	info := r.Case
	if info.State == Open && !info.Expires.IsZero() && !time.Now().Before(info.Expires) {
		info.State = Expired
	}
	return info
}

func decodeRecord(value []byte, revision uint64) (*record, error) {
	r := &record{revision: revision}
	if json.Unmarshal(value, r) != nil || r.Version != recordVersion {
		return nil, fmt.Errorf("a stored case is not of version %d: upgrade Scrim", recordVersion)
	}
	return r, nil
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }
