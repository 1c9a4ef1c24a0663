package index

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
)

const defaultLimit = 50

// An Origin says who began a call, and why. Only a call's first event has it.
type Origin struct {
	Principal string   `json:"principal,omitzero"`
	Roles     []string `json:"roles,omitempty"`
	Purpose   string   `json:"purpose,omitzero"`
	Case      string   `json:"case,omitzero"`
	Tool      string   `json:"tool,omitzero"`
	Entity    string   `json:"entity,omitzero"`
	Policy    string   `json:"policy,omitzero"`
}

func originOf(e *event.Event) Origin {
	return Origin{e.Principal, e.Roles, e.Purpose, e.Case, e.Tool, e.Entity, e.Policy}
}

// A Call sums up the events of a call, of a request that the gateway refused, or
// of an operator's action.
type Call struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"` // of its first event
	Origin
	Action event.Action `json:"action,omitzero"`

	// Index, Stage, Outcome and Code are those of the event that ended it, or of
	// its latest while its Outcome is Running.
	Index   int64         `json:"index"`
	Stage   event.Stage   `json:"stage"`
	Outcome event.Outcome `json:"outcome"`
	Code    event.Code    `json:"code,omitzero"`
	Micros  int64         `json:"micros,omitzero"` // from its first event to that one

	Job string `json:"job,omitzero"` // that it started, ran, asked after or cancelled

	Shown   int `json:"shown,omitzero"`   // the records in the reply that its caller got
	Records int `json:"records,omitzero"` // that fetch passed on, which left Scrim only if the outcome is OK
	Count   int `json:"count,omitzero"`   // how many requests it stands for, when more than one
}

// Latency returns the time from the call's first event to its last.
func (c Call) Latency() time.Duration { return time.Duration(c.Micros) * time.Microsecond }

func (c *Call) observe(e *event.Event, index int64) {
	c.Index, c.Stage, c.Code, c.Count = index, e.Stage, e.Code, e.Count
	c.Micros = max(0, e.Time.Sub(c.Time).Microseconds())
	if e.Outcome != event.OK || e.Stage == event.Validate || e.Stage == event.Gateway || e.Stage == event.Operator {
		c.Outcome = e.Outcome
	}
	if e.Action != nil {
		c.Action = e.Action.Name
	}
	if e.Read != nil {
		c.Records = e.Read.Subjects
	}
	if e.Request != nil {
		c.Job = e.Request.Job
	}
	if e.Release != nil && e.Outcome == event.OK {
		c.Shown, c.Job = c.shown(e.Release), cmp.Or(c.Job, e.Release.Job)
	}
}

func (c *Call) shown(r *event.Release) int {
	switch {
	case r.Kept:
		return 0
	case r.Fields == nil: // the event is from before validate counted records
		return c.Records
	}
	return r.Records
}

// A Search asks for a page of calls.
type Search struct {
	Filter
	// Actions asks for operators' actions in place of calls.
	Actions bool
	Job     string // asks for the calls of one background job
	Before  int64  // a Page's Next; 0 for the newest
	Limit   int    // 50 when 0
}

func (s *Search) selects(c *Call) bool { return s.Filter.selects(c) && is(s.Job, c.Job) }

// A Page is calls from newest to oldest, by their Index.
type Page struct {
	Calls []Call `json:"calls"`
	Next  int64  `json:"next,omitzero"` // 0 on the last page
}

// Calls returns a page of the calls that a search selects.
func (x *Index) Calls(ctx context.Context, s Search) (Page, error) {
	s.Before, s.Limit = cmp.Or(s.Before, math.MaxInt64), cmp.Or(max(s.Limit, 0), defaultLimit)
	return query(ctx, x, func(blocks []*block) (Page, error) {
		var found []Call
		for _, b := range slices.Backward(blocks) {
			if len(found) > s.Limit {
				break
			}
			var err error
			if found, err = s.appendRows(found, b); err != nil {
				return Page{}, err
			}
		}
		open, err := blocks[len(blocks)-1].calls(openPart)
		if err != nil {
			return Page{}, err
		}
		for _, c := range open {
			if !s.Actions && c.Outcome == Running && c.Index < s.Before && s.selects(&c) {
				found = append(found, c)
			}
		}
		slices.SortFunc(found, func(a, b Call) int { return cmp.Compare(b.Index, a.Index) })
		if len(found) > s.Limit {
			return Page{found[:s.Limit], found[s.Limit-1].Index}, nil
		}
		return Page{Calls: found}, nil
	})
}

// appendRows adds a block's selected rows, newest first, up to one more than the limit.
func (s *Search) appendRows(found []Call, b *block) ([]Call, error) {
	if b.First >= s.Before || !s.overlaps(b.Earliest, b.Latest) {
		return found, nil
	}
	value, mask := s.fingerprint()
	if mask |= actionBit; s.Actions {
		value |= actionBit
	}
	if maybe, err := s.inBlock(b, printsPart, value, mask); !maybe {
		return found, err
	}
	parts, err := b.read(printsPart, rowsPart)
	if err != nil {
		return nil, err
	}
	for i, row := range slices.Backward(event.SplitLines(nil, parts[1])) {
		if len(found) > s.Limit {
			break
		}
		if word(parts[0], i)&mask != value {
			continue
		}
		var c Call
		if err := json.Unmarshal(row, &c); err != nil {
			return nil, &unreadable{b.path, err}
		}
		if c.Index < s.Before && s.selects(&c) {
			found = append(found, c)
		}
	}
	return found, nil
}

// inBlock reports whether a block may have the filter's call, or else that fingerprint in a part.
func (f *Filter) inBlock(b *block, part string, value, mask uint64) (bool, error) {
	if f.Call != "" {
		return b.holds(idsPart, hash(f.Call), math.MaxUint64)
	}
	return b.holds(part, value, mask)
}
