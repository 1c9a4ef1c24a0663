package event

import (
	"bytes"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var errNoHead = errors.New("an event needs a plain call id, a stage and an outcome")

// encoding is how events are marshalled: keys sorted, and bytes that are not UTF-8 replaced.
var encoding = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// AppendBody appends the rest of a line that AppendStamp began.
func (e *Event) AppendBody(dst []byte) ([]byte, error) {
	if !PlainID(e.Call) || knownStage([]byte(e.Stage)) == "" || knownOutcome([]byte(e.Outcome)) == "" {
		return dst, errNoHead
	}
	out := bytes.NewBuffer(dst)
	if err := json.MarshalWrite(out, e, encoding); err != nil {
		return dst, err
	}
	const first = `,"call":` // the member after those of the stamp
	_, rest, _ := bytes.Cut(out.Bytes()[len(dst):], []byte(first))
	return append(append(dst, first...), rest...), nil
}

// PlainID reports whether id can be a call's: 1 to 64 ASCII letters, digits, - and _.
func PlainID(id string) bool {
	return id != "" && len(id) <= 64 && !strings.ContainsFunc(id, func(r rune) bool {
		return (r < 'A' || r > 'Z') && (r < '0' || r > '9') && (r < 'a' || r > 'z') && r != '-' && r != '_'
	})
}
