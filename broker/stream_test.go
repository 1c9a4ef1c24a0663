package broker_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/test/testbed/must"
)

func TestAnOlderStreamIsTunedAndKeepsItsMessages(t *testing.T) {
	t.Parallel()
	b := brokertest.With(t, broker.Options{State: t.TempDir()})
	config := jetstream.StreamConfig{Name: "OLD", Subjects: []string{"old"}}
	must.Get(b.EnsureStream(t.Context(), config))
	must.Get(b.JetStream().Publish(t.Context(), "old", []byte("kept")))

	config.Compression, config.AllowAtomicPublish, config.Duplicates = jetstream.S2Compression, true, time.Second
	b.Tune(t.Context(), config)
	info := must.Get(b.LedStream(t.Context(), "OLD"))
	if got := info.Config; got.Compression != config.Compression || !got.AllowAtomicPublish || got.Duplicates != time.Second || info.State.Msgs != 1 {
		t.Errorf("the stream has %d messages, and the settings %+v", info.State.Msgs, got)
	}
}
