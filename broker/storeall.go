package broker

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

const (
	// A lone server syncs after each message, or a few times for an atomic batch of
	// any length. A cluster shares its syncs by itself.
	leastBatch = 12
	mostBatch  = 500 // the server takes 1,000
	mostAtOnce = 64
)

// StoreAll stores messages in a stream, in any order, with as few syncs as it can.
// After an error, some may be stored; and any may be stored twice.
func (b *Broker) StoreAll(ctx context.Context, stream jetstream.Stream, messages []*nats.Msg) error {
	config := stream.CachedInfo().Config
	size := 1
	if len(messages) >= leastBatch && config.AllowAtomicPublish && config.Replicas <= 1 {
		size = mostBatch
	}
	if len(messages) <= size {
		return b.storeBatch(ctx, messages)
	}
	var storing errgroup.Group
	storing.SetLimit(mostAtOnce)
	for batch := range slices.Chunk(messages, size) {
		storing.Go(func() error { return b.storeBatch(ctx, batch) })
	}
	return storing.Wait()
}

func (b *Broker) storeBatch(ctx context.Context, batch []*nats.Msg) error {
	if len(batch) == 0 {
		return nil
	}
	last := len(batch) - 1
	return b.Retry(ctx, func(ctx context.Context) error {
		if last > 0 {
			id := rand.Text()
			for i, m := range batch {
				m.Header = nats.Header{"Nats-Batch-Id": {id}, "Nats-Batch-Sequence": {strconv.Itoa(i + 1)}}
			}
			batch[last].Header.Set("Nats-Batch-Commit", "1")
		}
		for _, m := range batch[:last] {
			if err := b.conn.PublishMsg(m); err != nil {
				return err
			}
		}
		_, err := b.js.PublishMsg(ctx, batch[last], jetstream.WithRetryAttempts(0))
		return err
	})
}
