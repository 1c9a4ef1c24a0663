package event

import (
	"bytes"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var errNoHead = errors.New("an event needs a plain call id, a stage and an outcome")

var encoding = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// AppendBody appends the rest of a line that AppendStamp began.
func (e *Event) AppendBody(dst []byte) ([]byte, error) {
	if !PlainID(e.Call) || known([]byte(e.Outcome), OK, Refused, Abandoned) == "" ||
		known([]byte(e.Stage), Authorize, Fetch, Correlate, Scrub, Validate, Gateway, Operator) == "" {
		return dst, errNoHead
	}
	line, err := json.Marshal(e, encoding)
	if err != nil {
		return dst, err
	}
	return append(dst, line[bytes.Index(line, []byte(`,"call":`)):]...), nil
}

// PlainID reports whether id can be a call's: 1 to 64 ASCII letters, digits, - and _.
func PlainID(id string) bool {
	return id != "" && len(id) <= 64 && !strings.ContainsFunc(id, func(r rune) bool {
		return (r < 'A' || r > 'Z') && (r < '0' || r > '9') && (r < 'a' || r > 'z') && r != '-' && r != '_'
	})
}
