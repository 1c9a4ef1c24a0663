package receipt

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"scrim/audit/event"
)

// ErrNoReceipt reports a file that there is nothing to check in.
var ErrNoReceipt = errors.New(`the file has no receipt; save the whole result, with its "_meta", as ` + "`scrim call` prints it")

// A Mismatch says why a saved result is not what its call released.
type Mismatch string

func (m Mismatch) Error() string { return string(m) }

// A Result is a saved reply whose two copies agree.
type Result struct {
	event.Receipt
	reply []byte
}

type savedResult struct {
	Content []struct {
		Type string `json:"type"`
		Text string `json:"text"`
	} `json:"content"`
	Structured jsontext.Value `json:"structuredContent"`
	IsError    bool           `json:"isError"`
	Meta       struct {
		Receipt event.Receipt `json:"scrim/receipt"`
	} `json:"_meta"`
	// Result is set when the whole JSON-RPC response was saved.
	Result *savedResult `json:"result"`
}

// Parse reads a saved MCP result. Its error is a Mismatch when the file contradicts itself.
func Parse(saved []byte) (*Result, error) {
	var s savedResult
	if json.Unmarshal(saved, &s) != nil {
		return nil, Mismatch("the file is not one JSON result with each key once")
	}
	if s.Result != nil && s.Content == nil && s.Structured == nil {
		s = *s.Result
	}
	r := &Result{Receipt: s.Meta.Receipt}
	switch {
	case !event.PlainID(r.Call):
		return nil, ErrNoReceipt
	case s.IsError || r.Salt == "":
		return nil, Mismatch(fmt.Sprintf("the result is a refusal, or lacks its salt; see `scrim audit log --call %s`", r.Call))
	case len(s.Content) != 1 || s.Content[0].Type != "text":
		return nil, Mismatch("a released result has exactly one block of text content, and this one does not")
	}
	r.reply = []byte(s.Content[0].Text)
	if s.Structured != nil && !sameJSON(s.Structured, r.reply) {
		return nil, Mismatch("structuredContent differs from the text content")
	}
	return r, nil
}

// sameJSON ignores white space, the order of keys and how strings are escaped.
// Numbers must have the same digits.
func sameJSON(a, b jsontext.Value) bool {
	switch kind := a.Kind(); {
	case kind != b.Kind():
		return false
	case kind == '{':
		var x, y map[string]jsontext.Value
		return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && maps.EqualFunc(x, y, sameJSON)
	case kind == '[':
		var x, y []jsontext.Value
		return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && slices.EqualFunc(x, y, sameJSON)
	case kind == '"':
		var x, y string
		return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && x == y
	}
	return bytes.Equal(a, b)
}
