package gateway

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxRequest is the most bytes that a message may have, over either transport.
const MaxRequest = 1 << 20

// The other limits on a message.
const (
	maxNesting = 64
	maxBatch   = 64
)

// lenient leaves repeated names and invalid text in arguments for authorize to judge.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// split returns the one message in text, or those of its batch.
func split(text []byte) (messages []jsontext.Value, batch bool, why *refusal) {
	if why := screen(text); why != nil {
		return nil, false, why
	}
	if jsontext.Value(text).Kind() != '[' {
		return []jsontext.Value{text}, false, nil
	}
	if json.Unmarshal(text, &messages, lenient...) != nil || len(messages) == 0 {
		return nil, false, notMCP
	}
	return messages, true, nil
}

func joinBatch(messages []jsontext.Value) jsontext.Value {
	batch := jsontext.Value("[")
	for i, message := range messages {
		if i > 0 {
			batch = append(batch, ',')
		}
		batch = append(batch, message...)
	}
	return append(batch, ']')
}

// screen returns the refusal of a message that is not JSON within the limits.
func screen(message []byte) *refusal {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(message), lenient...)
	for {
		if _, err := decoder.ReadToken(); err != nil {
			return notJSON
		}
		depth := decoder.StackDepth()
		if depth == 0 {
			break
		}
		if kind, length := decoder.StackIndex(1); depth > maxNesting || kind == '[' && length > maxBatch {
			return tooLarge
		}
	}
	if len(bytes.TrimSpace(message[decoder.InputOffset():])) > 0 {
		return notJSON
	}
	return nil
}

// shallow is a quick proof, when it holds, that a message is within maxNesting.
func shallow(message []byte) bool {
	return bytes.Count(message, []byte("{"))+bytes.Count(message, []byte("[")) <= maxNesting
}

// A heading is what is needed of a request to refuse it, or to cancel another.
type heading struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
}

// readHeading leaves out what it cannot read.
func readHeading(message []byte) (h heading) {
	if json.Unmarshal(message, &h, lenient...) != nil || !plainID(h.ID) {
		h.ID = nil
	}
	return h
}
