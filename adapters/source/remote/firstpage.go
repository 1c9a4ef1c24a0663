package remote

import (
	"context"
	"errors"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/record"
)

// firstPage returns the number of the service's first page. Unless that is
// declared, it is 0 if page 0 has other records than page 1, and otherwise 1.
func (t *table) firstPage(ctx context.Context, bindings []binding) (int, error) {
	if known := t.knownFirstPage.Load(); known != nil {
		return *known, nil
	}
	read := func(at *position) ([]record.Value, error) {
		_, rows, _, err := t.list(ctx, t.request(bindings, at))
		if errors.Is(err, ErrRefused) {
			return nil, nil
		}
		return rows, err
	}
	one, err := read(&position{FirstPage: 1})
	if err != nil {
		return 0, err
	}
	zero, err := read(&position{FirstPage: 0})
	if err != nil { // some services that count from 1 fail at page 0
		zero, err = read(nil)
	}
	if err != nil {
		return 0, err
	}
	first := 1
	if len(zero) > 0 && !t.repeats(zero, one) {
		first = 0
	}
	if len(one) > 0 { // an empty list shows nothing of the next one
		t.knownFirstPage.Store(&first)
	}
	return first, nil
}

// repeats reports whether most rows of b are in a, which allows for changes between the two reads.
func (t *table) repeats(a, b []record.Value) bool {
	identity := func(row record.Value) string {
		var key []record.Value
		for _, field := range t.layout.Key {
			key = append(key, driver.Field(row, field))
		}
		if key == nil || !key[0].Scalar() {
			return string(record.AppendJSON(nil, row))
		}
		return record.CompositeID(key)
	}
	inA, shared := map[string]bool{}, 0
	for _, row := range a {
		inA[identity(row)] = true
	}
	for _, row := range b {
		if inA[identity(row)] {
			shared++
		}
	}
	return shared > 0 && 2*shared >= len(b)
}
