package broker_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/broker/envelope"
	"scrim/broker/keyring"
	"scrim/test/testbed/must"
)

func bucket(t testing.TB, b *broker.Broker) *broker.Bucket {
	return must.Get(b.Bucket(t.Context(), broker.BucketConfig{Name: "THINGS"}))
}

func wantErr(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestBucketComparesAndSwaps(t *testing.T) {
	t.Parallel()
	ctx, b := t.Context(), brokertest.Open(t)
	k := bucket(t, b)
	wantErr(t, errorOf(k.Get(ctx, "a")), broker.ErrNotFound)
	first := must.Get(k.Create(ctx, "a", []byte("1")))
	wantErr(t, errorOf(k.Create(ctx, "a", nil)), broker.ErrConflict)
	second := must.Get(k.Update(ctx, "a", []byte("2"), first))
	wantErr(t, errorOf(k.Update(ctx, "a", nil, first)), broker.ErrConflict)
	wantErr(t, k.Delete(ctx, "a", first), broker.ErrConflict)
	wantErr(t, errorOf(k.Put(ctx, "a", make([]byte, b.MaxMessage()))), broker.ErrTooLarge)

	must.Get(b.Keys().Rotate(keyring.Envelopes))
	if entry := must.Get(k.Get(ctx, "a")); string(entry.Value) != "2" || entry.Revision != second {
		t.Errorf("got %+v", entry)
	}
	wantErr(t, k.Delete(ctx, "a", second), nil)
	wantErr(t, errorOf(k.Get(ctx, "a")), broker.ErrNotFound)
	wantErr(t, k.Each(ctx, ">", func(broker.Entry) error { return errors.New("a deleted key was visited") }), nil)
	must.Get(k.Create(ctx, "a", nil))
}

func TestValueIsBoundToBucketAndKey(t *testing.T) {
	t.Parallel()
	ctx, b := t.Context(), brokertest.Open(t)
	k, other := bucket(t, b), must.Get(b.Bucket(ctx, broker.BucketConfig{Name: "OTHER"}))
	must.Get(k.Put(ctx, "a", []byte("Murphy")))
	sealed := must.Get(must.Get(b.JetStream().KeyValue(ctx, "THINGS")).Get(ctx, "a")).Value()
	if strings.Contains(string(sealed), "Murphy") {
		t.Error("the value is stored in the clear")
	}
	must.Get(b.JetStream().Publish(ctx, "$KV.THINGS.b", sealed))
	must.Get(b.JetStream().Publish(ctx, "$KV.OTHER.a", sealed))
	wantErr(t, errorOf(k.Get(ctx, "b")), envelope.ErrBroken)
	wantErr(t, errorOf(other.Get(ctx, "a")), envelope.ErrBroken)
}

func TestValuesExpire(t *testing.T) {
	t.Parallel()
	k := must.Get(brokertest.Open(t).Bucket(t.Context(), broker.BucketConfig{Name: "BRIEF", TTL: 200 * time.Millisecond}))
	must.Get(k.Put(t.Context(), "a", nil))
	must.Happen(t, "expiry", func() bool { return errors.Is(errorOf(k.Get(t.Context(), "a")), broker.ErrNotFound) })
}

func increment(value []byte) ([]byte, error) { return append(value, 'x'), nil }

func TestRacingChangesAllCount(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	var writers sync.WaitGroup
	for range 4 {
		k := bucket(t, brokertest.Join(t, state))
		writers.Go(func() {
			for range 25 {
				must.Get(k.Change(t.Context(), "n", increment))
			}
		})
	}
	writers.Wait()
	if n := len(must.Get(bucket(t, brokertest.Join(t, state)).Get(t.Context(), "n")).Value); n != 100 {
		t.Errorf("counted %d", n)
	}
}

func TestWatchAndScanOutliveTheHolder(t *testing.T) {
	t.Parallel()
	ctx, holder := t.Context(), brokertest.Open(t)
	k := bucket(t, brokertest.Join(t, holder.StateDir()))
	for i := range 600 {
		must.Get(k.Put(ctx, fmt.Sprint("many.", i), nil))
	}
	must.Get(k.Put(ctx, "few.a", []byte("1")))
	seen := make(chan string, 8)
	stop := must.Get(k.Watch(ctx, "few.*", func(e broker.Entry) { seen <- fmt.Sprintf("%s %s %t", e.Key, e.Value, e.Deleted) }))
	defer stop()
	if len(seen) != 1 {
		t.Fatal("Watch returned before it had shown what exists")
	}
	visited := 0
	wantErr(t, k.Each(ctx, "many.*", func(e broker.Entry) error {
		if e.Key != fmt.Sprint("many.", visited) {
			return fmt.Errorf("%s came at %d", e.Key, visited)
		}
		if visited++; visited == 100 {
			holder.Close()
		}
		return nil
	}), nil)
	if visited != 600 {
		t.Errorf("visited %d", visited)
	}
	must.Get(k.Put(ctx, "few.b", []byte("2")))
	wantErr(t, k.Delete(ctx, "few.a", 0), nil)
	for _, want := range []string{"few.a 1 false", "few.b 2 false", "few.a  true"} {
		if got := <-seen; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestProbeIsNoKey(t *testing.T) {
	t.Parallel()
	ctx, b := t.Context(), brokertest.Open(t)
	k := bucket(t, b)
	seen := make(chan string, 4)
	defer must.Get(k.WatchChanges(ctx, ">", func(e broker.Entry) { seen <- e.Key }))()
	must.Get(b.JetStream().Publish(ctx, "$KV.THINGS.probe", nil))
	must.Get(k.Put(ctx, "a", nil))
	wantErr(t, k.Each(ctx, ">", func(e broker.Entry) error { seen <- e.Key; return nil }), nil)
	if first, second := <-seen, <-seen; first != "a" || second != "a" || b.Dropped() > 0 {
		t.Errorf("saw %s and %s, and dropped %d", first, second, b.Dropped())
	}
}

func TestWritesStopAtTheSpaceFloor(t *testing.T) {
	t.Parallel()
	b := brokertest.Open(t)
	k := bucket(t, b)
	b.SetSpaceFloor(math.MaxUint64)
	wantErr(t, errorOf(k.Put(t.Context(), "a", nil)), broker.ErrDiskFull)
	b.SetSpaceFloor(0)
	must.Get(k.Put(t.Context(), "a", nil))
}

func TestStreamThatCouldLoseDataIsRefused(t *testing.T) {
	t.Parallel()
	ctx, b := t.Context(), brokertest.Open(t)
	for setting, weaken := range map[string]func(*jetstream.StreamConfig){
		"persist_mode":         func(c *jetstream.StreamConfig) { c.PersistMode = jetstream.AsyncPersistMode },
		"storage":              func(c *jetstream.StreamConfig) { c.Storage = jetstream.MemoryStorage },
		"retention":            func(c *jetstream.StreamConfig) { c.Retention = jetstream.InterestPolicy },
		"max_age":              func(c *jetstream.StreamConfig) { c.MaxAge = time.Hour },
		"max_msgs":             func(c *jetstream.StreamConfig) { c.MaxMsgs = 10 },
		"max_bytes":            func(c *jetstream.StreamConfig) { c.MaxBytes = 1 << 20 },
		"max_msgs_per_subject": func(c *jetstream.StreamConfig) { c.MaxMsgsPerSubject = 1 },
		"deny_delete":          func(c *jetstream.StreamConfig) { c.DenyDelete = false },
		"allow_rollup_hdrs":    func(c *jetstream.StreamConfig) { c.AllowRollup = true },
		"allow_msg_ttl":        func(c *jetstream.StreamConfig) { c.AllowMsgTTL = true },
	} {
		want := jetstream.StreamConfig{Name: setting, Subjects: []string{setting}, DenyDelete: true}
		weak := want
		weaken(&weak)
		must.Get(b.JetStream().CreateStream(ctx, weak))
		if _, err := b.EnsureStream(ctx, want); !errors.Is(err, broker.ErrUnsafe) || !strings.Contains(err.Error(), "set "+setting+" to") {
			t.Errorf("%s: %v", setting, err)
		}
	}
}
