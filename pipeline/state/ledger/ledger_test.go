package ledger_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/broker/envelope"
	"scrim/pipeline/state/ledger"
)

// A counter folds events that each hold the next number.
type counter struct{ n atomic.Int64 }

func (c *counter) Apply(_ context.Context, e ledger.Event) error {
	if string(e.Data) != strconv.FormatInt(c.n.Load()+1, 10) {
		return errors.New("a number was decided twice")
	}
	c.n.Add(1)
	return nil
}

func (*counter) Settle() {}

func (c *counter) next() (*ledger.Event, error) {
	return &ledger.Event{Kind: "count", Data: strconv.AppendInt(nil, c.n.Load()+1, 10)}, nil
}

func watch(t *testing.T, b *broker.Broker) (*ledger.Watch, *counter) {
	t.Helper()
	l, err := ledger.Open(t.Context(), b, ledger.Config{Stream: "COUNTS", Topic: "counts"})
	if err != nil {
		t.Fatal(err)
	}
	c := new(counter)
	w, err := l.Watch(t.Context(), "*", c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Stop)
	return w, c
}

func TestRivalsNeverDecideOnTheSameState(t *testing.T) {
	first := brokertest.Open(t)
	var writers sync.WaitGroup
	for _, b := range []*broker.Broker{first, brokertest.Join(t, first.StateDir()), brokertest.Join(t, first.StateDir())} {
		w, c := watch(t, b)
		writers.Go(func() {
			for range 40 {
				if err := w.Append(t.Context(), c.next); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if _, c := watch(t, first); c.n.Load() != 120 {
		t.Errorf("counted to %d, want 120", c.n.Load())
	}
}

func TestAnEventIsKnownToWhateverTheBrokerDeliversNext(t *testing.T) {
	first := brokertest.Open(t)
	second := brokertest.Join(t, first.StateDir())
	writer, written := watch(t, first)
	reader, read := watch(t, second)
	for want := int64(1); want <= 300; want++ {
		// The flush stands for the delivery of a call.
		if err := errors.Join(writer.Append(t.Context(), written.next), second.Conn().Flush(), reader.Heed()); err != nil {
			t.Fatal(err)
		}
		if got := read.n.Load(); got != want {
			t.Fatalf("the reader is at %d after event %d", got, want)
		}
	}
}

func TestAnEventStoredAgainDoesNotOpen(t *testing.T) {
	b := brokertest.Open(t)
	w, c := watch(t, b)
	if err := w.Append(t.Context(), c.next); err != nil {
		t.Fatal(err)
	}
	stream, err := b.JetStream().Stream(t.Context(), "COUNTS")
	if err != nil {
		t.Fatal(err)
	}
	stored, err := stream.GetMsg(t.Context(), 1)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := b.JetStream().Publish(t.Context(), stored.Subject, stored.Data); err != nil {
		t.Fatal(err)
	}
	if err := w.Heed(); !errors.Is(err, envelope.ErrBroken) {
		t.Errorf("got %v, want ErrBroken", err)
	}
}
