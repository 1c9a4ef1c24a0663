package broker

import (
	"context"
	"crypto/rand"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

const (
	// A lone server syncs after each message, or a few times for an atomic batch of
	// any length. A cluster shares its syncs by itself.
	leastBatch    = 12
	mostBatch     = 500 // the server takes 1,000
	mostAtOnce    = 64
	batchesAtOnce = 2 // the server stores one at a time, and each must be answered in time
)

// StoreAll stores messages in a stream, in any order, with as few syncs as it can.
// It returns each one's sequence. After an error, some may be stored; and any may be stored twice.
func (b *Broker) StoreAll(ctx context.Context, stream jetstream.Stream, messages []*nats.Msg) ([]uint64, error) {
	sequences := make([]uint64, len(messages))
	config := stream.CachedInfo().Config
	size, atOnce := 1, mostAtOnce
	if len(messages) >= leastBatch && config.AllowAtomicPublish && config.Replicas <= 1 {
		size, atOnce = mostBatch, batchesAtOnce
	}
	if len(messages) <= size {
		return sequences, b.storeBatch(ctx, messages, sequences)
	}
	var storing errgroup.Group
	storing.SetLimit(atOnce)
	for from := 0; from < len(messages); from += size {
		to := min(from+size, len(messages))
		storing.Go(func() error { return b.storeBatch(ctx, messages[from:to], sequences[from:to]) })
	}
	return sequences, storing.Wait()
}

func (b *Broker) storeBatch(ctx context.Context, batch []*nats.Msg, sequences []uint64) error {
	if len(batch) == 0 {
		return nil
	}
	last := len(batch) - 1
	return b.Retry(ctx, func(ctx context.Context) error {
		if last > 0 {
			id := rand.Text()
			for i, m := range batch {
				if m.Header == nil {
					m.Header = nats.Header{}
				}
				m.Header.Set("Nats-Batch-Id", id)
				m.Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
			}
			batch[last].Header.Set("Nats-Batch-Commit", "1")
		}
		for _, m := range batch[:last] {
			if err := b.conn.PublishMsg(m); err != nil {
				return err
			}
		}
		ack, err := b.js.PublishMsg(ctx, batch[last], jetstream.WithRetryAttempts(0))
		if err != nil {
			return err
		}
		for i := range sequences { // an atomic batch is stored without gaps
			sequences[i] = ack.Sequence - uint64(last-i)
		}
		return nil
	})
}
