//go:build linux

package fault

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/test/testbed/cluster"
	"scrim/test/testbed/must"
)

const bodies = "SCRIM_BODIES"

// A hop is one stage between a gateway and a worker on the shipped cluster.
type hop struct {
	*testing.T
	gateway, worker *broker.Broker
	lane            []byte
}

// ask sends body on its way. await fails the test unless it has come back.
func (h hop) ask(body []byte) (await func()) {
	var answer []byte
	var err error
	var asking sync.WaitGroup
	asking.Go(func() {
		answer, err = h.gateway.Lane(h.lane).Ask(h.Context(), "fetch", rand.Text(), time.Now().Add(time.Minute), body)
	})
	return func() {
		h.Helper()
		if asking.Wait(); err != nil || !bytes.Equal(answer, body) {
			h.Fatalf("got %d bytes, %v; want the %d bytes", len(answer), err, len(body))
		}
	}
}

func (h hop) serve(handle func(context.Context, *broker.Delivery)) {
	h.Helper()
	w, err := h.worker.Lane(h.lane).Serve("fetch", handle)
	if err != nil {
		h.Fatal(err)
	}
	h.Cleanup(w.Stop)
}

func echo(_ context.Context, d *broker.Delivery) { _ = d.Answer(d.Body) } // or it is delivered again

func largeBody() []byte {
	body := make([]byte, 1_400_000)
	rand.Read(body)
	return body
}

// One cluster serves all steps, because starting it takes most of the time.
func TestNoCallIsLostWithOneServer(t *testing.T) {
	c := cluster.Start(t)
	options := broker.Options{State: t.TempDir(), Config: c.Config("serve")}
	gateway, worker := brokertest.With(t, options), brokertest.With(t, options)
	step := func(name string, run func(hop)) {
		t.Run(name, func(t *testing.T) { run(hop{t, gateway, worker, []byte(name)}) })
	}

	// Any other way to read could reach a replica that has only some of the pieces.
	step("bodies are read from the leader", func(h hop) {
		operator := c.Connect("operator")
		defer operator.Close()
		requests := make(chan *nats.Msg, 1000)
		if _, err := operator.ChanSubscribe("$JS.API.>", requests); err != nil {
			h.Fatal(err)
		}
		h.serve(echo)
		seen := map[string]bool{}
		must.Eventually(h, func() error { // word of the subscription must cross the cluster
			h.ask(largeBody())()
			for len(requests) > 0 {
				if operation, _, ok := strings.Cut((<-requests).Subject, "."+bodies); ok {
					seen[strings.TrimPrefix(operation, "$JS.API.")] = true
				}
			}
			if !seen["STREAM.PURGE"] {
				return fmt.Errorf("no body was freed: %v", seen)
			}
			return nil
		})
		for operation := range seen {
			if !slices.Contains([]string{"STREAM.INFO", "STREAM.CREATE", "STREAM.MSG.GET", "STREAM.PURGE"}, operation) {
				h.Errorf("the bodies were asked for %s", operation)
			}
		}
	})

	step("two processes make the same bucket", func(h hop) {
		for i := range 10 {
			var opening sync.WaitGroup
			for late, b := range []*broker.Broker{h.gateway, h.worker} {
				opening.Go(func() {
					for range late * i { // so that it finds the bucket at each point of being made
						_, _ = b.JetStream().AccountInfo(h.Context())
					}
					if _, err := b.Bucket(h.Context(), broker.BucketConfig{Name: fmt.Sprint("RACED_", i)}); err != nil {
						h.Error(err)
					}
				})
			}
			opening.Wait()
		}
	})

	step("the gateway is away when the answer comes", func(h hop) {
		alone := options
		alone.Config.URL = "tls://" + c.Servers[0].Clients.Address()
		h.gateway = brokertest.With(h, alone)
		alone.Config.URL = "tls://" + c.Servers[1].Clients.Address()
		h.worker = brokertest.With(h, alone)
		taken, away, answered := make(chan struct{}), make(chan struct{}), make(chan struct{})
		h.serve(func(ctx context.Context, d *broker.Delivery) {
			close(taken)
			<-away
			echo(ctx, d)
			close(answered)
		})
		await := h.ask([]byte("x"))
		<-taken
		unblock := c.Servers[0].Clients.Block()
		close(away)
		<-answered
		unblock()
		await()
	})

	step("the leader dies with a body stored, and comes back empty", func(h hop) {
		await := h.ask(largeBody())
		must.Eventually(h, func() error {
			calls, err := h.worker.JetStream().Stream(h.Context(), "SCRIM_CALLS")
			if err == nil {
				_, err = calls.GetLastMsgForSubject(h.Context(), "scrim.call."+h.worker.Lane(h.lane).Name()+".fetch")
			}
			return err
		})
		leader := c.Leader(bodies)
		leader.Kill()
		h.serve(echo)
		await()
		leader.Start()
		h.ask(largeBody())()
	})

	step("the gateway's server is cut off from the others", func(h hop) {
		c.AwaitWhole()
		h.serve(echo)
		left := h.gateway.Conn().ConnectedServerName()
		defer c.Named(left).Isolate()()
		h.ask([]byte("x"))()
		if h.gateway.Conn().ConnectedServerName() == left {
			h.Errorf("the call was answered through %s, so that was not cut off", left)
		}
	})
}
