package operator

import (
	"context"
	"strconv"
	"time"

	"scrim/broker"
	"scrim/pipeline/model/approval"
	"scrim/pipeline/state/taskstore"
)

const (
	noticeVersion = 1
	noticePoll    = 250 * time.Millisecond
)

// A Notice is the message for the system that owns a record: a change or merge was
// approved, or withdrawn. It holds real values.
type Notice struct {
	Version  int    `json:"v"`
	Sequence uint64 `json:"sequence"`
	ChangeID string `json:"changeId"`

	approval.Step `json:",embed"`

	Entity  string   `json:"entity"`
	Subject string   `json:"id"`
	Changes []Change `json:"changes"`
	// Duplicates has, for a merge, the ids of the records that are the same as Subject, which is kept.
	Duplicates []string `json:"duplicates,omitempty"`
}

// Changes visits the notices after a sequence, in order. With follow it goes on
// as more are stored, until ctx ends.
func (o *Operator) Changes(ctx context.Context, who Actor, after uint64, follow bool, visit func(Notice) error) error {
	_, err := do(ctx, o, who, "task.changes", stewards, func(a *act) (struct{}, error) {
		a.note("after", strconv.FormatUint(after, 10))
		if follow {
			a.note("follow", "true")
		}
		return struct{}{}, a.record(ctx)
	})
	for err == nil {
		err = o.parts.Tasks.Notices(ctx, after, func(n taskstore.Notice) error {
			if after = n.Sequence; !o.stewards(who, n.Entity, n.Changes) {
				return nil
			}
			return visit(Notice{noticeVersion, n.Sequence, n.ChangeID, n.Step, n.Entity, n.Subject.Reveal(), reveal(n.Changes), n.Members.Duplicates()})
		})
		if !follow {
			break
		}
		if !broker.Wait(ctx, noticePoll) {
			return nil
		}
	}
	return err
}
