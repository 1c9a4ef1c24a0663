package cases

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker"
)

// Terms are changes to a case. What is left out stays as it is.
type Terms struct {
	Expires       *time.Time // the zero time for never
	Budget        *int64     // records; zero for the configured default
	AddMembers    []string
	RemoveMembers []string
}

func (t Terms) apply(info *Info) error {
	if t.Budget != nil {
		if *t.Budget < 0 {
			return errors.New("a budget cannot be negative")
		}
		info.Budget = *t.Budget
	}
	if t.Expires != nil {
		info.Expires = t.Expires.UTC()
	}
	members := slices.Concat(info.Members, t.AddMembers)
	members = slices.DeleteFunc(members, func(m string) bool { return slices.Contains(t.RemoveMembers, m) })
	slices.Sort(members)
	info.Members = slices.Compact(members)
	return nil
}

// Begin creates a case on the given terms, or amends one that exists and opens
// it again if it was closed, with the same pseudonyms. An expired case stays so
// unless the terms move its expiry. An erased one gives ErrErased.
func (s *Store) Begin(ctx context.Context, name string, terms Terms) (Info, error) {
	if err := terms.apply(new(Info)); err != nil {
		return Info{}, err
	}
	if _, err := s.Open(ctx, name); err != nil {
		return Info{}, err
	}
	return s.amend(ctx, name, func(info *Info) error {
		info.State, info.Ended = Open, time.Time{}
		return terms.apply(info)
	})
}

// Amend changes the terms of a case, or gives ErrNoCase or ErrErased.
func (s *Store) Amend(ctx context.Context, name string, terms Terms) (Info, error) {
	return s.amend(ctx, name, terms.apply)
}

// Close ends the work on a case. Its pseudonyms can still be resolved.
func (s *Store) Close(ctx context.Context, name string) (Info, error) {
	return s.amend(ctx, name, func(info *Info) error {
		if info.State != Closed {
			info.State, info.Ended = Closed, now()
		}
		return nil
	})
}

func (s *Store) amend(ctx context.Context, name string, edit func(*Info) error) (Info, error) {
	r, err := s.change(ctx, s.id(name), func(r *record) (bool, error) {
		switch {
		case r.Version == 0:
			return false, ErrNoCase
		case r.Case.Erased():
			return false, ErrErased
		}
		return true, edit(&r.Case)
	})
	if err != nil {
		return Info{}, err
	}
	return r.info(), nil
}

// List visits every case once, least recently changed first.
func (s *Store) List(ctx context.Context, visit func(Info) error) error {
	return s.eachOnce(ctx, func(_ string, r *record) error { return visit(r.info()) })
}

// EachLive visits once every case that is not erased, and counts those that are. It takes no round trip for each.
// The cases are for reading only, and are not kept fresh.
func (s *Store) EachLive(ctx context.Context, visit func(*Case) error) (erased int, err error) {
	err = s.eachOnce(ctx, func(id string, r *record) error {
		key, err := s.wrapper.Open([]byte(id), r.Wrapped)
		if err != nil && !r.Case.Erased() { // a rotation may have come between
			r, key, err = s.load(ctx, id, "", false)
		}
		if r != nil && r.Case.Erased() {
			erased++
			return nil
		}
		if err != nil {
			return err
		}
		c := &Case{store: s, id: id}
		c.record.Store(r)
		c.secret.Store(newSecret(key))
		return visit(c)
	})
	return erased, err
}

func (s *Store) eachOnce(ctx context.Context, visit func(id string, r *record) error) error {
	seen := map[string]bool{}
	return s.each(ctx, func(id string, r *record) error {
		if seen[id] {
			return nil
		}
		seen[id] = true
		return visit(id, r)
	})
}

func (s *Store) each(ctx context.Context, visit func(id string, r *record) error) error {
	return s.bucket.Each(ctx, everyCase, func(entry broker.Entry) error {
		r, err := decodeRecord(entry.Value, entry.Revision)
		if err != nil {
			return err
		}
		return visit(entry.Key, r)
	})
}

// Erase destroys a case's key, and with it the means to resolve or derive its
// pseudonyms and to read what it sealed. The name stays, and cannot be used
// again. It gives ErrNoCase for a name that was never used. After a failure or a
// crash the case is Erasing, the others are unharmed, and Erase can be run again.
func (s *Store) Erase(ctx context.Context, name string) (Info, error) {
	id := s.id(name)
	// From here on no process uses the key, and no rewrap carries it forward.
	_, err := s.change(ctx, id, func(r *record) (bool, error) {
		if r.Version == 0 {
			return false, ErrNoCase
		}
		if r.Case.Erased() {
			return false, nil
		}
		r.Case.State, r.Case.Ended, r.Case.Members, r.Wrapped = Erasing, now(), nil, nil
		return true, nil
	})
	if err != nil {
		return Info{}, err
	}
	// This is the erasure: the old record, wherever it lingers, no longer opens.
	if _, err := s.Rotate(ctx); err != nil {
		return Info{}, fmt.Errorf("the erasure is not complete; run it again: %w", err)
	}
	// What follows only frees space and says so.
	if err := s.broker.Purge(ctx, indexStream, jetstream.WithPurgeSubject(indexPrefix+id)); err != nil {
		return Info{}, fmt.Errorf("remove the case's index; run the erasure again: %w", err)
	}
	r, err := s.change(ctx, id, func(r *record) (bool, error) {
		r.Case.State = Erased
		return true, nil
	})
	if err != nil {
		return Info{}, err
	}
	return r.info(), nil
}
