package read

import (
	"context"
	"errors"
	"slices"
	"sync"

	"scrim/audit/event"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/allowance"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// tables asks the sources for one call, and keeps count of how they answer.
type tables struct {
	*engine.Call
	Ctx   context.Context
	Facts event.Read

	from    *Sources
	memory  allowance.Lease
	mu      sync.Mutex // guards sources, and Facts while reads run in parallel
	sources []source   // by place in the policy
}

// A source is what the call has seen of one source.
type source struct {
	event.SourceRead // Status is "" until it is asked
	// listed says that the reply names it, and shown that it holds a released
	// row. The reply says no more than that, or it would tell of hidden rows.
	listed, shown bool
	// blockedBy is the source that has this one's keys, if that kept it from being asked.
	blockedBy *source
}

func (s *source) down() bool { return s != nil && s.Status != "" && s.Status.Down() }

// told returns the status that the reply gives the source, or "" if it does not name it.
func (s *source) told() event.Status {
	switch {
	case s.down():
		return s.Status
	case !s.listed:
		return ""
	case s.blockedBy.down():
		return s.blockedBy.Status
	case s.shown:
		return event.Answered
	}
	return event.NoData
}

// ask runs one read of a record and reports whether it was answered. A source
// that has failed in this call is not waited for again.
func (r *tables) ask(from *policy.Record, read func(query.Table) (rows int, err error)) bool {
	s := &r.sources[from.SourceIndex]
	r.mu.Lock()
	skip := s.down()
	r.mu.Unlock()
	if skip {
		return false
	}
	rows, err := read(r.from.Tables[from])

	r.mu.Lock()
	defer r.mu.Unlock()
	status := event.NoData
	switch {
	case err == nil:
		s.Records += rows
	case errors.Is(err, query.ErrSearchUnsupported):
		r.Facts.Unsupported = true
		return false
	case errors.Is(err, query.ErrIncomparable):
		r.Facts.Incomparable = true
		r.from.Log.Warn().Err(err).Str("call", r.ID).Str("source", from.Source).Str("entity", from.Entity.Name).Msg("a search was refused")
	case errors.Is(err, query.ErrTooManyRows):
		r.Facts.TooLarge = true
	case errors.Is(err, record.ErrDuplicateKey):
		s.Unclassified++ // which of the two values was classified, nobody can say
	case errors.Is(r.Ctx.Err(), context.Canceled):
		status = event.Stopped
	default:
		status = statusOf(err)
		if r.Ctx.Err() == nil && status != event.CircuitOpen {
			r.from.Log.Warn().Err(err).Str("call", r.ID).Str("source", from.Source).Str("entity", from.Entity.Name).Msg("a source did not answer")
		}
	}
	if !s.down() {
		if s.Status = status; status == event.NoData && s.Records > 0 {
			s.Status = event.Answered
		}
	}
	return err == nil
}

func statusOf(err error) event.Status {
	switch {
	case errors.Is(err, query.ErrCircuitOpen):
		return event.CircuitOpen
	case errors.Is(err, query.ErrOverLimit):
		return event.SkippedOverLimit
	case errors.Is(err, context.DeadlineExceeded):
		return event.SourceTimedOut
	}
	return event.Failed
}

// lookup reads the rows whose fields hold some ids: one for each, and at most so many more.
func (r *tables) lookup(from *policy.Record, most int, by ...query.Match) (rows []record.Value, ok bool) {
	if len(by[0].IDs) == 0 {
		return nil, true
	}
	ok = r.ask(from, func(t query.Table) (n int, err error) {
		rows, err = t.Lookup(r.Ctx, by, most+len(by[0].IDs))
		return len(rows), err
	})
	return rows, ok
}

// lookupKeys reads the rows that have some keys. If together they are too many,
// it asks for half of the keys at a time.
func (r *tables) lookupKeys(from *policy.Record, keys []string) (rows []record.Value, ok bool) {
	by := byKey(from, keys)
	if len(keys) < 2 || len(by[0].IDs) == 0 {
		return r.lookup(from, maxRecords, by...)
	}
	split := false
	ok = r.ask(from, func(t query.Table) (n int, err error) {
		if rows, err = t.Lookup(r.Ctx, by, maxRecords+len(keys)); errors.Is(err, query.ErrTooManyRows) {
			split, err = true, nil
		}
		return len(rows), err
	})
	if !split {
		return rows, ok
	}
	for half := range slices.Chunk(keys, (len(keys)+1)/2) {
		more, ok := r.lookupKeys(from, half)
		if rows = append(rows, more...); len(rows) > maxBatchRows {
			ok = r.ask(from, func(query.Table) (int, error) { return 0, query.ErrTooManyRows })
		}
		if !ok {
			return nil, false
		}
	}
	return rows, true
}

// keep counts bytes that the call holds from now on, and waits for room for them.
func (r *tables) keep(bytes int) {
	if errors.Is(r.memory.Add(r.Ctx, bytes), allowance.ErrTooLarge) {
		r.Facts.TooLarge = true
	}
}

// list makes the reply name the sources of a view.
func (r *tables) list(e *policy.Entity, view *policy.View) {
	for _, from := range e.Records {
		if view.Instance == nil || view.Instance == from {
			r.sources[from.SourceIndex].listed = true
		}
	}
}
