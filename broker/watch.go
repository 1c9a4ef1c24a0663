package broker

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker/keyring"
)

// Watch visits the keys that match a pattern and returns; then it goes on as
// WatchChanges does.
func (k *Bucket) Watch(ctx context.Context, pattern string, visit func(Entry)) (stop func(), err error) {
	after, err := k.lastRevision(ctx)
	if err != nil {
		return nil, err
	}
	err = k.Each(ctx, pattern, func(entry Entry) error {
		if entry.Revision <= after { // later ones come in order with their deletions
			visit(entry)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return k.follow(pattern, after, visit), nil
}

// WatchChanges visits each later write and deletion of the keys that match a
// pattern, in order, on one goroutine, across any change of server. Of several
// quick writes to a key it may show only the last, and expiry is not shown. ctx
// bounds only the start. The watch ends with the broker or with stop, which
// waits for visit to return.
func (k *Bucket) WatchChanges(ctx context.Context, pattern string, visit func(Entry)) (stop func(), err error) {
	after, err := k.lastRevision(ctx)
	if err != nil {
		return nil, err
	}
	return k.follow(pattern, after, visit), nil
}

func (k *Bucket) lastRevision(ctx context.Context) (revision uint64, err error) {
	err = k.b.Retry(ctx, func(ctx context.Context) error {
		info, err := k.b.LedStream(ctx, k.stream.CachedInfo().Config.Name)
		if err == nil {
			revision = info.State.LastSeq
		}
		return err
	})
	return revision, err
}

func (k *Bucket) follow(pattern string, after uint64, visit func(Entry)) (stop func()) {
	return Start(k.b.link.life, func(ctx context.Context) {
		for ctx.Err() == nil {
			state := k.b.link.state.Load()
			if state.session.Err() == nil {
				session, release := during(ctx, state.session)
				after = k.followSession(session, pattern, after, visit)
				release()
			}
			select {
			case <-state.next:
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
		}
	})
}

// followSession watches until the connection is lost or something fails, and
// returns the last revision dealt with.
func (k *Bucket) followSession(ctx context.Context, pattern string, after uint64, visit func(Entry)) uint64 {
	watcher, err := k.kv.Watch(ctx, pattern, jetstream.IncludeHistory(), jetstream.ResumeFromRevision(after+1))
	if err != nil {
		return after
	}
	defer func() {
		go watcher.Stop() //nolint:errcheck // it may wait for a server that is gone, and the consumer expires anyway
		go func() {
			for range watcher.Updates() { // the client blocks until its last update is taken
			}
		}()
	}()
	for {
		var stored jetstream.KeyValueEntry
		var more bool
		select {
		case stored, more = <-watcher.Updates():
		case <-ctx.Done():
		}
		switch {
		case !more:
			return after
		case stored == nil:
			continue
		case stored.Key() == probeToken:
		case stored.Operation() != jetstream.KeyValuePut:
			visit(Entry{Key: stored.Key(), Revision: stored.Revision(), Deleted: true})
		default:
			entry, err := k.open(stored.Key(), stored.Value(), stored.Revision())
			if errors.Is(err, keyring.ErrNoKey) {
				return after // not to be skipped: the rotated keyring may yet reach this node
			}
			if err == nil {
				visit(entry)
			}
		}
		after = stored.Revision()
	}
}
