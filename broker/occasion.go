package broker

import (
	"context"
	"sync"
)

// An occasion is something that happens again and again, and that any number of
// goroutines can wait for.
type occasion struct {
	mu       sync.Mutex
	coming   context.Context
	announce context.CancelCauseFunc
}

// next returns a context that ends when it next happens.
func (o *occasion) next() context.Context {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.coming == nil {
		o.coming, o.announce = context.WithCancelCause(context.Background())
	}
	return o.coming
}

func (o *occasion) happen(cause error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.coming != nil {
		o.announce(cause)
		o.coming = nil
	}
}
