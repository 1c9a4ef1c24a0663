package broker

import (
	"context"
	"testing"
	"time"
)

func TestLateAcknowledgementSparesTheCallsOfANewStream(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	b, err := Open(ctx, Options{State: t.TempDir(), ShareLanes: true})
	check(err)
	defer b.Close()
	lane, deliveries := b.Lane(nil), make(chan *Delivery)
	w, err := lane.Serve("fetch", func(ctx context.Context, d *Delivery) {
		select {
		case deliveries <- d:
		case <-ctx.Done():
		}
		<-ctx.Done()
	})
	check(err)
	defer w.Stop()
	deliver := func(call string) *Delivery {
		check(lane.x.send(ctx, lane.subject("fetch"), heading{call: call, deadline: time.Now().Add(time.Minute)}, nil))
		return <-deliveries
	}

	late := deliver("old")
	late.received = late.received.Add(-patience)
	check(b.js.DeleteStream(ctx, callStream))
	check(w.attach(ctx, false))
	deliver("new")
	late.Drop()
	// Acknowledgements are dealt with in order, and this one is confirmed.
	_, err = b.conn.RequestWithContext(ctx, deliver("last").message.Reply, nil)
	check(err)

	consumer, err := b.js.PushConsumer(ctx, callStream, lane.consumer("fetch"))
	check(err)
	if held := consumer.CachedInfo().NumAckPending; held != 1 {
		t.Errorf("%d calls await an acknowledgement; want the new one", held)
	}
}
