package broker

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"scrim/broker/mend"
)

// lossesFreshFor is how soon a process notices that a loss was accepted.
const lossesFreshFor = 250 * time.Millisecond

// losses is one reading of the state folder's notices of loss.
type losses struct {
	at      time.Time
	notices []mend.Notice
	err     error
}

func (b *Broker) readLosses() {
	l := &losses{at: time.Now()}
	l.notices, l.err = mend.Losses(b.StateDir())
	b.losses.Store(l)
}

// Losses returns what some streams, or else all, have lost beyond mending, until that is accepted.
func (b *Broker) Losses(streams ...string) ([]mend.Notice, error) {
	l := b.losses.Load()
	if l == nil || l.notices == nil && l.err == nil {
		return nil, nil // a new loss comes with a new connection
	}
	if time.Since(l.at) > lossesFreshFor {
		b.readLosses()
		l = b.losses.Load()
	}
	other := func(n mend.Notice) bool { return len(streams) > 0 && !slices.Contains(streams, n.Stream) }
	return slices.DeleteFunc(slices.Clone(l.notices), other), l.err
}

// Damage returns ErrDamaged, with the next step, if Losses has any.
func (b *Broker) Damage(streams ...string) error {
	notices, err := b.Losses(streams...)
	for _, n := range notices {
		next := "restore a backup into a new state folder or account, or delete " + n.Path + " to go on without them"
		if n.OfLog() {
			next = "run `scrim audit recover`, with --bundle if you have one"
		}
		err = errors.Join(err, fmt.Errorf("%w: %s; %s", ErrDamaged, n, next))
	}
	return err
}

// AcceptLosses lets streams be used again without what they have lost.
func (b *Broker) AcceptLosses(streams ...string) error {
	notices, err := b.Losses(streams...)
	for _, n := range notices {
		err = errors.Join(err, n.Settle())
	}
	b.readLosses()
	return err
}

// mendKeyring sets nothing aside, because a key that lingered would undo an erasure.
func (b *Broker) mendKeyring() {
	flipped, err := b.keys.Mend()
	if !flipped {
		return
	}
	if err == nil {
		err = mend.Notice{File: KeyringFile}.Leave(b.StateDir())
	}
	b.log.Warn().Err(err).Str("file", b.keys.Path()).Msg("corrected a wrong bit in the keyring; check the disk")
}
