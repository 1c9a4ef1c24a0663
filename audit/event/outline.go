package event

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An Outline is an event without who acted, and with its facts as they are stored. Reading one
// takes a fraction of the time that Decode does. Its slices point into the line.
type Outline struct {
	Head
	Code  Code
	Count int
	// Facts is the JSON object of the stage's facts or the action's details, or nil.
	Facts   jsontext.Value
	Release *Release
	Action  Action
}

// An Outliner reads outlines, on one goroutine. The zero value is ready.
type Outliner struct {
	rest    bytes.Buffer
	decoder jsontext.Decoder
}

// Read returns the outline of a stored line.
func (r *Outliner) Read(line []byte) (o Outline, err error) {
	if o.Head, err = ParseHead(line); err != nil {
		return o, err
	}
	for s := (scanner{rest: o.rest}); string(s.rest) != "}"; s.rest = s.rest[r.decoder.InputOffset():] {
		name := s.until(`,"`, ':')
		r.rest = *bytes.NewBuffer(s.rest) // which the decoder reads in place
		r.decoder.Reset(&r.rest, jsontext.AllowDuplicateNames(true))
		value, err := r.decoder.ReadValue()
		if err != nil || s.failed || o.take(bytes.TrimSuffix(name, []byte(`"`)), value) != nil {
			return Outline{}, ErrMalformed
		}
	}
	return o, nil
}

func (o *Outline) take(name []byte, value jsontext.Value) error {
	switch string(name) {
	case "code":
		var code Code
		err := json.Unmarshal(value, &code)
		o.Code = code
		return err
	case "count":
		var count int
		err := json.Unmarshal(value, &count)
		o.Count = count
		return err
	case "request", "read", "agreement", "treatment":
		o.Facts = value
	case "release":
		o.Facts, o.Release = value, new(Release)
		return json.Unmarshal(value, o.Release)
	case "action":
		var action struct {
			Name    Action         `json:"name"`
			Details jsontext.Value `json:"details"`
		}
		err := json.Unmarshal(value, &action)
		o.Action, o.Facts = action.Name, action.Details
		return err
	}
	return nil
}

// Caller returns the part of an authorize event that says who called what, or nil. Events in which it is the same have the same
// principal, roles, purpose, case, tool, entity and policy.
func (h *Head) Caller() []byte {
	if before, _, found := bytes.Cut(h.rest, []byte(`,"deadline":"`)); found && h.Stage == Authorize {
		return before
	}
	return nil
}
