package broker_test

import (
	"context"
	"errors"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/test/testbed/must"
)

// askLarge returns once a call, which no worker takes yet, is stored with its body.
func askLarge(t *testing.T, b *broker.Broker) <-chan answer {
	result := askLater(t, b.Lane(nil), "fetch", "c1", make([]byte, 2<<20))
	must.Happen(t, "a stored call", func() bool {
		calls, err := b.JetStream().Stream(t.Context(), "SCRIM_CALLS")
		return err == nil && calls.CachedInfo().State.Msgs == 1
	})

	return result
}

func TestCallThatLacksAPieceIsRefused(t *testing.T) {
	t.Parallel()
	b := brokertest.With(t, broker.Options{State: t.TempDir(), ShareLanes: true})
	result := askLarge(t, b)
	wantErr(t, must.Get(b.JetStream().Stream(t.Context(), "SCRIM_BODIES")).DeleteMsg(t.Context(), 2), nil)
	serve(t, b.Lane(nil), "fetch", func(context.Context, *broker.Delivery) { t.Error("a handler ran") })
	wantErr(t, (<-result).err, broker.ErrDown)
	must.Happen(t, "an empty queue", func() bool { return storedBytes(t, b, "SCRIM_CALLS") == 0 })
}

// A pointer comes again when the acknowledgement of the worker that passed the call on is lost.
func TestRepeatedPointerDoesNotEndTheCall(t *testing.T) {
	t.Parallel()
	b := brokertest.With(t, broker.Options{State: t.TempDir(), ShareLanes: true})
	lane := b.Lane(nil)
	tap := must.Get(b.Conn().SubscribeSync(subjects(lane) + "fetch"))
	result := askLarge(t, b)
	pointer := must.Get(tap.NextMsgWithContext(t.Context()))
	serve(t, lane, "fetch", func(_ context.Context, d *broker.Delivery) { _ = d.Forward("scrub", []byte("x")) })
	must.Happen(t, "a freed body", func() bool { return storedBytes(t, b, "SCRIM_BODIES") < 1<<10 })

	repeat := must.Get(b.JetStream().Publish(t.Context(), pointer.Subject, pointer.Data))
	calls := must.Get(b.JetStream().Stream(t.Context(), "SCRIM_CALLS"))
	must.Happen(t, "a dropped repeat", func() bool {
		_, err := calls.GetMsg(t.Context(), repeat.Sequence)
		return errors.Is(err, jetstream.ErrMsgNotFound)
	})

	serve(t, lane, "scrub", echo)
	wantAnswer(t, result, []byte("x"))
}
