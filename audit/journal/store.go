package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker"
)

// The log's streams.
const (
	// EventStream holds the segments.
	EventStream = "SCRIM_AUDIT"
	// TreeStream holds the checkpoints, their cosignatures and the tiles.
	TreeStream = "SCRIM_AUDIT_TREE"
)

const (
	eventSubjects     = "scrim.audit.>"
	writerSubject     = "scrim.audit.writer." // + the writer
	policySubject     = "scrim.audit.policy." // + the digest
	abandonedSubject  = "scrim.audit.abandoned"
	prunedSubject     = "scrim.audit.pruned"
	treeSubjects      = "scrim.tree.>"
	tileSubject       = "scrim.tree.tile." // + its number, from 1
	checkpointSubject = "scrim.tree.checkpoint"
	witnessSubject    = "scrim.tree.witnesses"

	fetchBytes    = 256 << 10
	fetchMessages = 2048
)

func streamConfig(name, subjects string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: name, Subjects: []string{subjects}, Storage: jetstream.FileStorage,
		Discard: jetstream.DiscardNew, DenyDelete: true, AllowDirect: true, Compression: jetstream.S2Compression,
		// The least there is. No message has an id, and at each start the server reads this much of the stream to look for them.
		Duplicates: 100 * time.Millisecond,
	}
}

// A message is one stored message of either stream. The zero value stands for none.
type message struct {
	seq     uint64
	subject string
	seal    string // a segment's sealHeader
	body    []byte
}

// A store is one of the two streams.
type store struct {
	broker *broker.Broker
	config jetstream.StreamConfig
}

// info returns nil when the stream does not exist.
func (s store) info(ctx context.Context) (info *jetstream.StreamInfo, err error) {
	err = s.broker.Retry(ctx, func(ctx context.Context) (err error) {
		info, err = s.broker.LedStream(ctx, s.config.Name)
		return err
	})
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	}
	return info, err
}

// check refuses settings under which the stream could lose events, or could not be read.
func (s store) check(info *jetstream.StreamInfo) error {
	want := s.config
	want.Replicas = s.broker.Replicas()
	if !info.Config.AllowDirect {
		return fmt.Errorf("%w: on stream %s, set allow_direct to true", broker.ErrUnsafe, want.Name)
	}
	return broker.CheckStream(info.Config, want)
}

type getRequest struct {
	Seq      uint64 `json:"seq,omitzero"`
	Last     string `json:"last_by_subj,omitzero"`
	Next     string `json:"next_by_subj,omitzero"`
	Batch    int    `json:"batch,omitzero"`
	MaxBytes int    `json:"max_bytes,omitzero"`
}

// last returns the last message on a subject.
func (s store) last(ctx context.Context, subject string) (message, error) {
	return s.get(ctx, getRequest{Last: subject})
}

// next returns the first message on a subject at or after seq.
func (s store) next(ctx context.Context, subject string, seq uint64) (message, error) {
	return s.get(ctx, getRequest{Next: subject, Seq: seq})
}

// get asks the stream's leader. The client library would ask any replica, and a
// stale "none" would look like damage.
func (s store) get(ctx context.Context, request getRequest) (message, error) {
	var answer struct {
		Error   *jetstream.APIError `json:"error"`
		Message struct {
			Seq     uint64 `json:"seq"`
			Subject string `json:"subject"`
			Header  []byte `json:"hdrs"`
			Data    []byte `json:"data"`
		} `json:"message"`
	}
	body, err := json.Marshal(request)
	if err != nil {
		return message{}, err
	}
	err = s.broker.Retry(ctx, func(ctx context.Context) error {
		reply, err := s.broker.Conn().RequestWithContext(ctx, jetstream.DefaultAPIPrefix+"STREAM.MSG.GET."+s.config.Name, body)
		if err != nil {
			return err
		}
		answer.Error = nil
		if err := json.Unmarshal(reply.Data, &answer); err != nil || answer.Error == nil {
			return err
		}
		return answer.Error
	})
	if errors.Is(err, jetstream.ErrMsgNotFound) || errors.Is(err, jetstream.ErrStreamNotFound) {
		return message{}, nil
	}
	m := answer.Message
	header, _ := nats.DecodeHeadersMsg(m.Header) // a segment without a readable seal is refused later
	return message{m.Seq, m.Subject, header.Get(sealHeader), m.Data}, err
}

