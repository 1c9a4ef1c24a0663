package broker

import (
	"context"
	"sync"
)

// A broadcast tells any number of waiting goroutines each time that something happens.
type broadcast struct {
	mu       sync.Mutex
	coming   context.Context
	announce context.CancelCauseFunc
}

// next returns a context that ends when it next happens.
func (o *broadcast) next() context.Context {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.coming == nil {
		o.coming, o.announce = context.WithCancelCause(context.Background())
	}
	return o.coming
}

func (o *broadcast) send(cause error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.coming != nil {
		o.announce(cause)
		o.coming = nil
	}
}
