package broker_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/broker/embedded"
	"scrim/broker/keyring"
	"scrim/test/testbed/must"
)

// TestMain lets the test binary stand in for a Scrim process.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "hold" && os.Args[1] != "call" {
		m.Run()
		return
	}
	ctx := context.Background()
	b := must.Get(broker.Open(ctx, broker.Options{State: os.Args[2], Log: zerolog.New(os.Stderr).Level(zerolog.WarnLevel)}))
	defer b.Close()
	if os.Args[1] == "hold" {
		fmt.Println("holding")
		must.Get(io.ReadAll(os.Stdin))
		return
	}
	k, lane := must.Get(b.Bucket(ctx, broker.BucketConfig{Name: "THINGS"})), b.Lane(nil)
	must.Get(lane.Serve("fetch", func(ctx context.Context, d *broker.Delivery) {
		must.Get(k.Create(ctx, d.Call, nil))
		echo(ctx, d)
	}))

	fmt.Printf("%s", must.Get(lane.Ask(ctx, "fetch", fmt.Sprint(os.Getpid()), soon(), []byte("answered"))))
}

func TestManyShortProcessesOnOneFolder(t *testing.T) {
	t.Parallel()
	state := filepath.Join(t.TempDir(), "state")
	var shells sync.WaitGroup
	for range 8 {
		shells.Go(func() {
			for range 3 {
				if out, err := exec.Command(os.Args[0], "call", state).CombinedOutput(); err != nil || string(out) != "answered" {
					t.Errorf("%v: %s", err, out)
				}
			}
		})
	}
	shells.Wait()
	stored := 0
	wantErr(t, bucket(t, brokertest.Join(t, state)).Each(t.Context(), ">", func(broker.Entry) error { stored++; return nil }), nil)
	if stored != 24 {
		t.Errorf("%d of 24 writes are stored", stored)
	}
}

func TestGuestsTakeOverFromAKilledHolder(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	holder := exec.CommandContext(t.Context(), os.Args[0], "hold", state)
	stdin, stdout := must.Get(holder.StdinPipe()), must.Get(holder.StdoutPipe())
	defer stdin.Close()
	wantErr(t, holder.Start(), nil)
	must.Get(bufio.NewReader(stdout).ReadString('\n'))

	guest, other := brokertest.Join(t, state), brokertest.With(t, broker.Options{State: state, ShareLanes: true})
	k, lane, shared := bucket(t, guest), guest.Lane(nil), other.Lane(nil)
	must.Get(k.Put(t.Context(), "a", []byte("acknowledged")))
	reconnected := make(chan struct{})
	defer guest.OnReconnect(func(context.Context) { close(reconnected) })()

	// One call waits for a worker and one is with a handler when the server dies.
	taken := make(chan struct{})
	serve(t, lane, "fetch", func(_ context.Context, d *broker.Delivery) {
		close(taken)
		<-reconnected
		_ = d.Forward("scrub", d.Body)
	})
	handled, queued := askLater(t, lane, "fetch", "handled", []byte("1")), askLater(t, lane, "scrub", "queued", []byte("2"))
	lost := askLater(t, shared, "scrub", "lost", nil)
	<-taken
	must.Happen(t, "all three calls sent", func() bool {
		calls, err := guest.JetStream().Stream(t.Context(), callStream(shared))
		return err == nil && calls.CachedInfo().State.Msgs == 1 && guest.InFlight() == 2
	})

	wantErr(t, holder.Process.Kill(), nil)
	if holder.Wait() == nil {
		t.Fatal("the holder left in good order")
	}

	serve(t, lane, "scrub", echo)
	wantAnswer(t, handled, []byte("1"))
	wantAnswer(t, queued, []byte("2"))
	wantErr(t, (<-lost).err, broker.ErrDown)
	serve(t, shared, "scrub", echo)
	wantAnswer(t, askLater(t, shared, "scrub", "next", nil), nil)
	if got := must.Get(bucket(t, other).Get(t.Context(), "a")).Value; string(got) != "acknowledged" {
		t.Errorf("got %q", got)
	}
}

func TestStockClientNeedsTheToken(t *testing.T) {
	t.Parallel()
	address := must.Get(embedded.ReadAddress(brokertest.Open(t).StateDir()))
	if !strings.HasPrefix(address.URL, "nats://127.0.0.1:") {
		t.Errorf("listening on %s", address.URL)
	}
	must.Get(nats.Connect(address.URL, nats.Token(address.Token))).Close()
	wantErr(t, errorOf(nats.Connect(address.URL)), nats.ErrAuthorization)
}

func TestStoreNeedsItsOwnKeyring(t *testing.T) {
	t.Parallel()
	b := brokertest.Open(t)
	b.Close()
	options, path := broker.Options{State: b.StateDir()}, b.Keys().Path()
	wantErr(t, os.Rename(path, path+".moved"), nil)
	wantErr(t, errorOf(broker.Open(t.Context(), options)), keyring.ErrMissing)

	wantErr(t, brokertest.Open(t).Keys().WriteCopy(path), nil)
	if _, err := broker.Open(t.Context(), options); err == nil || !strings.Contains(err.Error(), "is not the one") {
		t.Errorf("with another keyring: %v", err)
	}
	options.Config.Keyring = path + ".moved"
	brokertest.With(t, options)
}
