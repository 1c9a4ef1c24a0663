package broker

import (
	"cmp"
	"context"
	"errors"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// scanSingly is how many messages Scan asks for one by one before a consumer
	// is worth making.
	scanSingly = 8
	// scanBatch bounds the messages that a scan holds at once.
	scanBatch = 256
)

// A Message is one stored message of a stream.
type Message struct {
	Sequence uint64
	Subject  string
	Header   nats.Header
	Data     []byte
}

// Scan calls visit, in order, for each message after a sequence whose subject
// matches filter, until the stream's leader says that there is no more; so it
// has seen everything that was stored before it began. It carries on across a
// change of server, and costs one round trip when there is nothing new.
func (b *Broker) Scan(ctx context.Context, stream jetstream.Stream, filter string, after uint64, visit func(Message) error) error {
	name := stream.CachedInfo().Config.Name
	advance := func(m Message) error {
		after = m.Sequence
		b.anchors.meet(name, after)
		return visit(m)
	}
	for found := 1; ; found++ {
		var next *jetstream.RawStreamMsg
		err := b.Retry(ctx, func(ctx context.Context) (err error) {
			next, err = stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(filter))
			return err
		})
		if err = cmp.Or(b.Damage(name), err); errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		if err == nil {
			err = advance(Message{next.Sequence, next.Subject, next.Header, next.Data})
		}
		if err == nil && found%scanSingly == 0 {
			err = b.scanAhead(ctx, stream, filter, after, advance)
		}
		if err != nil {
			return err
		}
	}
}

// scanAhead reads in bulk for as long as that goes well. It returns only visit's
// error: after any other trouble Scan goes on from the last message visited.
func (b *Broker) scanAhead(ctx context.Context, stream jetstream.Stream, filter string, after uint64, visit func(Message) error) error {
	ctx, cancel := during(ctx, b.link.state.Load().session)
	defer cancel()
	var consumer jetstream.Consumer
	err := b.attempt(ctx, ctx, func(ctx context.Context) (err error) {
		consumer, err = stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
			FilterSubject:     filter,
			DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
			OptStartSeq:       after + 1,
			AckPolicy:         jetstream.AckNonePolicy,
			InactiveThreshold: abandonAfter,
			MemoryStorage:     true,
			Replicas:          1,
		})
		return err
	})
	if err != nil {
		return nil // Scan manages without
	}
	defer func() {
		_ = b.attempt(ctx, ctx, func(ctx context.Context) error { // or it expires
			return stream.DeleteConsumer(ctx, consumer.CachedInfo().Name)
		})
	}()
	for delivered := uint64(0); ; {
		batch := fetchWaiting(ctx, consumer)
		for _, m := range batch {
			about, err := m.Metadata()
			if delivered++; err != nil || about.Sequence.Consumer != delivered {
				return nil // one was lost on the way, and Scan asks for it
			}
			if err := visit(Message{about.Sequence.Stream, m.Subject(), m.Headers(), m.Data()}); err != nil {
				return err
			}
		}
		if len(batch) < scanBatch {
			return nil
		}
	}
}

// fetchWaiting returns the messages that a consumer has now, or as many of them as came.
func fetchWaiting(ctx context.Context, consumer jetstream.Consumer) (messages []jetstream.Msg) {
	batch, err := consumer.FetchNoWait(scanBatch)
	for err == nil {
		select {
		case m, more := <-batch.Messages():
			if !more {
				return messages
			}
			messages = append(messages, m)
		case <-ctx.Done():
			return messages
		}
	}
	return nil
}
