package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
)

const holdPrefix = "scrim.lane."

// Hold tells the lane's workers, until release, that this process may still send
// calls on it.
func (l *Lane) Hold() (release func(), err error) {
	// A failed answer is a timeout, which counts as held.
	holding, err := l.x.b.conn.Subscribe(holdPrefix+l.name, func(m *nats.Msg) { _ = m.Respond(nil) })
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDown, err)
	}
	return func() { _ = holding.Unsubscribe() }, nil // it fails only when the connection is gone
}

// Held is false only when the broker says that no connected process holds the lane.
func (l *Lane) Held(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	_, err := l.x.b.conn.RequestWithContext(ctx, holdPrefix+l.name, nil)
	return !errors.Is(err, nats.ErrNoResponders)
}

// Shared reports whether other processes can send and work on the lane's calls.
func (l *Lane) Shared() bool { return l.x.owner != l.x.id }
