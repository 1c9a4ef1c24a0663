package console

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/adapters/identity"
	"scrim/broker"
)

// MaxSession is the longest that a session or a sign-in link lasts.
const MaxSession = 12 * time.Hour

const passVersion = 1

var errSignedOut = errors.New("not signed in")

// A kind says how the secret that names a pass reached its holder.
type kind string

const (
	byCookie kind = "session"
	byLink   kind = "link"
)

// A pass keeps a token in the broker, sealed, where every replica can check it
// again on each request. The browser holds only a random secret that names it.
type pass struct {
	Version int            `json:"v"`
	Grant   identity.Grant `json:"grant"`
	Ends    time.Time      `json:"ends"`

	key      string
	revision uint64
}

type sessions struct {
	broker *broker.Broker
	opened atomic.Pointer[broker.Bucket] // on first use
}

func (s *sessions) bucket(ctx context.Context) (*broker.Bucket, error) {
	if bucket := s.opened.Load(); bucket != nil {
		return bucket, nil
	}
	bucket, err := s.broker.Bucket(ctx, broker.BucketConfig{Name: "SCRIM_CONSOLE", TTL: MaxSession})
	s.opened.CompareAndSwap(nil, bucket) // a failure must not undo another request's success
	return bucket, err
}

// derive returns a value that is the same on every replica, and that does not lead back to secret.
func (s *sessions) derive(use kind, secret string) string {
	sum := s.broker.Keys().Digest("console "+string(use), []byte(secret))
	return hex.EncodeToString(sum[:16])
}

func (s *sessions) issue(ctx context.Context, k kind, grant identity.Grant) (secret string, err error) {
	secret = rand.Text()
	return secret, s.save(ctx, pass{Version: passVersion, Grant: grant, Ends: time.Now().Add(MaxSession), key: s.derive(k, secret)})
}

// save fails with broker.ErrConflict if the pass has changed or ended since it was found.
func (s *sessions) save(ctx context.Context, p pass) error {
	bucket, err := s.bucket(ctx)
	if err != nil {
		return err
	}
	value, err := json.Marshal(p)
	if err == nil {
		_, err = bucket.Update(ctx, p.key, value, p.revision)
	}
	return err
}

func (s *sessions) find(ctx context.Context, k kind, secret string) (pass, error) {
	bucket, err := s.bucket(ctx)
	if err != nil {
		return pass{}, err
	}
	entry, err := bucket.Get(ctx, s.derive(k, secret))
	if err != nil && !errors.Is(err, broker.ErrNotFound) {
		return pass{}, err
	}
	p := pass{key: entry.Key, revision: entry.Revision}
	if err != nil || json.Unmarshal(entry.Value, &p) != nil || p.Version != passVersion || time.Now().After(p.Ends) {
		return pass{}, errSignedOut
	}
	return p, nil
}

// take ends a pass and returns it. Of several who try at once, one gets it.
func (s *sessions) take(ctx context.Context, k kind, secret string) (pass, error) {
	for {
		p, err := s.find(ctx, k, secret)
		if err == nil {
			err = s.opened.Load().Delete(ctx, p.key, p.revision)
		}
		if !errors.Is(err, broker.ErrConflict) {
			return p, err
		}
	}
}
