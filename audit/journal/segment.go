package journal

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"scrim/audit/event"
	"scrim/audit/verify"
	"scrim/broker/keyring"
)

// sealHeader holds a segment's version, the sequence number of the segment
// before it on its subject, a key id and an HMAC.
const sealHeader = "Scrim-Segment"

// A position says that the segment with that sequence number starts with that event.
type position struct {
	Seq   uint64 `json:"seq"`
	Index int64  `json:"index"`
}

// A segment is a message of the event stream, in its place.
type segment struct {
	message
	event.Batch
}

// after returns the position of the next segment.
func (s *segment) after() position { return position{s.seq + 1, s.End()} }

func seal(key keyring.Key, subject string, after uint64, body []byte) string {
	prefix := "1 " + strconv.FormatUint(after, 10) + " " + key.ID.String() + " "
	mac := hmac.New(sha256.New, key.Secret())
	_, _ = io.WriteString(mac, prefix+subject+"\n")
	mac.Write(body)
	return prefix + base64.RawStdEncoding.EncodeToString(mac.Sum(nil))
}

var errBadSeal = errors.New("its authenticator is wrong: Scrim did not write it, or it was changed")

// unseal authenticates a segment, and returns the sequence number that it claims to follow.
func unseal(keys *keyring.Ring, m message) (after uint64, err error) {
	parts := strings.Split(m.seal, " ")
	var id keyring.ID
	if len(parts) != 4 || id.UnmarshalText([]byte(parts[2])) != nil {
		return 0, errBadSeal
	}
	key, err := keys.ByID(keyring.Segments, id)
	if err != nil {
		return 0, err
	}
	after, _ = strconv.ParseUint(parts[1], 10, 64) // if it is no number, the seals differ
	if !hmac.Equal([]byte(seal(key, m.subject, after, m.body)), []byte(m.seal)) {
		return 0, errBadSeal
	}
	return after, nil
}

// publishSegment seals and stores lines that follow the segment after on their subject.
func (l *Log) publishSegment(ctx context.Context, subject string, after uint64, body []byte) (uint64, error) {
	key, err := l.broker.Keys().Current(keyring.Segments)
	if err != nil {
		return 0, err
	}
	return l.events.publish(ctx, message{subject: subject, seal: seal(key, subject, after, body), body: body}, after)
}

// maxSubjects bounds what an authenticator remembers.
const maxSubjects = 4096

// An authenticator checks the segments of one pass over the stream.
type authenticator struct {
	log *Log
	// covered is the size of a checkpoint that the pass will be held against.
	covered int64
	latest  map[string]uint64 // by subject
}

// check refuses a segment that no writer sealed, or that was published a second time.
func (a *authenticator) check(ctx context.Context, s *segment) error {
	after, err := unseal(a.log.broker.Keys(), s.message)
	if s.End() <= a.covered && (err == nil || errors.Is(err, keyring.ErrNoKey)) {
		return nil
	}
	if err != nil {
		return verify.Problemf(verify.Forged, s.First, "message %d of stream %s: %v", s.seq, EventStream, err)
	}
	if latest, known := a.latest[s.subject]; !known || latest != after {
		first, err := a.log.events.next(ctx, s.subject, after+1)
		if err != nil {
			return fmt.Errorf("read the audit log: %w", err)
		}
		if first.seq != s.seq {
			return verify.Problemf(verify.Forged, s.First, "message %d of stream %s repeats an earlier one", s.seq, EventStream)
		}
	}
	a.accept(s)
	return nil
}

// accept notes an authentic segment. One that it is not told of could come again unnoticed.
func (a *authenticator) accept(s *segment) {
	if a.latest == nil || len(a.latest) > maxSubjects {
		a.latest = map[string]uint64{}
	}
	a.latest[s.subject] = s.seq
}
