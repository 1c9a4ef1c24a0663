package embedded

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker/mend"
)

// Only the holder touches the store's files, so a guest asks it on one of these
// subjects. The answer is empty, or restartingAnswer, or the text of an error.
const (
	keepSubject      = "scrim.files.keep"  // "STREAM SEQUENCE"
	checkSubject     = "scrim.files.check" // "true" for a thorough check
	purgeSubject     = "scrim.files.purge" // "STREAM true" before it, and "STREAM false" after
	restartingAnswer = "restarting"
)

const keeperName = "scrim files"

// lastFollowTimeout bounds what a departing holder asks its own server.
const lastFollowTimeout = 10 * time.Second

// ErrRestarting means that the server is being started again, to mend its store. Ask again once it is back.
var ErrRestarting = errors.New("the embedded broker is restarting")

// Keep returns once the store's second copy has a message that the server has stored.
// With the sequence number 0, it returns once the copy follows all that was done to the stream.
func (m *Member) Keep(ctx context.Context, conn *nats.Conn, stream string, sequence uint64) error {
	if h := m.hosting.Load(); h != nil {
		return h.keeper.work(func() error { return h.keeper.guard.Keep(ctx, stream, sequence) })
	}
	return ask(ctx, conn, keepSubject, stream+" "+strconv.FormatUint(sequence, 10))
}

// Check holds the store's files against their positions: all of them if thorough, and
// otherwise all but the audit log's older ones. Damage gives ErrRestarting.
func (m *Member) Check(ctx context.Context, conn *nats.Conn, thorough bool) error {
	if h := m.hosting.Load(); h != nil {
		return h.keeper.work(func() error { return h.keeper.guard.Check(ctx, thorough) })
	}
	return ask(ctx, conn, checkSubject, strconv.FormatBool(thorough))
}

// Purging says that a purge of a stream begins, or has ended. It reads all of that stream, and damage gives ErrRestarting.
func (m *Member) Purging(ctx context.Context, conn *nats.Conn, stream string, begins bool) error {
	if h := m.hosting.Load(); h != nil {
		return h.keeper.work(func() error { return h.keeper.guard.Purging(ctx, stream, begins) })
	}
	return ask(ctx, conn, purgeSubject, stream+" "+strconv.FormatBool(begins))
}

func ask(ctx context.Context, conn *nats.Conn, subject, request string) error {
	answer, err := conn.RequestWithContext(ctx, subject, []byte(request))
	switch {
	case errors.Is(err, nats.ErrNoResponders): // the holder is an older Scrim, which keeps no copy
		return nil
	case err != nil || len(answer.Data) == 0:
		return err
	case string(answer.Data) == restartingAnswer:
		return ErrRestarting
	}
	return errors.New(string(answer.Data))
}

// A keeper runs the guard of the store's files beside the server.
type keeper struct {
	host  *host
	guard *mend.Guard

	conn    *nats.Conn
	js      jetstream.JetStream
	life    context.Context
	end     context.CancelFunc
	working sync.RWMutex // held for reading by whatever uses the guard
}

func (k *keeper) start() (err error) {
	h := k.host
	k.life, k.end = context.WithCancel(context.Background())
	k.conn, err = nats.Connect("", nats.InProcessServer(h.server), nats.Token(h.address.Token), nats.NoReconnect(), nats.Name(keeperName))
	if err != nil {
		return err
	}
	if k.js, err = jetstream.New(k.conn); err != nil {
		return err
	}
	k.guard.Start(k)
	return errors.Join(
		k.serveStream(keepSubject, func(stream, number string) error {
			sequence, err := strconv.ParseUint(number, 10, 64)
			if err != nil {
				return errors.New("the request names no message")
			}
			return k.guard.Keep(k.life, stream, sequence)
		}),
		k.serveStream(purgeSubject, func(stream, begins string) error { return k.guard.Purging(k.life, stream, begins == "true") }),
		k.serve(checkSubject, func(request string) error { return k.guard.Check(k.life, request == "true") }),
		k.conn.Flush(),
	)
}

func (k *keeper) watch() { _ = k.work(func() error { return k.guard.Watch(k.life) }) }

// work uses the guard, unless the next one may have taken over, and has the server restarted on damage.
func (k *keeper) work(do func() error) error {
	k.working.RLock()
	defer k.working.RUnlock()
	if k.life.Err() != nil {
		return ErrRestarting
	}
	err := do()
	if errors.Is(err, mend.ErrDamaged) {
		k.host.restart(err)
	}
	if err != nil && (k.life.Err() != nil || k.host.why.Load() != nil) {
		return fmt.Errorf("%w: %w", ErrRestarting, err)
	}
	return err
}

func (k *keeper) serve(subject string, do func(request string) error) error {
	_, err := k.conn.Subscribe(subject, func(m *nats.Msg) {
		go func() {
			answer := ""
			if err := k.work(func() error { return do(string(m.Data)) }); errors.Is(err, ErrRestarting) {
				answer = restartingAnswer
			} else if err != nil {
				answer = err.Error()
			}
			_ = m.Respond([]byte(answer)) // fails only when the guest is cut off too
		}()
	})
	return err
}

func (k *keeper) serveStream(subject string, do func(stream, rest string) error) error {
	return k.serve(subject, func(request string) error {
		stream, rest, _ := strings.Cut(request, " ")
		if stream == "" || strings.ContainsAny(stream, `./\`) {
			return errors.New("the request names no stream")
		}
		return do(stream, rest)
	})
}

// stop follows the server a last time, unless that is no longer to be believed. Its guests must have been cut off.
func (k *keeper) stop() {
	k.end()
	k.working.Lock()
	defer k.working.Unlock()
	if k.host.why.Load() == nil {
		ctx, cancel := context.WithTimeout(context.Background(), lastFollowTimeout)
		defer cancel()
		_ = k.guard.Follow(ctx) // the next start meets whatever is wrong
	}
	k.conn.Close()
}

// Has is for the guard.
func (k *keeper) Has(ctx context.Context, name string) (bool, error) {
	_, err := k.js.Stream(ctx, name)
	return err == nil, k.believe(err)
}

// Holds is for the guard.
func (k *keeper) Holds(ctx context.Context, name string, first, last uint64) (bool, error) {
	stream, err := k.js.Stream(ctx, name)
	if err != nil {
		return false, k.believe(err)
	}
	if state := stream.CachedInfo().State; state.Msgs == 0 || state.FirstSeq > last || first > last {
		return false, k.believe(nil)
	}
	next, err := stream.GetMsg(ctx, first, jetstream.WithGetMsgSubject(">"))
	return err == nil && next.Sequence <= last, k.believe(err)
}

// believe takes "not found" for an answer, unless the server has met damage. It says that in its log before it answers.
func (k *keeper) believe(err error) error {
	switch {
	case k.host.why.Load() != nil:
		return ErrRestarting
	case errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrMsgNotFound):
		return nil
	}
	return err
}
