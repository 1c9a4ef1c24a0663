// Package journal keeps the audit log in JetStream: it appends events, follows
// the stream to build the Merkle tree, signs checkpoints, and reads, verifies,
// prunes and recovers what is stored. Any number of processes can do so at once.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/broker"
	"scrim/broker/batch"
)

const (
	// watchInterval is how often the stream and its settings are checked.
	watchInterval  = 500 * time.Millisecond
	writtenBacklog = 256
	closeTimeout   = 15 * time.Second
)

// ErrUnavailable means that the log cannot be written now, so calls must be refused.
var ErrUnavailable = errors.New("the audit log cannot be written")

func unavailable(cause error) error {
	if errors.Is(cause, ErrUnavailable) {
		return cause
	}
	if isDamage(cause) {
		return fmt.Errorf("%w: %w; see `scrim audit verify` and `scrim audit recover`", ErrUnavailable, cause)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, cause)
}

func isDamage(err error) bool {
	_, ok := errors.AsType[*verify.Problem](err)
	return ok
}

// Options are what Open needs besides the broker.
type Options struct {
	Config Config
	Log    zerolog.Logger
	// Now is the clock for events and deadlines; time.Now when nil.
	Now func() time.Time
}

// A Journal is a Log that can be written. It is safe for concurrent use.
type Journal struct {
	*Log
	config Config
	logger zerolog.Logger
	clock  func() time.Time

	fault        atomic.Pointer[error]           // why appends are refused; only a passed check clears it
	acknowledged atomic.Pointer[receipt]         // the appender's last segment
	created      atomic.Pointer[time.Time]       // of the stream that was last checked
	latest       atomic.Pointer[tree.Checkpoint] // as of the last check that passed

	queue batch.Queue[group]

	following sync.Mutex
	follower  follower
	writing   sync.Mutex // held by the appender until its segment is in written
	written   chan written
	wrote     chan struct{} // says that written has something

	appending sync.WaitGroup
	watches   []func() // each stops one
	submitter submitter
	close     func() error
}

// A receipt is the broker's word that it stored a segment.
type receipt struct {
	subject string
	seq     uint64
	created time.Time // of the stream
}

// A written is a segment that this process stored.
type written struct {
	*receipt
	lines *[]byte
}

// Open checks the end of the log against the last checkpoint and starts
// appending. A first run creates the streams. A log that cannot be written
// still opens: Healthy says why, and Append refuses until the cause has gone.
// ctx bounds only the opening.
func Open(ctx context.Context, b *broker.Broker, options Options) (*Journal, error) {
	if err := options.Config.Validate(); err != nil {
		return nil, err
	}
	j := &Journal{Log: Read(b, options.Config), config: options.Config, logger: options.Log, clock: options.Now}
	if j.clock == nil {
		j.clock = time.Now
	}
	j.config.CheckpointInterval = cmp.Or(j.config.CheckpointInterval, defaultCheckpointInterval)
	j.follower.Journal, j.submitter = j, submitter{Journal: j, logged: map[string]string{}}
	j.written, j.wrote = make(chan written, writtenBacklog), make(chan struct{}, 1)
	j.created.Store(new(time.Time))
	b.SetSpaceFloor(uint64(j.config.MinFreeMiB) << 20)
	if _, err := j.catchUp(ctx, whenDue); errors.Is(err, broker.ErrDown) || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	b.Tune(ctx, j.events.config)

	life := context.WithoutCancel(ctx)
	a := appender{Journal: j, writer: newWriter()}
	j.queue.Run = func(g *group) error { return a.store(life, g) }
	j.appending.Go(func() { j.followOwn(life) })
	stopChecking := broker.Repeat(life, watchInterval, func(ctx context.Context) { _, _ = j.catchUp(ctx, whenDue) })
	stopRechecking := b.OnReconnect(func(ctx context.Context) { _, _ = j.catchUp(ctx, afresh) })
	j.watches = []func(){stopChecking, stopRechecking}
	if len(j.witnesses) > 0 {
		j.watches = append(j.watches, broker.Repeat(life, watchInterval, func(ctx context.Context) { j.submitter.turn(ctx, witnessTimeout) }))
	}
	j.close = sync.OnceValue(func() error { return j.shutDown(life) })
	return j, nil
}

// Healthy returns nil while the log can be written, and else the ErrUnavailable that Append would.
func (j *Journal) Healthy() error {
	if fault := j.fault.Load(); fault != nil {
		return *fault
	}
	if err := cmp.Or(j.broker.Damage(), j.broker.CheckSpace()); err != nil {
		return unavailable(err)
	}
	return nil
}

// fail stops appends until the next check that passes.
func (j *Journal) fail(cause error) error {
	err := unavailable(cause)
	if old := j.fault.Swap(&err); old == nil || (*old).Error() != err.Error() {
		j.logger.Error().Err(err).Msg("calls are refused")
	}
	return err
}

// Checkpoint returns a signed checkpoint that covers all events so far. It signs
// nothing over a log that fails its checks.
func (j *Journal) Checkpoint(ctx context.Context) (tree.Checkpoint, error) {
	if _, err := j.Signer(); err != nil {
		return tree.Checkpoint{}, err
	}
	return j.catchUp(ctx, now)
}

// catchUp runs the follower, and makes its verdict the journal's.
func (j *Journal) catchUp(ctx context.Context, how urgency) (tree.Checkpoint, error) {
	j.following.Lock()
	defer j.following.Unlock()
	fault := j.fault.Load()
	if fault != nil || how == afresh {
		j.follower.forget()
	}
	c, err := j.follower.run(ctx, how)
	if isDamage(err) && (fault == nil || !isDamage(*fault)) && j.broker.OutwaitStaleLeader(ctx) {
		j.follower.forget()
		c, err = j.follower.run(ctx, how)
	}
	switch {
	case err == nil:
		if fault != nil && j.fault.CompareAndSwap(fault, nil) {
			j.logger.Info().Msg("the audit log can be written again")
		}
		if j.follower.signs {
			j.latest.Store(&c)
		}
		return c, nil
	case ctx.Err() != nil:
		j.follower.forget()
		return c, ctx.Err()
	}
	return c, j.fail(err)
}

// followOwn hands the follower this process's segments as they are stored.
func (j *Journal) followOwn(ctx context.Context) {
	for range j.wrote {
		j.following.Lock()
		_ = j.follower.takeOwn(ctx, math.MaxUint64) // the next check reports it
		j.following.Unlock()
	}
}

// Close stores the events that are waiting and, if this process holds the key,
// signs a checkpoint over them. Call it before closing the broker.
func (j *Journal) Close() error { return j.close() }

func (j *Journal) shutDown(ctx context.Context) error {
	j.queue.Close()
	close(j.wrote)
	j.appending.Wait()
	for _, stop := range j.watches {
		stop()
	}
	if _, err := j.Signer(); err != nil || j.fault.Load() != nil {
		return nil // there is nothing that this process may sign
	}
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	_, err := j.catchUp(ctx, now)
	if err == nil && len(j.witnesses) > 0 {
		j.submitter.turn(ctx, exitTimeout)
		_, err = j.catchUp(ctx, now) // a refusal is an event
	}
	return err
}
