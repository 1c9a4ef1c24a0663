package broker

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A server that restarts has nothing of the streams and consumers in memory, and its
// vote counts only once every server has voted. So after two servers were down, one of
// those may lack a leader until both are back, or for good if the third was catching up.
// They hold only calls in flight, so Scrim deletes it, and its next use makes another.
const (
	// leaderlessFor is longer than an election.
	leaderlessFor = 10 * time.Second
	lookEvery     = time.Second
	// discardEvery gives a replacement time to find a leader.
	discardEvery = 4 * time.Second
	// widenEvery is how often a stream that was made on one server asks for the others.
	widenEvery = 10 * time.Second
)

// keepStreams begins to look after a cluster's streams in memory, until the broker is closed.
func (x *exchange) keepStreams() {
	x.keeping.Do(func() {
		go x.b.keepStream(callStream, func(created time.Time) { x.loseCalls(created, time.Now().Add(-attemptTimeout)) })
		go x.b.keepStream(bodyStream, func(time.Time) {})
	})
}

// keepStream tells seen when the stream was made, whenever it finds it working.
func (b *Broker) keepStream(name string, seen func(created time.Time)) {
	widened := time.Now()
	b.keep(b.link.life, name, func(ctx context.Context) error {
		info, err := b.ledStream(ctx, name)
		if err != nil {
			return err
		}
		if seen(info.Created); info.Config.Replicas < b.Replicas() && time.Since(widened) > widenEvery {
			widened, info.Config.Replicas = time.Now(), b.Replicas()
			_, _ = b.js.UpdateStream(ctx, info.Config) // refused until enough servers are back
		}
		return nil
	}, func(ctx context.Context) error { return b.js.DeleteStream(ctx, name) })
}

// keepConsumer looks after the worker's consumer. The stream keeps its calls for the next.
func (w *Worker) keepConsumer() {
	b, name := w.lane.x.b, w.lane.consumer(w.stage)
	b.keep(w.life, name, func(ctx context.Context) error {
		consumer, err := b.js.PushConsumer(ctx, callStream, name)
		if err != nil {
			return err
		}
		return led(consumer.CachedInfo().Cluster)
	}, func(ctx context.Context) error { return b.js.DeleteConsumer(ctx, callStream, name) })
}

// keep discards something that look has failed on for leaderlessFor, once the
// cluster has a quorum. It does nothing where there are no replicas.
func (b *Broker) keep(life context.Context, name string, look, discard func(context.Context) error) {
	if b.Replicas() == 1 {
		return
	}
	briefly := func(ask func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(life, lookEvery)
		defer cancel()
		return ask(ctx)
	}
	quorum := func(ctx context.Context) error { _, err := b.ledStream(ctx, markerStream); return err }
	due := time.Now().Add(leaderlessFor)
	Every(life, lookEvery, func() {
		if err := briefly(look); err == nil || isAbsent(err) {
			due = time.Now().Add(leaderlessFor)
		} else if time.Now().After(due) && briefly(quorum) == nil {
			b.log.Warn().Str("name", name).Msg("replacing a stream or consumer in memory that has no leader")
			_ = briefly(discard) // with no leader there may be no answer; the next look tells
			due = time.Now().Add(discardEvery)
		}
	})
}

// ledStream asks once, and fails unless the stream has a leader.
func (b *Broker) ledStream(ctx context.Context, name string) (*jetstream.StreamInfo, error) {
	stream, err := b.js.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	return stream.CachedInfo(), led(stream.CachedInfo().Cluster)
}

func led(group *jetstream.ClusterInfo) error {
	if group == nil || group.Leader == "" {
		return ErrDown
	}
	return nil
}
