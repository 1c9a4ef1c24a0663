package console

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"scrim/audit/journal"
	"scrim/audit/progress"
	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/audit/witness"
)

const (
	// freshFor is how long a verdict is shown without looking at what came since.
	freshFor = 2 * time.Second
	// wholeEvery is how often the old events are read again too, and retryAfter how
	// often while the log fails.
	wholeEvery = time.Hour
	retryAfter = time.Minute
	// patience is the longest that a page waits, which is enough for a short log.
	patience = 30 * time.Millisecond
)

// A verdict is what is known about whether the log verifies.
type verdict struct {
	Report    *verify.Report // nil until a check has ended
	Trouble   error          // why the last check could not run
	Witnesses []witness.Standing
	Checked   time.Time
	Whole     time.Time // when a check last read every event

	// Reading says that all events are being read now; Done of Total have been.
	Reading     bool
	Done, Total int64
}

// A checker verifies the log in the background, and only while somebody is
// looking: all of it at first, and then what each new checkpoint adds.
type checker struct {
	log  *journal.Log
	wake chan bool // whether to read everything

	mu      sync.Mutex
	verdict verdict
	ended   chan struct{} // of the check under way; nil when there is none
	again   bool          // a whole check was asked for during an incremental one
	owed    bool          // the last check was a whole one, and could not run
}

func newChecker(log *journal.Log) *checker { return &checker{log: log, wake: make(chan bool, 1)} }

// ask starts a check, if one is due or whole is set. The channel closes when the
// check under way ends, and is nil if there is none.
func (c *checker) ask(whole bool) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	v := &c.verdict
	if c.ended != nil {
		c.again = c.again || whole && !v.Reading
		return c.ended
	}
	rest, failing := freshFor, v.Report != nil && !v.Report.OK
	if failing {
		rest = retryAfter
	}
	if whole = whole || c.again; whole || time.Since(v.Checked) > rest {
		v.Reading = whole || failing || c.owed || time.Since(v.Whole) > wholeEvery
		v.Done, v.Total, c.again, c.ended = 0, 0, false, make(chan struct{})
		c.wake <- v.Reading
	}
	return c.ended
}

// latest returns the verdict, after a moment's wait for a check that is due.
func (c *checker) latest() verdict {
	if ended := c.ask(false); ended != nil && c.known().Done == 0 {
		select {
		case <-ended:
		case <-time.After(patience):
		}
	}
	return c.known()
}

func (c *checker) known() verdict {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.verdict
}

func (c *checker) run(ctx context.Context) {
	var trusted tree.Checkpoint
	for {
		select {
		case <-ctx.Done():
			return
		case whole := <-c.wake:
			report, err := c.check(ctx, trusted, whole)
			if err == nil && report.OK {
				trusted = report.Checkpoint
			}
			standings, unread := c.log.Witnesses(ctx)
			c.conclude(report, standings, cmp.Or(err, unread))
		}
	}
}

func (c *checker) check(ctx context.Context, trusted tree.Checkpoint, whole bool) (*verify.Report, error) {
	if last, _, err := c.log.LastCheckpoint(ctx); err == nil && last.Losses > trusted.Losses {
		trusted = tree.Checkpoint{} // the log was rebuilt without some events, and says so
	}
	ctx = progress.With(ctx, func(s progress.Status) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if s.Total > 0 {
			c.verdict.Done, c.verdict.Total = s.Done, s.Total
		}
	})
	report, err := c.log.Verify(ctx, verify.Options{Earlier: trusted, Incremental: !whole})
	if errors.Is(err, verify.ErrOutOfReach) { // the log was pruned since
		return c.log.Verify(ctx, verify.Options{})
	}
	return report, err
}

func (c *checker) conclude(report *verify.Report, standings []witness.Standing, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	v := &c.verdict
	if v.Trouble, v.Checked = err, time.Now(); err == nil {
		report.Heed(standings)
		if v.Report, v.Witnesses = report, standings; v.Reading {
			v.Whole = v.Checked
		}
	}
	c.owed, v.Reading = v.Reading && err != nil, false
	close(c.ended)
	c.ended = nil
}
