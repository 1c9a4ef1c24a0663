package broker

import (
	"context"
	"sync"

	"github.com/nats-io/nats.go"
)

// cancelSubject carries the sealed names of work that nobody waits for any more.
const cancelSubject = "scrim.lane.cancel"

// cancellable is the work in this process that Cancel can end.
type cancellable struct {
	listening sync.Once
	mu        sync.Mutex
	named     map[string]func()
}

// Cancellable returns a context that also ends when any process calls Cancel with this name.
func (b *Broker) Cancellable(ctx context.Context, name string) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(ctx)
	return ctx, b.onCancel(name, cancel)
}

// onCancel has cancel called by Cancel, or else by release. If the name is in use here, the earlier work keeps it.
func (b *Broker) onCancel(name string, cancel func()) (release func()) {
	work := &b.cancellable
	work.listening.Do(b.listenForCancel)
	work.mu.Lock()
	defer work.mu.Unlock()
	if work.named[name] != nil {
		return cancel
	}
	work.named[name] = cancel
	return func() {
		cancel()
		work.mu.Lock()
		defer work.mu.Unlock()
		delete(work.named, name)
	}
}

// Cancel ends the work that has this name now. It does not wait, and is lost while the broker is away.
func (b *Broker) Cancel(name string) {
	sealed, err := b.sealer.Seal(nil, []byte(cancelSubject), []byte(name))
	if err == nil {
		_ = b.conn.Publish(cancelSubject, sealed)
	}
}

func (b *Broker) listenForCancel() {
	work := &b.cancellable
	work.named = map[string]func(){}
	_, err := b.conn.Subscribe(cancelSubject, func(m *nats.Msg) {
		name, err := b.sealer.Open([]byte(cancelSubject), m.Data)
		if err != nil {
			b.drop(err)
			return
		}
		work.mu.Lock()
		defer work.mu.Unlock()
		cancel := work.named[string(name)]
		if cancel != nil {
			cancel()
		}
	})
	if err != nil {
		b.warn(b.link.life, err, "calls cannot be cancelled")
	}
}
