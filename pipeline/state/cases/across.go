package cases

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"scrim/broker"
	"scrim/pipeline/privacy/pseudonym"
)

const (
	// resolveBytes is about how much of the index can be read in bulk in the time of one Resolve's round trips.
	resolveBytes = 32 << 10
	// resolvesAtOnce hides the time that those spend waiting.
	resolvesAtOnce = 32
)

// A Question asks what a handle stands for in a case. ResolveEach fills in the rest.
type Question struct {
	Case   *Case
	Handle string

	Entry     pseudonym.Entry // the zero Entry if the handle is unknown or ambiguous
	Ambiguous bool
}

// ResolveEach is Case.Resolve for handles of many cases. If that is quicker, it reads the whole index once.
func (s *Store) ResolveEach(ctx context.Context, questions []*Question) error {
	if len(questions) == 0 {
		return nil
	}
	var size uint64
	err := s.broker.Retry(ctx, func(ctx context.Context) error {
		stream, err := s.broker.JetStream().Stream(ctx, indexStream)
		if err == nil {
			size = stream.CachedInfo().State.Bytes
		}
		return err
	})
	switch {
	case err != nil:
		return fmt.Errorf("read the pseudonym index: %w", err)
	case size <= resolveBytes*uint64(len(questions)):
		return s.resolveInBulk(ctx, questions)
	}
	return resolveSingly(ctx, questions)
}

func resolveSingly(ctx context.Context, questions []*Question) error {
	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(resolvesAtOnce)
	for _, q := range questions {
		asking.Go(func() (err error) {
			q.Entry, err = q.Case.Resolve(ctx, q.Handle)
			if q.Ambiguous = errors.Is(err, pseudonym.ErrAmbiguous); q.Ambiguous || errors.Is(err, pseudonym.ErrUnknown) {
				return nil
			}
			return err
		})
	}
	return asking.Wait()
}

func (s *Store) resolveInBulk(ctx context.Context, questions []*Question) error {
	byCase := map[string][]*Question{}
	for _, q := range questions {
		byCase[q.Case.id] = append(byCase[q.Case.id], q)
	}
	return s.broker.Scan(ctx, s.index, indexPrefix+"*", 0, func(m broker.Message) error {
		for _, q := range byCase[strings.TrimPrefix(m.Subject, indexPrefix)] {
			b, err := q.Case.batchWith(m.Data, q.Handle)
			if err != nil {
				return err
			}
			q.take(b)
		}
		return nil
	})
}

// take reads the case's next batch. A handle belongs to the first thing stored under it, unless version 1 stored another.
func (q *Question) take(b indexBatch) {
	for _, e := range b.entries {
		switch {
		case e.Handle != q.Handle || q.Ambiguous:
		case q.Entry.Handle == "":
			q.Entry = e
		case b.version == 1 && e != q.Entry:
			q.Entry, q.Ambiguous = pseudonym.Entry{}, true
		}
	}
}

// batchWith opens a batch, or returns an empty one if it cannot have any of some handles, which spares decoding it.
func (c *Case) batchWith(sealed []byte, handles ...string) (indexBatch, error) {
	plain, err := c.unseal(indexLabel, nil, sealed)
	if err == nil && !slices.ContainsFunc(handles, func(handle string) bool { return bytes.Contains(plain, []byte(handle)) }) {
		return indexBatch{}, nil
	}
	return c.openBatch(sealed)
}
