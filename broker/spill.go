package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	spillBucket = "SCRIM_BODIES"
	// embeddedSpillBytes bounds the memory that large bodies take in this
	// process. An outside server has limits of its own.
	embeddedSpillBytes = 1 << 30
	// headerRoom is kept free in each message for its headers.
	headerRoom = 1 << 10
)

// MaxMessage returns the most data that one message can carry.
func (b *Broker) MaxMessage() int { return int(b.conn.MaxPayload()) - headerRoom }

// spill puts a frame in the object store and returns the message that points to it.
func (b *Broker) spill(ctx context.Context, frame []byte) ([]byte, error) {
	config := jetstream.StreamConfig{
		Name:        "OBJ_" + spillBucket,
		Subjects:    []string{"$O." + spillBucket + ".C.>", "$O." + spillBucket + ".M.>"},
		Storage:     jetstream.MemoryStorage,
		MaxAge:      maxCallAge,
		Discard:     jetstream.DiscardNew,
		AllowRollup: true,
	}
	if b.Embedded() {
		config.MaxBytes = embeddedSpillBytes
	}
	name := rand.Text()
	err := b.Retry(ctx, func(ctx context.Context) error {
		if _, err := b.EnsureStream(ctx, config); err != nil {
			return err
		}
		store, err := b.js.ObjectStore(ctx, spillBucket)
		if err == nil {
			_, err = store.PutBytes(ctx, name, frame)
		}
		return err
	})
	if err != nil {
		return nil, refusal(err)
	}
	return append([]byte{spilled}, name...), nil
}

// refusal turns a failure to store a frame into ErrFull or ErrDown.
func refusal(err error) error {
	if errors.Is(err, ErrDown) {
		return err
	}
	if api, ok := errors.AsType[*jetstream.APIError](err); ok && api.Code == http.StatusServiceUnavailable {
		return fmt.Errorf("%w: %w", ErrFull, err)
	}
	return fmt.Errorf("%w: %w", ErrDown, err)
}

func isSpilled(message []byte) bool { return len(message) > 0 && message[0] == spilled }

// unspill returns the frame that a message is or points to.
func (b *Broker) unspill(ctx context.Context, message []byte) (frame []byte, err error) {
	if !isSpilled(message) {
		return message, nil
	}
	err = b.Retry(ctx, func(ctx context.Context) error {
		store, err := b.js.ObjectStore(ctx, spillBucket)
		if err == nil {
			frame, err = store.GetBytes(ctx, string(message[1:]))
		}
		return err
	})
	return frame, err
}

// dropSpill frees the object that a message points to, if any. When that fails,
// the object expires.
func (b *Broker) dropSpill(message []byte) {
	if !isSpilled(message) {
		return
	}
	ctx, cancel := context.WithTimeout(b.link.state.Load().session, attemptTimeout)
	defer cancel()
	if store, err := b.js.ObjectStore(ctx, spillBucket); err == nil {
		_ = store.Delete(ctx, string(message[1:]))
	}
}
