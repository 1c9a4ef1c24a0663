package cases

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"scrim/broker"
	"scrim/broker/envelope"
	"scrim/broker/keyring"
)

const (
	// newestWrappingKey holds the id of the key that the last rotation made, so
	// that a node with an older copy of the keyring finds out.
	newestWrappingKey = "keys.wrapping"
	// rewrapAtOnce is how many cases are rewrapped side by side, to hide round trips.
	rewrapAtOnce  = 16
	rotationTries = 8
)

// load reads or creates a case and unwraps its key.
//
// A rewrap does not see a case that is created behind it under the key that it
// is about to destroy. So a key is used only once it is stored under a wrapping
// key that was still current afterwards: any later rewrap then finds it.
func (s *Store) load(ctx context.Context, id, name string, create bool) (r *record, key []byte, err error) {
	var wrapped []byte // what this process last wrote: it can open that without the keyring
	settled := false
	settle := func(r *record) (write bool, err error) {
		switch {
		case r.Case.Erased():
			key, settled = randomKey(), true
			return false, nil
		case r.Version == 0 && !create:
			return false, ErrNoCase
		case r.Version == 0:
			key, wrapped = randomKey(), nil
			*r = record{Version: recordVersion, Case: Info{Name: name, State: Open, Opened: now()}}
		case wrapped == nil || !bytes.Equal(r.Wrapped, wrapped):
			wrapped = nil
			if key, err = s.wrapper.Open([]byte(id), r.Wrapped); err != nil {
				return false, fmt.Errorf("unwrap a case key: %w", err)
			}
		}
		if write, err = s.wrap(ctx, r, id, key); err == nil {
			settled, wrapped = !write, r.Wrapped
		}
		return write, err
	}
	for err == nil && !settled {
		err = despiteRotations(func() (err error) {
			r, err = s.change(ctx, id, settle)
			return err
		})
	}
	return r, key, err
}

// despiteRotations tries again when a key is missing, since a rotation may have
// destroyed it just after its id was read.
func despiteRotations(try func() error) (err error) {
	for range rotationTries {
		if err = try(); !errors.Is(err, keyring.ErrNoKey) {
			break
		}
	}
	return err
}

// wrap puts key in r under the newest wrapping key, and reports whether r changed.
// It reads the keyring after r was read, so a case never moves to an older key.
func (s *Store) wrap(ctx context.Context, r *record, id string, key []byte) (bool, error) {
	current, err := s.wrappingKey(ctx)
	if err != nil {
		return false, err
	}
	if under, ok := envelope.KeyID(r.Wrapped); ok && under == current {
		return false, nil
	}
	r.Wrapped, err = s.wrapper.Seal(nil, []byte(id), key)
	return true, err
}

// wrappingKey returns the current wrapping key. It refuses a keyring that missed
// a rotation: what that wrapped would be lost when the newer one replaced it.
func (s *Store) wrappingKey(ctx context.Context) (keyring.ID, error) {
	newest, err := s.bucket.Get(ctx, newestWrappingKey)
	if err != nil && !errors.Is(err, broker.ErrNotFound) {
		return 0, err
	}
	return s.currentSince(newest.Value)
}

// currentSince reads the keyring, which must have the key that newest names, if any.
func (s *Store) currentSince(newest []byte) (keyring.ID, error) {
	ring := s.broker.Keys()
	if err := ring.Reload(); err != nil {
		return 0, err
	}
	if newest != nil {
		var id keyring.ID
		if err := id.UnmarshalText(newest); err != nil {
			return 0, err
		}
		if _, err := ring.ByID(keyring.Wrapping, id); err != nil {
			return 0, err
		}
	}
	current, err := ring.Current(keyring.Wrapping)
	return current.ID, err
}

// Rotate makes a new wrapping key, moves every case to it, destroys the older
// ones and returns the new one's id. Calls go on meanwhile, and no pseudonym
// changes. If it is interrupted, every case still opens.
func (s *Store) Rotate(ctx context.Context) (keyring.ID, error) {
	ring := s.broker.Keys()
	var fresh keyring.Key
	err := despiteRotations(func() error {
		_, err := s.bucket.Change(ctx, newestWrappingKey, func(newest []byte) (_ []byte, err error) {
			if _, err := s.currentSince(newest); err != nil {
				return nil, err
			}
			if fresh, err = ring.Rotate(keyring.Wrapping); err != nil {
				return nil, err
			}
			return fresh.ID.MarshalText()
		})
		return err
	})
	if err != nil {
		return 0, err
	}
	var older []keyring.ID // not the newer ones, of a rotation that has overtaken this one
	for _, key := range ring.All(keyring.Wrapping) {
		if key.ID == fresh.ID {
			return fresh.ID, s.retire(ctx, older)
		}
		older = append(older, key.ID)
	}
	return fresh.ID, nil // that other rotation has finished, and destroyed this key too
}

// retire rewraps the cases that depend on some wrapping keys, and destroys those.
func (s *Store) retire(ctx context.Context, older []keyring.ID) error {
	if err := s.rewrapInBulk(ctx, older); err != nil {
		return fmt.Errorf("rewrap the cases: %w", err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(rewrapAtOnce)
	err := s.each(ctx, func(id string, r *record) error {
		if r.under(older) {
			group.Go(func() error {
				_, _, err := s.load(ctx, id, "", false)
				return err
			})
		}
		return nil
	})
	if err := cmp.Or(group.Wait(), err); err != nil {
		return fmt.Errorf("rewrap the cases: %w", err)
	}
	return s.broker.Keys().Destroy(keyring.Wrapping, older...)
}

func (r *record) under(keys []keyring.ID) bool {
	id, ok := envelope.KeyID(r.Wrapped)
	return ok && slices.Contains(keys, id)
}

// rewrapInBulk does most of retire's work with few syncs. It leaves out the cases that somebody else is changing.
func (s *Store) rewrapInBulk(ctx context.Context, older []keyring.ID) error {
	return s.bucket.RewriteAll(ctx, everyCase, func(entry broker.Entry) ([]byte, error) {
		r, err := decodeRecord(entry.Value, entry.Revision)
		if err != nil || !r.under(older) {
			return nil, err
		}
		key, err := s.wrapper.Open([]byte(entry.Key), r.Wrapped)
		if err != nil {
			return nil, nil //nolint:nilerr // another rotation has come between, or else load reports it
		}
		if r.Wrapped, err = s.wrapper.Seal(nil, []byte(entry.Key), key); err != nil {
			return nil, err
		}
		return json.Marshal(r)
	})
}
