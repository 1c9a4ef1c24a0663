package broker

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

// A frame that is too long for one message is stored in pieces, each on a subject
// of its own, and a pointer travels in its place:
//
//	spilled (1) | the frame's heading | name (16) | the frame's length (4)
//
// Pieces are read one by one from the stream's leader, which has all that were
// acknowledged. A consumer, as in the client's object store, may be put on a
// replica that is still catching up, and then takes a part for the whole.
//
// A body that is done with leaves a tombstone, by which a repeated pointer is told
// from one whose call is lost.
//
// A pointer is not sealed. What it leads to is, so a forged one can at worst have
// a call refused.
const (
	bodyStream = "SCRIM_BODIES"
	bodyPrefix = "scrim.body."
	nameBytes  = 16
	// maxPiece keeps each request far inside attemptTimeout, however long the frame.
	maxPiece = 512 << 10
	// embeddedSpillBytes bounds the memory that large bodies take in this
	// process. An outside server has limits of its own.
	embeddedSpillBytes = 1 << 30
	// headerBytes is kept free in each message for its headers.
	headerBytes = 1 << 10
)

var (
	// errFreed means that another delivery of the same pointer has dealt with the call.
	errFreed = errors.New("a large body was freed")
	// errUnreadable means that the call is lost: asking again would not help.
	errUnreadable = errors.New("a large body cannot be read from the broker")
)

// MaxMessage returns the most data that one message can carry.
func (b *Broker) MaxMessage() int { return int(b.conn.MaxPayload()) - headerBytes }

// A spill is where a frame is stored.
type spill struct {
	name   [nameBytes]byte
	length int
}

func (s spill) tombstone() string       { return bodyPrefix + hex.EncodeToString(s.name[:]) }
func (s spill) pieces() string          { return s.tombstone() + ".*" }
func (s spill) piece(number int) string { return s.tombstone() + "." + strconv.Itoa(number) }

func isSpilled(message []byte) bool { return len(message) > 0 && message[0] == spilled }

func readPointer(pointer []byte) (s spill, ok bool) {
	_, end, ok := readHeading(pointer)
	if !ok || len(pointer) != end+nameBytes+4 {
		return spill{}, false
	}
	length := binary.BigEndian.Uint32(pointer[end+nameBytes:])
	return spill{[nameBytes]byte(pointer[end:]), int(length)}, length <= maxFrame
}

func (b *Broker) bodies() jetstream.StreamConfig {
	config := jetstream.StreamConfig{
		Name:     bodyStream,
		Subjects: []string{bodyPrefix + ">"},
		Storage:  jetstream.MemoryStorage,
		MaxAge:   maxCallAge,
		Discard:  jetstream.DiscardNew,
	}
	if b.Embedded() {
		config.MaxBytes = embeddedSpillBytes
		config.AllowDirect = true // quicker, and there is no replica to answer
	}
	return config
}

// spill returns a frame that fits one message as it is. It stores a longer one, and returns the pointer to it.
func (b *Broker) spill(ctx context.Context, frame []byte) ([]byte, error) {
	if len(frame) <= b.MaxMessage() {
		return frame, nil
	}
	if err := b.fits(frame); err != nil {
		return nil, err
	}
	if _, err := b.EnsureStream(ctx, b.bodies()); err != nil {
		return nil, b.refusal(err)
	}
	s := spill{length: len(frame)}
	rand.Read(s.name[:])
	_, end, _ := readHeading(frame)
	pointer := binary.BigEndian.AppendUint32(slices.Concat([]byte{spilled}, frame[1:end], s.name[:]), uint32(s.length))
	number := 0
	for piece := range slices.Chunk(frame, min(maxPiece, b.MaxMessage())) {
		if err := b.publishTo(ctx, b.bodies(), s.piece(number), piece); err != nil { // storing it twice does no harm
			go b.dropSpill(pointer) // the refusal need not wait for it
			return nil, b.refusal(err)
		}
		number++
	}
	return pointer, nil
}

// publishTo stores a message in a stream in memory, which it makes again if a server has lost it.
func (b *Broker) publishTo(ctx context.Context, stream jetstream.StreamConfig, subject string, data []byte,
	options ...jetstream.PublishOpt,
) error {
	options = append(options, jetstream.WithRetryAttempts(0))
	return b.Retry(ctx, func(ctx context.Context) error {
		_, err := b.js.Publish(ctx, subject, data, options...)
		if errors.Is(err, jetstream.ErrNoStreamResponse) {
			if _, err = b.EnsureStream(ctx, stream); err == nil {
				_, err = b.js.Publish(ctx, subject, data, options...)
			}
		}
		return err
	})
}

// unspill returns the frame that a message is or points to. It fails with ErrDown,
// errFreed or errUnreadable.
func (b *Broker) unspill(ctx context.Context, message []byte) ([]byte, error) {
	if !isSpilled(message) {
		return message, nil
	}
	s, ok := readPointer(message)
	if !ok {
		return nil, errUnreadable
	}
	frame, err := b.readPieces(ctx, s)
	if err == nil || errors.Is(err, ErrDown) || errors.Is(err, errFreed) {
		return frame, err
	}
	return nil, fmt.Errorf("%w: %w", errUnreadable, err)
}

func (b *Broker) readPieces(ctx context.Context, s spill) ([]byte, error) {
	var stream jetstream.Stream
	frame := make([]byte, 0, s.length)
	for number := 0; len(frame) < s.length; number++ {
		var piece *jetstream.RawStreamMsg
		err := b.Retry(ctx, func(ctx context.Context) (err error) {
			if stream == nil {
				if stream, err = b.js.Stream(ctx, bodyStream); err != nil {
					return err
				}
			}
			piece, err = stream.GetLastMsgForSubject(ctx, s.piece(number))
			if errors.Is(err, jetstream.ErrMsgNotFound) {
				if _, err = stream.GetLastMsgForSubject(ctx, s.tombstone()); err == nil {
					return errFreed
				}
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		frame = append(frame, piece.Data...)
	}
	return frame, nil
}

// dropSpill frees the pieces that a message points to, if any. When that fails,
// they expire.
func (b *Broker) dropSpill(message []byte) {
	if !isSpilled(message) {
		return
	}
	s, ok := readPointer(message)
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(b.link.state.Load().session, attemptTimeout)
	defer cancel()
	_, _ = b.js.Publish(ctx, s.tombstone(), nil) // a stream too full for it needs the purge all the more
	if stream, err := b.js.Stream(ctx, bodyStream); err == nil {
		_ = stream.Purge(ctx, jetstream.WithPurgeSubject(s.pieces()))
	}
}
