package broker

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A server that restarts has nothing of the streams and consumers in memory, and its
// vote counts only once every server has voted. So after two servers were down, one of
// those may lack a leader until both are back, or for good if the third was catching up.
// They hold only calls in flight, so Scrim deletes it, and its next use makes another.

// claimFor is how long one process's replacing something keeps the others from doing so.
const claimFor = 10 * time.Second

// keepStreams begins to look after a cluster's streams in memory, until the broker is closed.
func (x *exchange) keepStreams() {
	if x.b.Replicas() == 1 {
		return
	}
	x.keeping.Do(func() {
		x.b.followElections()
		go x.b.keepStream(callStream, func(created time.Time) { x.loseCalls(created, time.Now().Add(-attemptTimeout)) })
		go x.b.keepStream(bodyStream, func(time.Time) {})
	})
}

// keepStream tells seen when the stream was made, whenever it finds it working.
func (b *Broker) keepStream(name string, seen func(created time.Time)) {
	life := b.link.life
	Every(life, checkEvery, func() {
		var info *jetstream.StreamInfo
		look := func(ctx context.Context) (err error) {
			info, err = b.LedStream(ctx, name)
			return err
		}
		switch err := b.Retry(life, look); {
		case errors.Is(err, ErrDown):
			b.replace(life, name, look, func(ctx context.Context) error { return b.js.DeleteStream(ctx, name) })
		case err == nil:
			seen(info.Created)
			b.widen(life, info.Config)
		}
	})
}

// widen asks for the replicas that a stream lacks, which is refused until their servers are back.
func (b *Broker) widen(ctx context.Context, config jetstream.StreamConfig) {
	if config.Replicas < b.Replicas() {
		config.Replicas = b.Replicas()
		_ = b.attempt(ctx, ctx, func(ctx context.Context) error {
			_, err := b.js.UpdateStream(ctx, config)
			return err
		})
	}
}

// replaceConsumer is for a consumer that Retry has given up on. The stream keeps its calls for the next.
func (w *Worker) replaceConsumer(ctx context.Context) {
	b, name := w.lane.x.b, w.lane.consumer(w.stage)
	b.replace(ctx, name, w.findConsumer, func(ctx context.Context) error {
		// Unless the stream has been working all along, the consumer goes with it, or is new itself.
		if info, err := b.LedStream(ctx, callStream); err != nil || info.TimeStamp.Sub(info.Created) < patience {
			return err
		}
		return b.js.DeleteConsumer(ctx, callStream, name)
	})
}

// replace discards something that Retry has given up on, if the cluster has a quorum,
// no other process has just done so, and a last look fails too.
func (b *Broker) replace(ctx context.Context, name string, look, discard func(context.Context) error) {
	var claim *jetstream.PubAck
	err := b.Retry(ctx, func(ctx context.Context) (err error) {
		claim, err = b.js.Publish(ctx, markerSubject, nil, jetstream.WithMsgID(name), jetstream.WithRetryAttempts(0))
		return err
	})
	if err != nil || claim.Duplicate {
		return
	}
	if err := b.attempt(ctx, ctx, look); b.passing(err) {
		b.warn(ctx, err, "replacing "+name+", which is in memory and has no leader")
		_ = b.attempt(ctx, ctx, discard) // with no leader there may be no answer; the next look tells
	}
}
