package broker

import (
	"encoding/binary"
	"slices"
	"time"

	"scrim/broker/envelope"
)

// A frame is a call on its way to a stage, or an answer on its way back:
//
//	inline (1) | deadline (8) | asker (8) | length of call (1) | call | envelope
//
// The envelope is bound to the subject and to everything before it. A frame
// that exceeds the broker's limit is spilled, and a pointer travels in its place.
const (
	inline  = 0
	spilled = 1

	frameVersion = 1 // part of the lane's name
	fixedPrefix  = 1 + 8 + 8 + 1
	maxCallID    = 255
	maxFrame     = fixedPrefix + maxCallID + envelope.Overhead + MaxBody
)

// A heading is the part of a frame that is in the clear.
type heading struct {
	call     string
	deadline time.Time
	asker    [8]byte // the process that waits for the answer
}

func sealFrame(sealer *envelope.Sealer, subject string, h heading, body []byte) ([]byte, error) {
	bound := make([]byte, 0, len(subject)+fixedPrefix+len(h.call)+envelope.Overhead+len(body))
	bound = append(append(bound, subject...), inline)
	bound = binary.BigEndian.AppendUint64(bound, uint64(h.deadline.UnixNano()))
	bound = append(append(bound, h.asker[:]...), byte(len(h.call)))
	bound = append(bound, h.call...)
	whole, err := sealer.Seal(bound, bound, body)
	if err != nil {
		return nil, err
	}
	return whole[len(subject):], nil
}

// readHeading returns the heading of a frame or a pointer, unverified, and where it ends.
func readHeading(message []byte) (h heading, end int, ok bool) {
	if len(message) < fixedPrefix {
		return heading{}, 0, false
	}
	if end = fixedPrefix + int(message[fixedPrefix-1]); len(message) < end {
		return heading{}, 0, false
	}
	return heading{
		call:     string(message[fixedPrefix:end]),
		deadline: time.Unix(0, int64(binary.BigEndian.Uint64(message[1:]))),
		asker:    [8]byte(message[9:]),
	}, end, true
}

// openFrame overwrites the envelope in frame.
func openFrame(sealer *envelope.Sealer, subject string, frame []byte) (heading, []byte, error) {
	h, end, ok := readHeading(frame)
	if !ok {
		return heading{}, nil, envelope.ErrBroken
	}
	body, err := sealer.OpenInPlace(slices.Concat([]byte(subject), frame[:end]), frame[end:])
	if err != nil {
		return heading{}, nil, err
	}
	return h, body, nil
}
