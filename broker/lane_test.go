package broker_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/test/testbed/must"
)

var stages = []string{"authorize", "fetch", "correlate", "scrub", "validate"}

// soon is a deadline that no passing test reaches.
func soon() time.Time { return time.Now().Add(time.Minute) }

func serve(t testing.TB, lane *broker.Lane, stage string, handle func(context.Context, *broker.Delivery)) *broker.Worker {
	t.Helper()
	w, err := lane.Serve(stage, handle)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Stop)
	return w
}

func echo(_ context.Context, d *broker.Delivery) { _ = d.Answer(d.Body) }

// serveChain passes each call through all stages, and answers with its body.
func serveChain(t testing.TB, lane *broker.Lane, visit func(context.Context, string, *broker.Delivery)) {
	for i, stage := range stages {
		serve(t, lane, stage, func(ctx context.Context, d *broker.Delivery) {
			if visit(ctx, stage, d); i == len(stages)-1 {
				echo(ctx, d)
			} else {
				_ = d.Forward(stages[i+1], d.Body)
			}
		})
	}
}

type answer struct {
	body []byte
	err  error
}

func askLater(t testing.TB, lane *broker.Lane, stage, call string, body []byte) <-chan answer {
	result := make(chan answer, 1)
	go func() {
		got, err := lane.Ask(t.Context(), stage, call, soon(), body)
		result <- answer{got, err}
	}()
	return result
}

func wantAnswer(t testing.TB, result <-chan answer, want []byte) {
	t.Helper()
	if got := <-result; got.err != nil || !bytes.Equal(got.body, want) {
		t.Errorf("got %d bytes, %v; want the %d bytes", len(got.body), got.err, len(want))
	}
}

func storedBytes(t *testing.T, b *broker.Broker, stream string) uint64 {
	return must.Get(b.JetStream().Stream(t.Context(), stream)).CachedInfo().State.Bytes
}

func callStream(lane *broker.Lane) string {
	if lane.Shared() {
		return "SCRIM_CALLS"
	}
	return "SCRIM_PRIVATE_CALLS"
}

// subjects returns how the subjects of a lane on an embedded server begin.
func subjects(lane *broker.Lane) string {
	if lane.Shared() {
		return "scrim.call.shared." + lane.Name() + "."
	}
	return "scrim.call." + lane.Name() + "."
}

// onBothLanes runs a test on a private lane and on a shared one.
func onBothLanes(t *testing.T, test func(*testing.T, *broker.Broker)) {
	t.Parallel()
	for _, shared := range []bool{false, true} {
		t.Run(fmt.Sprint("shared=", shared), func(t *testing.T) {
			t.Parallel()
			test(t, brokertest.With(t, broker.Options{State: t.TempDir(), ShareLanes: shared, Config: broker.Config{MaxInFlight: 300}}))
		})
	}
}

func TestSubscriberSeesFiveSubjectsAndNoValue(t *testing.T) {
	onBothLanes(t, func(t *testing.T, b *broker.Broker) {
		lane, secret := b.Lane([]byte("config")), []byte("Patrick Murphy")
		serveChain(t, lane, func(context.Context, string, *broker.Delivery) {})
		tap := must.Get(b.Conn().SubscribeSync(">"))
		wantAnswer(t, askLater(t, lane, stages[0], "c1", secret), secret)
		if err := b.Conn().Publish("end", secret); err != nil {
			t.Fatal(err)
		}
		var passed []string
		for {
			m := must.Get(tap.NextMsgWithContext(t.Context()))
			if bytes.Contains(m.Data, secret) {
				if m.Subject != "end" {
					t.Fatalf("the value is readable on %s", m.Subject)
				}
				break
			}
			if stage, ok := strings.CutPrefix(m.Subject, subjects(lane)); ok && !strings.HasPrefix(m.Reply, "$JS.ACK") {
				passed = append(passed, stage)
			}
		}
		if fmt.Sprint(passed) != fmt.Sprint(stages) {
			t.Errorf("passed %v", passed)
		}
		must.Happen(t, "an empty queue", func() bool { return storedBytes(t, b, callStream(lane)) == 0 })
		if stored := must.Get(b.JetStream().Stream(t.Context(), callStream(lane))).CachedInfo().State.LastSeq; stored != 5 {
			t.Errorf("the stream took %d messages", stored)
		}
	})
}

