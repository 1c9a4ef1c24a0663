package operator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"scrim/audit/event"
	"scrim/broker/keyring"
)

// A Key describes one key of the keyring, without its secret.
type Key struct {
	Purpose keyring.Purpose `json:"purpose"`
	ID      keyring.ID      `json:"id"`
	Created time.Time       `json:"created"`
	Current bool            `json:"current"`
}

// Keys lists the keyring by purpose, oldest first.
func (o *Operator) Keys(ctx context.Context, who Actor) ([]Key, error) {
	return do(ctx, o, who, "keys.list", overseers, func(*act) ([]Key, error) { return o.keys(keyring.Purposes()), nil })
}

// RotateKeys makes a new current key for each purpose, or for all if none is
// given, and returns their keys. Calls go on meanwhile, and no pseudonym changes.
// Older wrapping keys are destroyed; the rest are kept to read what they wrote.
func (o *Operator) RotateKeys(ctx context.Context, who Actor, purposes ...keyring.Purpose) ([]Key, error) {
	return do(ctx, o, who, "keys.rotate", operators, func(a *act) ([]Key, error) {
		if len(purposes) == 0 {
			purposes = keyring.Purposes()
		}
		purposes = slices.Compact(slices.Sorted(slices.Values(purposes)))
		if err := o.recordRetiring(ctx, a, purposes...); err != nil {
			return nil, err
		}
		for _, purpose := range purposes {
			var err error
			if purpose == keyring.Wrapping {
				_, err = o.parts.Cases.Rotate(ctx)
			} else {
				_, err = o.parts.Broker.Keys().Rotate(purpose)
			}
			if err != nil {
				return nil, fmt.Errorf("rotate the %s key: %w", purpose, err)
			}
		}
		return o.keys(purposes), nil
	})
}

// RevokeTokens replaces the key of the built-in issuer and destroys the older
// ones, so that no token issued so far is accepted again.
func (o *Operator) RevokeTokens(ctx context.Context, who Actor) ([]Key, error) {
	return do(ctx, o, who, "keys.revoke-tokens", operators, func(a *act) ([]Key, error) {
		if err := o.recordRetiring(ctx, a, keyring.Tokens); err != nil {
			return nil, err
		}
		ring := o.parts.Broker.Keys()
		var older []keyring.ID
		for _, key := range ring.All(keyring.Tokens) {
			older = append(older, key.ID)
		}
		if _, err := ring.Rotate(keyring.Tokens); err != nil {
			return nil, err
		}
		err := ring.Destroy(keyring.Tokens, older...)
		return o.keys([]keyring.Purpose{keyring.Tokens}), err
	})
}

// holders lists the keys that each kind of holder of a copy does without.
var holders = map[string][]keyring.Purpose{
	"signer":  nil,
	"gateway": {keyring.Checkpoints},
	"stage":   {keyring.Checkpoints, keyring.Tokens},
	"auditor": {keyring.Checkpoints, keyring.Tokens, keyring.Envelopes, keyring.Wrapping},
}

// CopyKeys writes a new keyring file with only the keys that a holder needs, and returns those.
func (o *Operator) CopyKeys(ctx context.Context, who Actor, holder, path string) ([]Key, error) {
	return do(ctx, o, who, "keys.copy", operators, func(a *act) ([]Key, error) {
		without, known := holders[holder]
		if !known {
			return nil, refuse(event.InvalidArguments, "a copy is for one of %v", slices.Sorted(maps.Keys(holders)))
		}
		a.note("for", holder)
		if err := a.record(ctx); err != nil {
			return nil, err
		}
		kept := slices.DeleteFunc(keyring.Purposes(), func(p keyring.Purpose) bool { return slices.Contains(without, p) })
		return o.keys(kept), o.parts.Broker.Keys().WriteCopy(path, without...)
	})
}

// recordRetiring records the act with the id of each key that is about to be replaced.
func (o *Operator) recordRetiring(ctx context.Context, a *act, purposes ...keyring.Purpose) error {
	for _, purpose := range purposes {
		if !slices.Contains(keyring.Purposes(), purpose) {
			return refuse(event.InvalidArguments, "there is no such key; scrim keys list names them")
		}
		key, err := o.parts.Broker.Keys().Current(purpose)
		if err != nil {
			return refuse(NotPermitted, "this copy of the keyring has no %s key: rotate it where the whole keyring is", purpose)
		}
		a.note(string(purpose), key.ID.String())
	}
	return a.record(ctx)
}

func (o *Operator) keys(purposes []keyring.Purpose) (list []Key) {
	for _, purpose := range purposes {
		keys := o.parts.Broker.Keys().All(purpose)
		for i, key := range keys {
			list = append(list, Key{Purpose: purpose, ID: key.ID, Created: key.Created, Current: i == len(keys)-1})
		}
	}
	return list
}
