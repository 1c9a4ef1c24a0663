package broker_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

func limitedAccount(t *testing.T, limits string) (broker.Options, *product.Buffer) {
	s := startServer(t, syncAlways, fmt.Sprintf("no_auth_user: u\naccounts {A {users: [{user: u, password: p}], jetstream: {%s}}}", limits))
	log := new(product.Buffer)
	return broker.Options{State: t.TempDir(), Config: broker.Config{URL: s.ClientURL(), Monitor: monitor(s)}, Log: zerolog.New(log)}, log
}

func wantNamed(t *testing.T, got any, setting string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), setting) {
		t.Errorf("%q does not name %s", got, setting)
	}
}

func TestAnAccountsLimitIsNamedAtTheStart(t *testing.T) {
	t.Parallel()
	for limit, setting := range map[string]string{
		"max_bytes_required: true": "max_bytes_required", "max_streams: 1": "max_streams", "max_mem: 0": "max_mem", "max_file: 0": "max_file",
	} {
		options, _ := limitedAccount(t, limit)
		b, err := broker.Open(t.Context(), options)
		if err == nil {
			_, err = b.Lane(nil).Serve("fetch", echo)
			b.Close()
		}
		wantNamed(t, err, setting)
	}
}

func TestCallsPassWithinAnAccountsLimits(t *testing.T) {
	t.Parallel()
	options, log := limitedAccount(t, "max_ack_pending: 10, max_mem: 6MB, max_streams: 9")
	b := brokertest.With(t, options)
	lane, body := b.Lane(nil), make([]byte, 2<<20)
	serve(t, lane, "fetch", echo)
	wantNamed(t, log, "max_mem")
	wantNamed(t, log, "max_streams")
	wantAnswer(t, askLater(t, lane, "fetch", "fits", body), body)
	wantErr(t, (<-askLater(t, lane, "fetch", "never fits", make([]byte, 4<<20))).err, broker.ErrTooLarge)
	wantNamed(t, log, "refused for its size")
}

func TestAnAccountWhoseMemoryIsUsedUpIsLogged(t *testing.T) {
	t.Parallel()
	options, log := limitedAccount(t, "max_mem: 6MB")
	b := brokertest.With(t, options)
	must.Get(b.JetStream().CreateStream(t.Context(), jetstream.StreamConfig{Name: "other", Storage: jetstream.MemoryStorage}))
	for range 9 {
		must.Get(b.JetStream().Publish(t.Context(), "other", make([]byte, 512<<10)))
	}
	wantErr(t, (<-askLater(t, b.Lane(nil), "fetch", "c1", make([]byte, 2<<20))).err, broker.ErrFull)
	wantNamed(t, log, "max_mem or, if")
}