func TestMovedOrForgedMessagesAreDropped(t *testing.T) {
	onBothLanes(t, func(t *testing.T, b *broker.Broker) {
		lane, other := b.Lane([]byte("a")), b.Lane([]byte("b"))
		never := func(context.Context, *broker.Delivery) { t.Error("a handler ran") }
		serve(t, lane, "fetch", never)
		serve(t, other, "authorize", never)
		tap := must.Get(b.Conn().SubscribeSync(subjects(lane) + "authorize"))
		result := askLater(t, lane, "authorize", "c1", []byte("x"))
		genuine := must.Get(tap.NextMsgWithContext(t.Context())).Data
		for _, m := range []nats.Msg{
			{Subject: subjects(lane) + "fetch", Data: genuine},
			{Subject: subjects(other) + "authorize", Data: genuine},
			{Subject: subjects(lane) + "fetch", Data: []byte(`{"tool":"getRecord"}`)},
			{Subject: subjects(lane) + "fetch"},
		} {
			must.Get(b.JetStream().Publish(t.Context(), m.Subject, m.Data))
		}
		must.Happen(t, "four dropped", func() bool { return b.Dropped() == 4 })
		serve(t, lane, "authorize", echo) // the genuine call has waited for a worker
		wantAnswer(t, result, []byte("x"))
		must.Happen(t, "an empty queue", func() bool { return storedBytes(t, b, callStream(lane)) == 0 })
	})
}

func TestLanesDifferByConfigurationAndProcess(t *testing.T) {
	t.Parallel()
	a := brokertest.Open(t)
	b := brokertest.Join(t, a.StateDir())
	if again := a.Lane([]byte("1")); again.Name() != a.Lane([]byte("1")).Name() {
		t.Error("one configuration has two lanes")
	}
	if a.Lane([]byte("1")).Name() == a.Lane([]byte("2")).Name() || a.Lane(nil).Name() == b.Lane(nil).Name() {
		t.Error("a lane is shared")
	}
}

func TestLimitOnCallsInFlight(t *testing.T) {
	onBothLanes(t, func(t *testing.T, b *broker.Broker) {
		lane, proceed := b.Lane(nil), make(chan struct{})
		var running sync.WaitGroup
		running.Add(300)
		serve(t, lane, "fetch", func(ctx context.Context, d *broker.Delivery) {
			running.Done()
			<-proceed
			echo(ctx, d)
		})
		var results []<-chan answer
		for i := range 299 {
			results = append(results, askLater(t, lane, "fetch", fmt.Sprint(i), fmt.Append(nil, i)))
		}
		ctx, hangUp := context.WithCancel(t.Context())
		go func() { running.Wait(); hangUp() }()
		if _, err := lane.Ask(ctx, "fetch", "impatient", soon(), nil); err == nil {
			t.Error("a call that hung up was answered")
		}
		if _, err := lane.Ask(t.Context(), "fetch", "one more", soon(), nil); !errors.Is(err, broker.ErrFull) {
			t.Errorf("one over the limit: %v", err)
		}
		close(proceed)
		for i, result := range results {
			wantAnswer(t, result, fmt.Append(nil, i))
		}
		must.Happen(t, "every place freed", func() bool { return b.InFlight() == 0 })
	})
}

func TestLateCallTimesOutAndIsNotHandled(t *testing.T) {
	onBothLanes(t, func(t *testing.T, b *broker.Broker) {
		lane := b.Lane(nil)
		serve(t, lane, "authorize", echo)
		wantAnswer(t, askLater(t, lane, "authorize", "warm", nil), nil)
		if _, err := lane.Ask(t.Context(), "fetch", "c1", time.Now().Add(200*time.Millisecond), nil); !errors.Is(err, broker.ErrTimeout) {
			t.Fatal(err)
		}
		serve(t, lane, "fetch", func(context.Context, *broker.Delivery) { t.Error("a handler ran") })
		must.Happen(t, "an empty queue", func() bool { return storedBytes(t, b, callStream(lane)) == 0 })
	})
}

func TestACallIsWantedUntilItsDeadline(t *testing.T) {
	t.Parallel()
	lane, ended := brokertest.Open(t).Lane(nil), make(chan error, 1)
	serve(t, lane, "fetch", func(ctx context.Context, d *broker.Delivery) {
		derived, cancel := d.WhileWanted(ctx)
		defer cancel()
		<-derived.Done()
		ended <- context.Cause(derived)
	})
	go func() { _, _ = lane.Ask(t.Context(), "fetch", "c1", time.Now().Add(2*time.Second), nil) }()
	wantErr(t, <-ended, context.DeadlineExceeded)
}

