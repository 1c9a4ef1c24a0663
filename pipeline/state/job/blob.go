package job

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
	"scrim/broker"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/policy"
)

// A storedCall is the call that a job carries out.
type storedCall struct {
	Caller    policy.Caller `json:"caller"`
	Tool      string        `json:"tool"`
	Arguments []byte        `json:"arguments"`
}

type result struct {
	Reply    string        `json:"reply"`
	Contents event.Release `json:",embed"`
}

// A blob is a value sealed under a case's key, in as many chunks as it needs.
type blob struct {
	Name   string `json:"name"`
	Chunks int    `json:"chunks"`
}

func (b blob) key(chunk int) string { return b.Name + "." + strconv.Itoa(chunk) }

type blobs struct {
	bucket *broker.Bucket
	chunk  int // bytes
}

func (s blobs) put(ctx context.Context, c engine.Case, value any) (blob, error) {
	b := blob{Name: event.NewID()}
	plain, err := json.Marshal(value)
	if err != nil {
		return b, errors.New("a job's data cannot be encoded")
	}
	sealed, err := c.Seal([]byte(b.Name), plain)
	if err != nil {
		return b, err
	}
	for chunk := range slices.Chunk(sealed, s.chunk) {
		if _, err := s.bucket.Put(ctx, b.key(b.Chunks), chunk); err != nil {
			return b, err
		}
		b.Chunks++
	}
	return b, nil
}

func (s blobs) get(ctx context.Context, c engine.Case, b blob, value any) error {
	var sealed []byte
	for i := range b.Chunks {
		entry, err := s.bucket.Get(ctx, b.key(i))
		if err != nil {
			return err
		}
		sealed = append(sealed, entry.Value...)
	}
	plain, err := c.Unseal([]byte(b.Name), sealed)
	if err == nil && json.Unmarshal(plain, value) != nil {
		return errors.New("a job's data cannot be decoded")
	}
	return err
}
