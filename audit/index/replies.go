package index

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
)

// Contents say what a reply was made of.
type Contents struct {
	// Fields are the release's, and nil if its event does not have them.
	Fields map[string][]string `json:"fields,omitzero"`
	// MadeBy is the tool that made the job's result which the reply hands over, if it does.
	MadeBy string `json:"madeBy,omitzero"`
}

func contentsOf(r *event.Release) Contents {
	if r.Result != nil {
		return Contents{r.Fields, r.Result.Tool}
	}
	return Contents{Fields: r.Fields}
}

func (c Contents) equal(other Contents) bool {
	return c.MadeBy == other.MadeBy && (c.Fields == nil) == (other.Fields == nil) && maps.EqualFunc(c.Fields, other.Fields, slices.Equal)
}

// A Reply passed validate, and so may have reached its caller. Its Origin is empty if the call began before the retained log.
type Reply struct {
	Call     `json:"call"`
	Passed   time.Time `json:"passed"`
	Subjects []string  `json:"subjects"`
	Contents
}

// delivered reports whether an event lets a reply out to its caller. Before an
// event said that a job's result was kept, only authorize's named the job.
func delivered(c *Call, e *event.Event) bool {
	return e.Release != nil && e.Outcome == event.OK && !e.Release.Kept && (e.Release.Fields != nil || c.Job == "")
}

// Replies returns those that held any of some pseudonyms, block by block. Their Subjects
// are only these. A call whose last stage ran twice can be there twice.
func (x *Index) Replies(ctx context.Context, pseudonyms []string) ([]Reply, error) {
	wanted := make(map[uint64]string, len(pseudonyms))
	for _, name := range pseudonyms {
		wanted[keyOf(name)] = name
	}
	return gather(ctx, x, func(b *block) ([]Reply, error) {
		replies, err := b.replies(wanted)
		if err != nil {
			return nil, err
		}
		late, err := b.lateReplies()
		for _, reply := range late {
			reply.Subjects = slices.DeleteFunc(reply.Subjects, func(name string) bool { return wanted[keyOf(name)] != name })
			if len(reply.Subjects) > 0 {
				replies = append(replies, reply)
			}
		}
		return replies, err
	})
}

// replies returns those of a block's rows that have a wanted pseudonym.
func (b *block) replies(wanted map[uint64]string) (replies []Reply, err error) {
	parts, err := b.read(OfSubject.part())
	if err != nil {
		return nil, err
	}
	subjects := map[int][]string{}
	for row, key := range column(parts[0]).all {
		if name, ok := wanted[key]; ok {
			subjects[row] = append(subjects[row], name)
		}
	}
	if len(subjects) == 0 {
		return nil, nil
	}
	var contents []Contents
	if err := b.decode(contentsPart, &contents); err != nil {
		return nil, err
	}
	if parts, err = b.read(repliesPart); err != nil {
		return nil, err
	}
	var rows []int
	for row, place := range column(parts[0]).all {
		if subjects[row] != nil {
			rows, replies = append(rows, row), append(replies, Reply{Subjects: subjects[row], Contents: contents[place]})
		}
	}
	i := 0
	for c, err := range b.callsAt(rows) {
		if err != nil {
			return nil, err
		}
		replies[i].Call, replies[i].Passed = c, c.Time.Add(c.Latency())
		i++
	}
	return replies, nil
}

func (b *block) lateReplies() (late []Reply, err error) {
	if b.Late > 0 {
		err = b.decode(latePart, &late)
	}
	return late, err
}

// Actions returns the events of the operators' actions, in order, without any policy's document.
func (x *Index) Actions(ctx context.Context) ([]*event.Event, error) {
	return gather(ctx, x, func(b *block) (events []*event.Event, err error) {
		if b.Actions == 0 {
			return nil, nil
		}
		parts, err := b.read(actionsPart)
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(parts[0]) {
			e := new(event.Event)
			if err := json.Unmarshal(line, e); err != nil {
				return nil, &unreadable{b.path, err}
			}
			events = append(events, e)
		}
		return events, nil
	})
}