func TestLargeBodies(t *testing.T) {
	onBothLanes(t, func(t *testing.T, b *broker.Broker) {
		lane := b.Lane(nil)
		serve(t, lane, "fetch", func(_ context.Context, d *broker.Delivery) {
			if err := d.Forward("scrub", make([]byte, broker.MaxBody+1)); !errors.Is(err, broker.ErrTooLarge) {
				t.Errorf("one over the limit: %v", err)
			}
			_ = d.Forward("scrub", d.Body)
		})
		serve(t, lane, "scrub", echo)
		for _, size := range []int{b.MaxMessage() - 100, b.MaxMessage(), 3 << 20} {
			body := make([]byte, size)
			rand.Read(body)
			wantAnswer(t, askLater(t, lane, "fetch", fmt.Sprint(size), body), body)
		}
		must.Happen(t, "only tombstones left", func() bool { return storedBytes(t, b, "SCRIM_BODIES") < 8<<10 })
	})
}

func TestLargeCallsTakeTurnsAndSmallOnesDoNot(t *testing.T) {
	t.Parallel()
	lane, proceed := brokertest.Open(t).Lane(nil), make(chan struct{})
	turns := 2 * runtime.GOMAXPROCS(0)
	var arrived, inside atomic.Int32
	serve(t, lane, "fetch", func(ctx context.Context, d *broker.Delivery) {
		arrived.Add(1)
		wantErr(t, d.WaitIfLarge(ctx, len(d.Body)), nil)
		_ = d.Forward("scrub", d.Body)
	})
	serve(t, lane, "scrub", func(ctx context.Context, d *broker.Delivery) {
		if len(d.Body) > 1 {
			if n := int(inside.Add(1)); n > turns {
				t.Errorf("%d large calls at once", n)
			}
			<-proceed
			inside.Add(-1)
		}
		echo(ctx, d)
	})
	large := make([]byte, 256<<10)
	var results []<-chan answer
	for i := range 3 * turns {
		results = append(results, askLater(t, lane, "fetch", fmt.Sprint(i), large))
	}
	must.Happen(t, "every turn taken", func() bool { return int(arrived.Load()) == 3*turns && int(inside.Load()) >= turns })
	wantAnswer(t, askLater(t, lane, "fetch", "small", []byte("x")), []byte("x"))
	close(proceed)
	for _, result := range results {
		wantAnswer(t, result, large)
	}
}

func TestBodyAtTheLimit(t *testing.T) {
	lane := brokertest.Open(t).Lane(nil)
	serve(t, lane, "fetch", func(_ context.Context, d *broker.Delivery) { _ = d.Answer(fmt.Append(nil, len(d.Body))) })
	wantAnswer(t, askLater(t, lane, "fetch", "c1", make([]byte, broker.MaxBody)), fmt.Append(nil, broker.MaxBody))
}

func TestCallOutlivesItsConsumer(t *testing.T) {
	onBothLanes(t, func(t *testing.T, b *broker.Broker) {
		lane := b.Lane(nil)
		serve(t, lane, "fetch", echo)
		if err := b.JetStream().DeleteConsumer(t.Context(), callStream(lane), lane.Name()+"_fetch"); err != nil {
			t.Fatal(err)
		}
		wantAnswer(t, askLater(t, lane, "fetch", "c1", []byte("x")), []byte("x"))
	})
}

func TestUnsettledDeliveryComesAgainOrFails(t *testing.T) {
	onBothLanes(t, func(t *testing.T, b *broker.Broker) {
		lane := b.Lane(nil)
		serve(t, lane, "fetch", func(_ context.Context, d *broker.Delivery) {
			d.Then(0, func() {
				if d.Attempt > 1 {
					_ = d.Answer(fmt.Append(nil, d.Attempt))
				}
			})
		})
		if result := askLater(t, lane, "fetch", "c1", nil); lane.Shared() {
			wantAnswer(t, result, []byte("2"))
		} else {
			wantErr(t, (<-result).err, broker.ErrDown)
		}
	})
}

