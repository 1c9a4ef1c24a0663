package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	snapshotChunk = 128 << 10
	// snapshotStall is how long the server may work on a snapshot without a sign of life.
	snapshotStall = 5 * time.Minute
	// An empty replica passes for current until its request for the messages is
	// heard, and the server repeats a lost one after five seconds.
	replicasSettle = 7 * time.Second
)

// ErrMoved means that messages left a stream while it was copied, so the copy may lack some.
var ErrMoved = errors.New("the stream changed while it was copied")

// A Snapshot is what the server needs, with a stream's bytes, to make it again
// with the same sequence numbers and times.
type Snapshot struct {
	Config map[string]jsontext.Value `json:"config"`
	State  jsontext.Value            `json:"state"`
}

// LastingStreams names Scrim's streams on disk, less the marker and those whose contents expire.
func (b *Broker) LastingStreams(ctx context.Context) (names []string, err error) {
	err = b.Retry(ctx, func(ctx context.Context) error {
		names = nil
		streams := b.js.ListStreams(ctx)
		for info := range streams.Info() {
			if c := info.Config; strings.HasPrefix(strings.TrimPrefix(c.Name, "KV_"), "SCRIM_") && c.Name != markerStream && c.MaxAge == 0 {
				names = append(names, c.Name)
			}
		}
		return streams.Err()
	})
	return names, err
}

// Snapshot writes a stream, as it was at one moment, in the server's own backup
// format. After ErrMoved, discard what was written and try again.
func (b *Broker) Snapshot(ctx context.Context, name string, w io.Writer) (s Snapshot, err error) {
	ctx, cancel := during(ctx, b.link.state.Load().session)
	defer cancel()
	before, err := b.js.Stream(ctx, name)
	if err != nil {
		return s, err
	}
	chunks, err := b.conn.SubscribeSync(b.conn.NewInbox())
	if err != nil {
		return s, err
	}
	defer chunks.Unsubscribe() //nolint:errcheck // it fails only when the connection is gone
	request := map[string]any{"deliver_subject": chunks.Subject, "no_consumers": true, "chunk_size": snapshotChunk}
	if err := b.callAPI(ctx, "STREAM.SNAPSHOT."+name, request, &s); err != nil {
		return s, err
	}
	if err := receiveChunks(ctx, chunks, w); err != nil {
		return s, err
	}
	after, err := b.js.Stream(ctx, name)
	if err != nil {
		return s, err
	}
	// The server copies message by message, so one that is replaced meanwhile is left out.
	if removed(before.CachedInfo().State) != removed(after.CachedInfo().State) {
		return s, ErrMoved
	}
	return s, nil
}

func removed(state jetstream.StreamState) uint64 { return state.LastSeq - state.Msgs }

func receiveChunks(ctx context.Context, chunks *nats.Subscription, w io.Writer) error {
	for number := 1; ; number++ {
		wait, cancel := context.WithTimeout(ctx, snapshotStall)
		m, err := chunks.NextMsgWithContext(wait)
		cancel()
		if err != nil {
			return err
		}
		if len(m.Data) == 0 {
			if status := m.Header.Get("Status"); status != "" && status != "204" {
				return fmt.Errorf("the broker broke off with status %s: %s", status, m.Header.Get("Description"))
			}
			return nil
		}
		if m.Reply != "" && !strings.HasSuffix(m.Reply, "."+strconv.Itoa(number)) {
			return fmt.Errorf("%w: a part of the copy was lost on the way", ErrDown)
		}
		if _, err = w.Write(m.Data); err == nil && m.Reply != "" {
			err = m.Respond(nil)
		}
		if err != nil {
			return err
		}
	}
}

// Restore makes a stream, which must not exist, from a snapshot. It has this
// broker's number of replicas, of which only one may hold it yet.
func (b *Broker) Restore(ctx context.Context, name string, s Snapshot, r io.Reader) error {
	s.Config["num_replicas"] = jsontext.Value(strconv.Itoa(b.Replicas()))
	if delete(s.Config, "placement"); !b.mayCompress() {
		delete(s.Config, "compression")
	}
	var ready struct {
		Subject string `json:"deliver_subject"`
	}
	if err := b.callAPI(ctx, "STREAM.RESTORE."+name, s, &ready); err != nil {
		return err
	}
	for chunk, n := make([]byte, snapshotChunk), 1; n > 0; { // an empty chunk ends it
		var err error
		if n, err = io.ReadFull(r, chunk); err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if err := b.request(ctx, ready.Subject, chunk[:n], &struct{}{}); err != nil {
			return err
		}
	}
	return errors.Join(b.dropAnchor(name), b.Keep(ctx, name))
}

// AwaitReplicas returns once every replica holds the streams that were restored.
func (b *Broker) AwaitReplicas(ctx context.Context, names []string) error {
	lagging := func(name string) bool { return !b.replicated(ctx, name) }
	for lagged := time.Now(); b.Replicas() > 1 && time.Since(lagged) < replicasSettle; time.Sleep(retryPause) {
		if ctx.Err() != nil {
			return fmt.Errorf("waiting for every replica: %w", ctx.Err())
		}
		if slices.ContainsFunc(names, lagging) {
			lagged = time.Now()
		}
	}
	return nil
}

func (b *Broker) replicated(ctx context.Context, name string) bool {
	stream, err := b.js.Stream(ctx, name)
	if err != nil {
		return false
	}
	copies := 1
	if cluster := stream.CachedInfo().Cluster; cluster != nil {
		for _, replica := range cluster.Replicas {
			if replica.Current {
				copies++
			}
		}
	}
	return copies >= b.Replicas()
}

// callAPI makes a request of JetStream that the client library has no method for.
func (b *Broker) callAPI(ctx context.Context, operation string, request, response any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return b.request(ctx, jetstream.DefaultAPIPrefix+operation, body, response)
}

func (b *Broker) request(ctx context.Context, subject string, body []byte, response any) error {
	ctx, cancel := context.WithTimeout(ctx, snapshotStall)
	defer cancel()
	ctx, release := b.link.untilDenied(ctx)
	defer release()
	reply, err := b.conn.RequestWithContext(ctx, subject, body)
	// Nobody got it: word of a new subscription takes a moment to cross a cluster.
	for began := time.Now(); errors.Is(err, nats.ErrNoResponders) && time.Since(began) < patience; {
		time.Sleep(retryPause)
		reply, err = b.conn.RequestWithContext(ctx, subject, body)
	}
	if err != nil || len(reply.Data) == 0 {
		return deniedOr(ctx, err)
	}
	var failure struct {
		Error *jetstream.APIError `json:"error"`
	}
	if json.Unmarshal(reply.Data, &failure) == nil && failure.Error != nil {
		return failure.Error
	}
	return json.Unmarshal(reply.Data, response)
}
