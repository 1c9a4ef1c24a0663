package approval_test

import (
	"errors"
	"testing"

	"scrim/pipeline/model/approval"
)

func TestCheck(t *testing.T) {
	flow := approval.Flow{approval.Approve, approval.Reject, approval.Collect}
	for _, c := range []struct {
		state  approval.State
		action approval.Action
		by     string
		want   error
	}{
		{approval.Open, approval.Approve, "bob", nil},
		{approval.Open, approval.Approve, "alice", approval.ErrOwn},
		{approval.Open, approval.Approve, "ALICE", approval.ErrOwn},
		{approval.Open, approval.Reject, "alice", nil},
		{approval.Open, approval.Collect, "alice", approval.ErrState},
		{approval.Open, approval.Assign, "bob", approval.ErrState},
		{approval.Approved, approval.Collect, "alice", nil},
		{approval.Approved, approval.Collect, "bob", approval.ErrRequester},
		{approval.Approved, approval.Reject, "bob", approval.ErrState},
		{approval.Rejected, approval.Approve, "bob", approval.ErrState},
		{approval.Collected, approval.Collect, "alice", approval.ErrState},
		{approval.Expired, approval.Approve, "bob", approval.ErrState},
	} {
		if err := flow.Check(c.state, c.action, "alice", c.by); !errors.Is(err, c.want) {
			t.Errorf("%s by %s in %s: %v, want %v", c.action, c.by, c.state, err, c.want)
		}
	}
}
