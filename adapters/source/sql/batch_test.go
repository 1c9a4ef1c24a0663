package sql

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/record"
)

// A gatedBatcher has all its reads held up until the gate opens. The id "bad" fails any read that has it.
type gatedBatcher struct {
	*batcher
	gate    chan struct{}
	sizesMu sync.Mutex
	sizes   []int
	callers sync.WaitGroup
}

func newGatedBatcher() *gatedBatcher {
	b := &gatedBatcher{gate: make(chan struct{})}
	b.batcher = newBatcher(func(ctx context.Context, ids []string, _ int) (rows []record.Value, key int, err error) {
		<-b.gate
		b.sizesMu.Lock()
		defer b.sizesMu.Unlock()
		b.sizes = append(b.sizes, len(ids))
		if slices.Contains(ids, "bad") {
			return nil, 0, driver.Localf("a bad row")
		}
		for _, id := range ids {
			rows = append(rows, record.ObjectValue([]string{"id"}, []record.Value{record.StringValue(id)}))
		}
		return rows, 0, ctx.Err()
	})
	for range batchesAtOnce {
		b.callers.Go(func() { _, _ = b.lookup(context.Background(), "first", 1) })
		synctest.Wait() // or they would share a read
	}
	return b
}

func (b *gatedBatcher) expect(ctx context.Context, t *testing.T, id string, ok func(error) bool) {
	b.callers.Go(func() {
		rows, err := b.lookup(ctx, id, 1)
		if !ok(err) || err == nil && (len(rows) != 1 || rows[0].At("id").Reveal() != id) {
			t.Errorf("%s: %d rows, %v", id, len(rows), err)
		}
	})
	synctest.Wait()
}

func succeeds(err error) bool { return err == nil }

func TestWaitingLookupsShareOneRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newGatedBatcher()
		leaving, leave := context.WithCancel(t.Context())
		b.expect(leaving, t, "gone", func(err error) bool { return errors.Is(err, context.Canceled) })
		for _, id := range []string{"a", "b", "c"} {
			b.expect(t.Context(), t, id, succeeds)
		}
		leave()
		synctest.Wait()
		close(b.gate)
		b.callers.Wait()
		if slices.Sort(b.sizes); !slices.Equal(b.sizes, []int{1, 1, 4}) {
			t.Errorf("reads of %v ids", b.sizes)
		}
	})
}

func TestOneBadRowFailsOneCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newGatedBatcher()
		b.expect(t.Context(), t, "a", succeeds)
		b.expect(t.Context(), t, "bad", driver.IsLocal)
		close(b.gate)
		b.callers.Wait()
	})
}
