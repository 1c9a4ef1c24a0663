package gateway

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"scrim/audit/event"
	"scrim/broker"
)

const (
	// In each window, the first refusals of a kind get an event each, and the
	// rest share one. So nobody can fill the disk by being refused.
	floodWindow = 5 * time.Second
	floodAfter  = 10

	appendTimeout = 5 * time.Second
)

// A recorder puts the gateway's refusals in the audit log.
type recorder struct {
	journal Journal
	log     zerolog.Logger
	stop    func()

	mu      sync.Mutex
	tallies map[kind]*tally
}

// A kind of refusal has a principal only when a verified token named one.
type kind struct {
	code      event.Code
	principal string
}

type tally struct {
	recorded int // one by one, in this window
	owed     int // counted, and not yet in the log
}

func newRecorder(journal Journal, log zerolog.Logger) *recorder {
	r := &recorder{journal: journal, log: log, tallies: map[kind]*tally{}}
	r.stop = broker.Repeat(context.Background(), floodWindow, func(context.Context) { r.flush() })
	return r
}

// record returns when the refusal is stored or, in a flood, counted.
func (r *recorder) record(code event.Code, principal string) {
	k := kind{code, principal}
	r.mu.Lock()
	t := r.tally(k)
	flood := t.recorded >= floodAfter
	if flood {
		t.owed++
	} else {
		t.recorded++
	}
	r.mu.Unlock()
	if !flood {
		r.store(k, 1)
	}
}

// tally needs mu to be held.
func (r *recorder) tally(k kind) *tally {
	if r.tallies[k] == nil {
		r.tallies[k] = new(tally)
	}
	return r.tallies[k]
}

// store appends one event for count refusals. If it cannot, they stay owed.
func (r *recorder) store(k kind, count int) {
	e := &event.Event{Call: event.NewID(), Stage: event.Gateway, Outcome: event.Refused, Code: k.code, Principal: k.principal}
	if count > 1 {
		e.Count = count
	}
	ctx, cancel := context.WithTimeout(context.Background(), appendTimeout)
	defer cancel()
	if err := r.journal.Append(ctx, e); err != nil {
		r.log.Warn().Err(err).Str("code", string(k.code)).Int("count", count).Msg("refused requests are not in the audit log yet")
		r.mu.Lock()
		r.tally(k).owed += count
		r.mu.Unlock()
	}
}

// flush stores what is owed, and begins a window.
func (r *recorder) flush() {
	r.mu.Lock()
	last := r.tallies
	r.tallies = map[kind]*tally{}
	for k, t := range last {
		if t.owed > 0 {
			r.tally(k).recorded = floodAfter // a flood is counted until it has been quiet for a window
		}
	}
	r.mu.Unlock()

	var storing sync.WaitGroup
	for k, t := range last {
		if t.owed > 0 {
			storing.Go(func() { r.store(k, t.owed) })
		}
	}
	storing.Wait()
}

func (r *recorder) close() {
	r.stop()
	r.flush()
}
