package oversight

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"scrim/broker"
)

const (
	recallPrefix  = "scrim.lease."
	recallTimeout = 2 * time.Second
	// maxRecalls bounds a contest for the last of a limit.
	maxRecalls   = 8
	sweepEvery   = 5 * time.Second
	closeTimeout = 10 * time.Second
)

// A meter counts this process's use of all limits. It leases blocks of each, and
// gives one back when its term ends or another process runs short.
type meter struct {
	broker   *broker.Broker
	now      func() time.Time
	holder   string // names this process in tallies
	serial   atomic.Uint64
	receipts receipts

	mu       sync.RWMutex
	accounts map[name]*account
	byKey    map[string]*account
	bucket   *broker.Bucket // opened with the first account
	stop     func()
}

func newMeter(b *broker.Broker, now func() time.Time) *meter {
	return &meter{broker: b, now: now, holder: rand.Text(), accounts: map[name]*account{}, byKey: map[string]*account{}, stop: func() {}}
}

func (m *meter) start(ctx context.Context) error {
	bucket, err := m.broker.Bucket(ctx, broker.BucketConfig{Name: "SCRIM_LIMITS"})
	if err != nil {
		return err
	}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	subscription, err := m.broker.Conn().Subscribe(recallPrefix+m.holder, func(request *nats.Msg) { m.yield(life, request) })
	if err != nil {
		cancel()
		return fmt.Errorf("%w: %w", broker.ErrDown, err)
	}
	questions, err := m.broker.Conn().Subscribe(receiptSubject, m.showReceipt)
	if err != nil {
		cancel()
		return fmt.Errorf("%w: %w", broker.ErrDown, errors.Join(err, subscription.Unsubscribe()))
	}
	stopSweeping := broker.Repeat(life, sweepEvery, func(ctx context.Context) { m.sweep(ctx, m.now().Add(-leaseTerm)) })
	m.bucket, m.stop = bucket, func() {
		_, _ = subscription.Unsubscribe(), questions.Unsubscribe() // they fail only when the connection is gone
		cancel()
		stopSweeping()
	}
	return nil
}

func (m *meter) close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	m.sweep(ctx, m.now().Add(time.Hour))
	m.stop()
}

// lock returns a name's account, locked.
func (m *meter) lock(ctx context.Context, n name) (a *account, err error) {
	for {
		m.mu.RLock()
		a = m.accounts[n]
		m.mu.RUnlock()
		if a == nil {
			if a, err = m.open(ctx, n); err != nil {
				return nil, err
			}
		}
		if a.mu.Lock(); !a.retired {
			return a, nil
		}
		a.mu.Unlock()
	}
}

func (m *meter) open(ctx context.Context, n name) (*account, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bucket == nil {
		if err := m.start(ctx); err != nil {
			return nil, err
		}
	}
	a := m.accounts[n]
	if a == nil {
		a = &account{name: n, key: n.key(m.broker), used: uses{}}
		m.accounts[n], m.byKey[a.key] = a, a
	}
	return a, nil
}

func (m *meter) take(ctx context.Context, n name, c claim) (bool, error) {
	for round, last := 1, false; ; round++ {
		a, err := m.lock(ctx, n)
		if err != nil {
			return false, err
		}
		var rivals []string
		granted, sure := a.draw(c, m.now())
		if !sure {
			granted, rivals, err = m.renew(ctx, a, c)
		}
		if granted {
			a.demand += c.need
		}
		a.mu.Unlock() // before a recall, since the rival may be recalling from us
		if rivals == nil || last {
			return granted, err
		}
		// A rival that does not answer may just have closed, so look once more.
		last = !m.recall(ctx, a.key, rivals) || round == maxRecalls
	}
}

// read returns a name's stored tally, and its key.
func (m *meter) read(ctx context.Context, n name) (t *tally, key string, err error) {
	a, err := m.open(ctx, n)
	if err != nil {
		return nil, "", err
	}
	entry, err := m.bucket.Get(ctx, a.key)
	if err != nil && !errors.Is(err, broker.ErrNotFound) {
		return nil, "", err
	}
	t, err = decodeTally(entry.Value, m.now(), n.kind.window())
	return t, a.key, err
}

func (m *meter) used(ctx context.Context, n name) (int64, error) {
	for recalled := false; ; recalled = true {
		t, key, err := m.read(ctx, n)
		if err != nil {
			return 0, err
		}
		if recalled || len(t.Leases) == 0 {
			return t.taken(m.now()), nil
		}
		m.recall(ctx, key, t.holders())
	}
}

// recall asks processes to give back their leases on a key, and reports whether any did.
func (m *meter) recall(ctx context.Context, key string, holders []string) bool {
	ctx, cancel := context.WithTimeout(ctx, recallTimeout)
	defer cancel()
	var answered atomic.Bool
	var asking sync.WaitGroup
	for _, holder := range holders {
		asking.Go(func() {
			if _, err := m.broker.Conn().RequestWithContext(ctx, recallPrefix+holder, []byte(key)); err == nil {
				answered.Store(true)
			}
		})
	}
	asking.Wait()
	return answered.Load()
}

// yield answers a recall.
func (m *meter) yield(ctx context.Context, request *nats.Msg) {
	m.mu.RLock()
	a := m.byKey[string(request.Data)]
	m.mu.RUnlock()
	if a != nil {
		a.mu.Lock()
		_ = m.release(ctx, a) // the asker reads the outcome from the tally
		a.mu.Unlock()
	}
	_ = request.Respond(nil) // or it times out
}

// sweep releases and forgets the accounts that have not been renewed since a time.
func (m *meter) sweep(ctx context.Context, since time.Time) {
	m.mu.RLock()
	accounts := slices.Collect(maps.Values(m.accounts))
	m.mu.RUnlock()
	for _, a := range accounts {
		a.mu.Lock()
		if !a.retired && a.seen.Before(since) && m.release(ctx, a) == nil {
			a.retired = true
			m.mu.Lock()
			delete(m.accounts, a.name)
			delete(m.byKey, a.key)
			m.mu.Unlock()
		}
		a.mu.Unlock()
	}
}
