package fetch

import (
	"context"
	"errors"
	"slices"
	"sync"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/engine/allowance"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A reader does all the reads of one call, and keeps count of them.
type reader struct {
	*Stage
	ctx   context.Context
	call  *pipeline.Call
	facts event.Read

	mu      sync.Mutex // guards sources, and facts while reads run in parallel
	sources []source   // by place in the policy
	nodes   int
	bytes   int

	memory    allowance.Lease
	guesses   guesses
	public    golden.Public
	quoting   map[string]bool        // what public.Quotes said of each operand
	unchanged map[*policy.Field]bool // what lookThrough found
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

func (s *Stage) newReader(call *pipeline.Call) *reader {
	return &reader{Stage: s, call: call, sources: make([]source, len(s.Policy.Sources))}
}

// ask runs one read of a record and reports whether it was answered. A source
// that has failed in this call is not waited for again.
func (r *reader) ask(from *policy.Record, read func(query.Table) (rows int, err error)) bool {
	s := &r.sources[from.SourceIndex]
	r.mu.Lock()
	skip := s.Status != "" && s.Status.Down()
	r.mu.Unlock()
	if skip {
		return false
	}
	rows, err := read(r.Tables[from])

	r.mu.Lock()
	defer r.mu.Unlock()
	status := event.NoData
	switch {
	case err == nil:
		s.Records += rows
	case errors.Is(err, query.ErrSearchUnsupported):
		r.facts.Unsupported = true
		return false
	case errors.Is(err, query.ErrIncomparable):
		r.facts.Incomparable = true
		r.Log.Warn().Err(err).Str("call", r.call.ID).Str("source", from.Source).Str("entity", from.Entity.Name).Msg("a search was refused")
	case errors.Is(err, query.ErrTooManyRows):
		r.facts.TooLarge = true
	case errors.Is(err, record.ErrDuplicateKey):
		s.Unclassified++ // which of the two values was classified, nobody can say
	case errors.Is(r.ctx.Err(), context.Canceled):
		status = event.Stopped
	default:
		status = statusOf(err)
		if r.ctx.Err() == nil && status != event.CircuitOpen {
			r.Log.Warn().Err(err).Str("call", r.call.ID).Str("source", from.Source).Str("entity", from.Entity.Name).Msg("a source did not answer")
		}
	}
	if s.Status == "" || !s.Status.Down() {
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

// lookup reads the rows whose fields hold some ids.
func (r *reader) lookup(from *policy.Record, by ...query.Match) (rows []record.Value, ok bool) {
	if len(by[0].IDs) == 0 {
		return nil, true
	}
	ok = r.ask(from, func(t query.Table) (n int, err error) {
		rows, err = t.Lookup(r.ctx, by, maxRecords+len(by[0].IDs))
		return len(rows), err
	})
	return rows, ok
}

// lookupKeys reads the rows that have some keys. If together they are too many,
// it asks for half of the keys at a time.
func (r *reader) lookupKeys(from *policy.Record, keys []string) (rows []record.Value, ok bool) {
	by := byKey(from, keys)
	if len(keys) < 2 || len(by[0].IDs) == 0 {
		return r.lookup(from, by...)
	}
	split := false
	ok = r.ask(from, func(t query.Table) (n int, err error) {
		if rows, err = t.Lookup(r.ctx, by, maxRecords+len(keys)); errors.Is(err, query.ErrTooManyRows) {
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
func (r *reader) keep(bytes int) {
	if errors.Is(r.memory.Add(r.ctx, bytes), allowance.ErrTooLarge) {
		r.facts.TooLarge = true
	}
}

// list makes the reply name the sources of a view.
func (r *reader) list(e *policy.Entity, view *policy.View) {
	for _, from := range e.Records {
		if view.Instance == nil || view.Instance == from {
			r.sources[from.SourceIndex].listed = true
		}
	}
}

// release adds a subject to the reply.
func (r *reader) release(e *policy.Entity, s *subject) golden.Node {
	set := &r.call.Set
	if s.place == 0 {
		for _, from := range e.Records {
			if s.down.has(from) && r.call.Access.Grant(e).KeepsSecrets(from) {
				s.Incomplete = true
			}
			if s.unfit.has(from) {
				r.sources[from.SourceIndex].Unclassified++
			}
		}
		set.Subjects = append(set.Subjects, s.Subject)
		s.place = len(set.Subjects)
		for _, row := range s.Rows {
			if from := e.Records[row.Record]; row.Origin == golden.FromSource {
				r.sources[from.SourceIndex].shown = true
			}
			for _, v := range row.Values {
				s.bytes += sizeOf(v)
			}
		}
	}
	r.nodes, r.bytes = r.nodes+1, r.bytes+s.bytes
	r.facts.TooLarge = r.facts.TooLarge || r.nodes > maxRecords || r.bytes > maxBytes
	return golden.Node{Subject: s.place - 1}
}

func sizeOf(v record.Value) int {
	size := 2 + len(v.Reveal())
	for _, item := range v.Items() {
		size += sizeOf(item)
	}
	return size
}

// finish sums up the sources for the event and for the reply.
func (r *reader) finish() *event.Read {
	set := &r.call.Set
	for i, s := range r.sources {
		told := golden.Source{Index: i, Status: event.NoData}
		if s.Status != "" {
			s.Source = r.Policy.Sources[i]
			r.facts.Sources = append(r.facts.Sources, s.SourceRead)
		}
		switch {
		case s.Status != "" && s.Status.Down():
			told.Status = s.Status
		case !s.listed:
			continue
		case s.blockedBy != nil && s.blockedBy.Status != "" && s.blockedBy.Status.Down():
			told.Status = s.blockedBy.Status
		case s.shown:
			told.Status = event.Answered
		}
		set.Sources = append(set.Sources, told)
	}
	if r.facts.Deferred {
		*set, r.call.Tasks = golden.Set{}, nil
	}
	r.facts.Subjects = len(set.Subjects)
	return &r.facts
}
