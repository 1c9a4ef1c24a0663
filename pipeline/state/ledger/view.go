package ledger

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"scrim/broker"
)

// A Fold is state that is built from events. A view calls it from one goroutine at a time.
type Fold interface {
	// Apply takes the next event. After an error it is given the same one again.
	Apply(ctx context.Context, e Event) error
	// Settle follows a run of events; it is the time to publish a snapshot.
	Settle()
}

// A View feeds a fold with a ledger's events when it is asked to. It is safe for concurrent use.
type View struct {
	ledger *Ledger
	kind   string
	fold   Fold

	mu   sync.Mutex
	last uint64
}

// View returns a view of one kind of event, or of all ("*"). It reads nothing yet.
func (l *Ledger) View(kind string, fold Fold) *View { return &View{ledger: l, kind: kind, fold: fold} }

// CatchUp folds everything that was stored before it began, and then calls read,
// if there is one, while the fold stands still.
func (v *View) CatchUp(ctx context.Context, read func() error) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.catchUp(ctx); err != nil || read == nil {
		return err
	}
	return read()
}

func (v *View) catchUp(ctx context.Context) error {
	before := v.last
	err := v.ledger.Read(ctx, v.kind, v.last, func(e Event) error {
		err := v.fold.Apply(ctx, e)
		if err == nil {
			v.last = e.Sequence
		}
		return err
	})
	if v.last != before {
		v.fold.Settle()
	}
	return err
}

// Append stores and folds the event that decide makes of the caught-up fold, and
// asks again when another writer comes between. If decide returns no event,
// nothing is stored. The view must be of all kinds.
func (v *View) Append(ctx context.Context, decide func() (*Event, error)) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	for stalls, tried := 0, false; stalls < maxStalls; tried = true {
		before := v.last
		if err := v.catchUp(ctx); err != nil {
			return err
		}
		if tried && v.last == before {
			stalls++
			time.Sleep(stallPause)
		}
		e, err := decide()
		if e == nil || err != nil {
			return err
		}
		if err := v.ledger.store(ctx, e, v.last); errors.Is(err, broker.ErrConflict) {
			continue
		} else if err != nil {
			return err
		}
		return v.catchUp(ctx)
	}
	return fmt.Errorf("stream %s has lost events that this process read: restore the broker's store, and restart", v.ledger.stream.CachedInfo().Config.Name)
}

const (
	// recheckEvery bounds the harm of an announcement lost between the servers of a cluster.
	recheckEvery = 2 * time.Second
	// heedTimeout bounds how long a reader waits for the broker.
	heedTimeout = time.Minute
	maxWaiting  = 4096
)

// A Watch is a view that knows, without a round trip, whether it is behind.
type Watch struct {
	*View
	// The client fills waiting from the loop that reads the connection, and so
	// before it delivers anything that the server sent later.
	waiting chan *nats.Msg
	behind  atomic.Bool // announcements were taken, or missed, and are not yet folded
	heeding sync.Mutex
	life    context.Context
	stop    func()
}

// Watch is View for state that every call reads. It has caught up on return.
func (l *Ledger) Watch(ctx context.Context, kind string, fold Fold) (*Watch, error) {
	w := &Watch{View: l.View(kind, fold), waiting: make(chan *nats.Msg, maxWaiting)}
	subscription, err := l.broker.Conn().ChanSubscribe(l.announcement(kind), w.waiting)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", broker.ErrDown, err)
	}
	var cancel func()
	w.life, cancel = context.WithCancel(context.WithoutCancel(ctx))
	unhook := l.broker.OnReconnect(func(context.Context) {
		w.heeding.Lock()
		defer w.heeding.Unlock()
		w.behind.Store(true)
	})
	stopChecking := broker.Repeat(w.life, recheckEvery, w.recheck)
	w.stop = func() {
		cancel()
		unhook()
		stopChecking()
		_ = subscription.Unsubscribe() // it fails only when the connection is gone
	}
	if err := w.CatchUp(ctx, nil); err != nil {
		w.Stop()
		return nil, err
	}
	return w, nil
}

// Stop ends the watch.
func (w *Watch) Stop() { w.stop() }

// Heed folds what has been announced. When nothing has, it takes no lock.
func (w *Watch) Heed() error {
	if w.current() {
		return nil
	}
	w.heeding.Lock()
	defer w.heeding.Unlock()
	if w.current() {
		return nil
	}
	w.behind.Store(true)
	for len(w.waiting) > 0 {
		<-w.waiting
	}
	ctx, cancel := context.WithTimeout(w.life, heedTimeout)
	defer cancel()
	err := w.CatchUp(ctx, nil)
	w.behind.Store(err != nil)
	return err
}

// current reports whether all that was announced is folded. Heed sets behind before it empties waiting, and this
// reads them in the other order, so an announcement that is being folded shows in one of the two.
func (w *Watch) current() bool { return len(w.waiting) == 0 && !w.behind.Load() }

func (w *Watch) recheck(ctx context.Context) {
	if w.Heed() == nil && w.CatchUp(ctx, nil) != nil {
		w.behind.Store(true) // the next reader meets the error
	}
}