// The dead worker's call comes again only after the acknowledgement wait, which
// the slow call, asked before it, has by then outlasted.
func TestDeadWorkerIsReplacedAndSlowOneIsNot(t *testing.T) {
	t.Parallel()
	options := broker.Options{State: t.TempDir(), ShareLanes: true}
	lane, doomed := brokertest.With(t, options).Lane(nil), brokertest.With(t, options)
	taken, proceed := make(chan struct{}, 2), make(chan struct{})
	var slowRuns atomic.Int32
	serve(t, lane, "scrub", func(ctx context.Context, d *broker.Delivery) {
		slowRuns.Add(1)
		taken <- struct{}{}
		<-proceed
		echo(ctx, d)
	})
	slow := askLater(t, lane, "scrub", "slow", nil)
	<-taken
	serve(t, doomed.Lane(nil), "fetch", func(ctx context.Context, _ *broker.Delivery) {
		doomed.Conn().Close()
		taken <- struct{}{}
		<-ctx.Done()
	})
	orphan := askLater(t, lane, "fetch", "orphan", nil)
	<-taken
	serve(t, lane, "fetch", func(_ context.Context, d *broker.Delivery) { _ = d.Answer(fmt.Append(nil, d.Attempt)) })
	wantAnswer(t, orphan, []byte("2"))
	close(proceed)
	wantAnswer(t, slow, nil)
	if slowRuns.Load() != 1 {
		t.Errorf("the slow call ran %d times", slowRuns.Load())
	}
}

func TestReadyAndDrain(t *testing.T) {
	onBothLanes(t, func(t *testing.T, b *broker.Broker) {
		lane, taken, proceed := b.Lane(nil), make(chan struct{}), make(chan struct{})
		unserved := func() bool { return errors.Is(lane.Ready(t.Context(), "fetch"), broker.ErrNoWorker) }
		if !unserved() {
			t.Error("ready with no worker")
		}
		w := serve(t, lane, "fetch", func(ctx context.Context, d *broker.Delivery) {
			close(taken)
			if <-proceed; ctx.Err() == nil {
				echo(ctx, d)
			}
		})
		if err := lane.Ready(t.Context(), "fetch"); err != nil {
			t.Error(err)
		}
		result := askLater(t, lane, "fetch", "c1", []byte("x"))
		<-taken
		drained := make(chan error)
		go func() { drained <- w.Drain(t.Context()) }()
		must.Happen(t, "not ready while draining", unserved)
		close(proceed)
		wantAnswer(t, result, []byte("x"))
		if err := <-drained; err != nil {
			t.Error(err)
		}
	})
}

func TestDrainWaitsForTheRestOfAHandler(t *testing.T) {
	onBothLanes(t, func(t *testing.T, b *broker.Broker) {
		lane, begun, proceed := b.Lane(nil), make(chan struct{}), make(chan struct{})
		var ended atomic.Bool
		w := serve(t, lane, "fetch", func(ctx context.Context, d *broker.Delivery) {
			d.Then(len(d.Body), func() {
				close(begun)
				if <-proceed; ctx.Err() == nil {
					echo(ctx, d)
				}
				ended.Store(true)
			})
		})
		result := askLater(t, lane, "fetch", "c1", []byte("x"))
		<-begun
		go func() {
			must.Happen(t, "not ready while draining", func() bool { return lane.Ready(t.Context(), "fetch") != nil })
			close(proceed)
		}()
		if err := w.Drain(t.Context()); err != nil || !ended.Load() {
			t.Errorf("drained with %v, and the rest has ended: %t", err, ended.Load())
		}
		wantAnswer(t, result, []byte("x"))
	})
}

func TestCallsOutliveTheHolderAndNoStageRunsTwice(t *testing.T) {
	t.Parallel()
	holder := brokertest.Open(t)
	guests := []*broker.Broker{brokertest.Join(t, holder.StateDir()), brokertest.Join(t, holder.StateDir())}
	var asked, runs atomic.Int64
	var callers sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	for _, guest := range guests {
		lane := guest.Lane(nil)
		serveChain(t, lane, func(context.Context, string, *broker.Delivery) { runs.Add(1) })
		for _, size := range []int{10, 10, 10, 10, 1 << 20} {
			callers.Go(func() {
				for body := make([]byte, size); ctx.Err() == nil; {
					wantAnswer(t, askLater(t, lane, stages[0], fmt.Sprint(asked.Add(1)), body), body)
				}
			})
		}
	}
	holder.Close()
	before := asked.Load()
	must.Happen(t, "more calls", func() bool { return asked.Load() > before+50 })
	stop()
	callers.Wait()
	if runs.Load() != 5*asked.Load() {
		t.Errorf("%d calls ran %d stages", asked.Load(), runs.Load())
	}
}
