package event

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxLine is the greatest length of a stored line, in bytes.
const MaxLine = 8 << 20

// ErrNoPolicy reports a digest that names no policy in a log.
var ErrNoPolicy = errors.New("the log holds no policy with that digest")

// A Log is somewhere that events are read from: the live log or a bundle.
type Log interface {
	// Batches yields the stored lines in order, and stops after an error.
	Batches(ctx context.Context) iter.Seq2[Batch, error]
	// Policy returns the document with that PolicyDigest, or ErrNoPolicy.
	Policy(ctx context.Context, digest string) ([]byte, error)
}

// A Batch is a run of consecutive lines, without their newlines. Its memory is
// never used again, so it can be handed to another goroutine.
type Batch struct {
	First int64 // the index of Lines[0] in the log, from 0
	Lines [][]byte
}

// End returns the index that follows the batch.
func (b Batch) End() int64 { return b.First + int64(len(b.Lines)) }

// SplitLines appends to lines each line of text, without its newline.
func SplitLines(lines [][]byte, text []byte) [][]byte {
	for line := range bytes.Lines(text) {
		lines = append(lines, bytes.TrimSuffix(line, []byte("\n")))
	}
	return lines
}

// Decode reads a stored line.
func Decode(line []byte) (*Event, error) {
	e := new(Event)
	if json.Unmarshal(line, e) != nil || e.V != Version {
		return nil, ErrMalformed
	}
	return e, nil
}

// AppendStamp appends the start of a line: the members that the journal fills
// in. AppendBody completes it.
func AppendStamp(dst []byte, writer string, n uint64, stamp []byte) []byte {
	dst = append(append(dst, `{"v":1,"writer":"`...), writer...)
	dst = strconv.AppendUint(append(dst, `","n":`...), n, 10)
	dst = append(append(dst, `,"time":"`...), stamp...)
	return append(dst, '"')
}

// Stamp returns t as AppendStamp takes it.
func Stamp(t time.Time) []byte { return t.UTC().AppendFormat(make([]byte, 0, 32), time.RFC3339Nano) }

// Line returns the stored form of an event whose Writer, N and Time are set.
func (e *Event) Line() ([]byte, error) {
	return e.AppendBody(AppendStamp(nil, e.Writer, e.N, Stamp(e.Time)))
}

var errNoHead = errors.New("an event needs a plain call id, a stage and an outcome")

// encoding is how events are marshalled: keys sorted, and bytes that are not UTF-8 replaced.
var encoding = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// AppendBody appends the rest of a line that AppendStamp began.
func (e *Event) AppendBody(dst []byte) ([]byte, error) {
	if !PlainID(e.Call) || knownStage([]byte(e.Stage)) == "" || knownOutcome([]byte(e.Outcome)) == "" {
		return dst, errNoHead
	}
	if e.V != 0 || e.Writer != "" || e.N != 0 || !e.Time.IsZero() {
		body := *e
		body.V, body.Writer, body.N, body.Time = 0, "", 0, time.Time{}
		e = &body
	}
	out := bytes.NewBuffer(dst)
	if err := json.MarshalWrite(out, e, encoding); err != nil {
		return dst, err
	}
	line := out.Bytes()
	line[len(dst)] = ',' // in place of the brace, which the stamp has
	return line, nil
}

// PlainID reports whether id can be a call's: 1 to 64 ASCII letters, digits, - and _.
func PlainID(id string) bool {
	return id != "" && len(id) <= 64 && !strings.ContainsFunc(id, func(r rune) bool {
		return (r < 'A' || r > 'Z') && (r < '0' || r > '9') && (r < 'a' || r > 'z') && r != '-' && r != '_'
	})
}