// scan yields the messages on a subject with sequence numbers from first to
// last. It passes over those that are gone, and yields the zero message where the
// broker produces nothing.
func (s store) scan(ctx context.Context, subject string, first, last uint64) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		next := func() (page []message, err error) {
			if first > last {
				return nil, nil
			}
			if page, err = s.page(ctx, subject, first, last); len(page) == 0 {
				page = []message{{}}
			}
			first = max(first, page[len(page)-1].seq) + 1
			return page, err
		}
		for page, err := range readAhead(next, cancel) {
			if err != nil {
				yield(message{}, err)
				return
			}
			for _, m := range page {
				if m.seq > last || !yield(m, nil) {
					return
				}
			}
		}
	}
}

// page reads some messages by a batched direct get, which needs no consumer.
func (s store) page(ctx context.Context, subject string, first, last uint64) (page []message, err error) {
	body, err := json.Marshal(getRequest{Seq: first, Next: subject, Batch: int(min(last-first, fetchMessages) + 1), MaxBytes: fetchBytes})
	if err != nil {
		return nil, err
	}
	conn := s.broker.Conn()
	err = s.broker.Retry(ctx, func(ctx context.Context) error {
		page = nil
		replies, err := conn.SubscribeSync(conn.NewInbox())
		if err != nil {
			return err
		}
		defer replies.Unsubscribe() //nolint:errcheck // it fails only when the connection is gone
		if err := conn.PublishRequest(jetstream.DefaultAPIPrefix+"DIRECT.GET."+s.config.Name, replies.Subject, body); err != nil {
			return err
		}
		for {
			reply, err := replies.NextMsgWithContext(ctx)
			if err != nil {
				return err
			}
			seq, _ := strconv.ParseUint(reply.Header.Get(jetstream.SequenceHeader), 10, 64)
			if seq == 0 { // the end of the batch
				return nil
			}
			page = append(page, message{seq, reply.Header.Get(jetstream.SubjectHeader), reply.Header.Get(sealHeader), reply.Data})
		}
	})
	if err != nil || page != nil {
		return page, err
	}
	// Any replica answers a direct get, and this one may only be behind.
	m, err := s.next(ctx, cmp.Or(subject, ">"), first)
	if _, unreadable := errors.AsType[*jetstream.APIError](err); unreadable && !errors.Is(err, broker.ErrDown) || err == nil && m.seq == 0 {
		return nil, nil
	}
	return []message{m}, err
}

// errOvertaken reports that the last message on a subject is not the expected one.
var errOvertaken = errors.New("another message came first")

// publish stores m if the last message on its subject has sequence number after
// (0 for none), and returns its own. Because of that condition it can be
// repeated when the acknowledgement is lost, and never stores m twice.
func (s store) publish(ctx context.Context, m message, after uint64) (seq uint64, err error) {
	out := &nats.Msg{Subject: m.subject, Data: m.body, Header: nats.Header{
		jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(after, 10)},
	}}
	if m.seal != "" {
		out.Header[sealHeader] = []string{m.seal}
	}
	err = s.broker.Retry(ctx, func(ctx context.Context) error {
		ack, err := s.broker.JetStream().PublishMsg(ctx, out, jetstream.WithRetryAttempts(0))
		if err == nil {
			seq = ack.Sequence
			return nil
		}
		switch {
		case broker.IsRacing(err):
			return nats.ErrTimeout // with an earlier try
		case !broker.IsConflict(err):
			return err
		}
		stored, err := s.next(ctx, m.subject, after+1)
		if err != nil {
			return err
		}
		if stored.seal != m.seal || string(stored.body) != string(m.body) {
			return errOvertaken
		}
		seq = stored.seq
		return nil
	})
	return seq, err
}
