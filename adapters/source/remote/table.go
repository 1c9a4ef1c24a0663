// Package remote makes a query.Table of a service that answers requests with
// JSON documents, whatever carries them: HTTP, NATS or MCP.
package remote

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A Service carries the requests for one location.
type Service interface {
	// Get asks for the record whose key has these parts. No data is an absent value.
	Get(ctx context.Context, key []string) (record.Value, error)
	// List asks for a page of records. Its error matches ErrRefused if the
	// service says that there is no such page.
	List(ctx context.Context, request PageRequest) (Reply, error)
}

// ErrRefused marks the answers that services give to a request past their last page.
var ErrRefused = errors.New("the service refused the request")

// A PageRequest asks for a page by its parameters or, after the first, by a link.
type PageRequest struct {
	Parameters []Parameter
	Link       string
}

// A Parameter is one named argument of a request.
type Parameter struct {
	Name  string
	Value record.Value
	// Sought marks an id or operand, as against a declared argument or one for paging.
	Sought bool
}

// A Reply is one page.
type Reply struct {
	Body record.Value
	// Link is the next page as the transport has it, and Self is the address of this one.
	Link, Self string
	// Header is an object of what the transport says beside the body.
	Header record.Value
	// OrItem says that the transport gives a list of one record as that record.
	OrItem bool
}

// fanOut is the most requests that one lookup has under way.
const fanOut = 32

type table struct {
	service Service
	at      spec.Location
	layout  query.Layout
	slots   driver.Slots

	paging         spec.Paging
	knownFirstPage atomic.Pointer[int]
}

// NewTable returns the records at a location. Each caller must hold one of slots.
func NewTable(service Service, at spec.Location, layout query.Layout, slots driver.Slots) query.Table {
	t := &table{service: service, at: at, layout: layout, slots: slots}
	if at.Search != nil {
		t.paging = at.Search.EffectivePaging()
		t.knownFirstPage.Store(at.Search.FirstPage)
	}
	return t
}

func (*table) Types(context.Context) (map[string]query.Type, error) { return nil, nil }

func (t *table) Lookup(ctx context.Context, by []query.Match, limit int) (rows []record.Value, err error) {
	if keys, ok := t.keys(by); !ok {
		rows, err = t.lookupByList(ctx, by, limit)
	} else {
		rows, err = t.getEach(ctx, keys, limit)
	}
	if len(rows) > limit {
		return nil, query.ErrTooManyRows
	}
	return rows, err
}

// keys returns every key that by allows, if it names all parts of the key and
// the service can be asked by key.
func (t *table) keys(by []query.Match) ([][]string, bool) {
	keys := [][]string{nil}
	for _, field := range t.layout.Key {
		i := slices.IndexFunc(by, func(m query.Match) bool { return m.Field == field })
		if i < 0 {
			return nil, false
		}
		var longer [][]string
		for _, key := range keys {
			for _, id := range distinct(by[i].IDs) {
				if t.canHold(field, id) {
					longer = append(longer, append(slices.Clip(key), id))
				}
			}
		}
		keys = longer
	}
	return keys, t.at.Target() != ""
}

func distinct(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }

func (t *table) canHold(field, id string) bool {
	for _, c := range t.layout.Columns {
		if c.Name == field && (c.Type == query.TypeInteger || c.Type == query.TypeNumber) {
			return record.IsNumber(id)
		}
	}
	return id != ""
}

// gather runs n reads, on the caller's slot and on any others that are free.
func (t *table) gather(ctx context.Context, n, limit int, read func(context.Context, int) ([]record.Value, error)) ([]record.Value, error) {
	if n == 1 {
		return read(ctx, 0)
	}
	results := make([][]record.Value, n)
	var next, total atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	work := func() (err error) {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			if results[i], err = read(ctx, i); err != nil {
				return err
			}
			if total.Add(int64(len(results[i]))) > int64(limit) {
				return query.ErrTooManyRows
			}
		}
		return nil
	}
	group.Go(work)
	for extra := 1; extra < min(n, fanOut) && t.slots.TryTake(); extra++ {
		group.Go(func() error {
			defer t.slots.Release()
			return work()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(results...), nil
}

func (t *table) getEach(ctx context.Context, keys [][]string, limit int) ([]record.Value, error) {
	return t.gather(ctx, len(keys), limit, func(ctx context.Context, i int) ([]record.Value, error) { return t.get(ctx, keys[i]) })
}

// get asks for one key, and for its other spelling if the first finds nothing.
func (t *table) get(ctx context.Context, key []string) ([]record.Value, error) {
	rows, err := t.ask(ctx, key)
	if err == nil && len(rows) == 0 {
		other := make([]string, len(key))
		for i, id := range key {
			spellings := record.Spellings(id)
			other[i] = spellings[len(spellings)-1]
		}
		if !slices.Equal(other, key) {
			rows, err = t.ask(ctx, other)
		}
	}
	for _, row := range rows {
		for i, field := range t.layout.Key {
			switch v := driver.Field(row, field); {
			case !v.Scalar():
				return nil, driver.Localf("the reply has no key %q; check key and envelope", field)
			case record.ID(v) != key[i]:
				return nil, driver.Localf("the reply's key %q is not the one asked for, so it was discarded", field)
			}
		}
	}
	return rows, err
}

func (t *table) ask(ctx context.Context, key []string) ([]record.Value, error) {
	body, err := t.service.Get(ctx, key)
	if err != nil || !body.Held() {
		return nil, err
	}
	return unwrap(body, t.at.Envelope, "envelope")
}

// find returns what a reply has at a path from the configuration, in which "\." is a dot inside a name.
func find(v record.Value, path string) record.Value {
	if !strings.Contains(path, `\`) {
		return driver.Field(v, path)
	}
	steps, err := policy.ParsePath(path)
	if err != nil {
		return record.Value{}
	}
	for _, step := range steps {
		if step != policy.Each {
			v = driver.Field(v, step)
		}
	}
	return v
}

// unwrap returns the record or records inside a reply.
func unwrap(body record.Value, envelope, setting string) ([]record.Value, error) {
	inner := find(body, envelope)
	switch inner.Kind() {
	case record.Absent:
		return nil, driver.Localf("the reply has nothing at %q; check %s", envelope, setting)
	case record.Null:
		return nil, nil
	case record.Object:
		return []record.Value{inner}, nil
	}
	if inner.Scalar() || slices.ContainsFunc(inner.Items(), func(row record.Value) bool { return row.Kind() != record.Object }) {
		return nil, driver.Localf("the reply is neither a record nor a list of records; check %s", setting)
	}
	return inner.Items(), nil
}

// Parse reads a reply of at most maxBytes.
func Parse(reply []byte, maxBytes int) (record.Value, error) {
	if len(reply) > maxBytes {
		return record.Value{}, driver.Localf("the reply is larger than max-reply-bytes (%d)", maxBytes)
	}
	body, err := record.Parse(bytes.TrimPrefix(reply, []byte("\uFEFF")))
	if err != nil {
		return body, driver.Localf("the reply: %w", err)
	}
	return body, nil
}
