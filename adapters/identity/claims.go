package identity

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// claims is a JSON object of a token's, still encoded so that numbers keep their digits.
type claims map[string]jsontext.Value

func parseClaims(object []byte) (claims, error) {
	var c claims
	if json.Unmarshal(object, &c) != nil {
		return nil, invalid("its claims are not a JSON object")
	}
	return c, nil
}

// find returns the claim at a path, or nil. A dot may step into an object or be
// part of a name, as in https://acme.example/roles.
func (c claims) find(path string) jsontext.Value {
	if value, ok := c[path]; ok {
		return value
	}
	for i := range len(path) {
		if path[i] != '.' {
			continue
		}
		if inner, err := parseClaims(c[path[:i]]); err == nil {
			if value := inner.find(path[i+1:]); value != nil {
				return value
			}
		}
	}
	return nil
}

// items returns the claim at a path as a list, whether or not it is one.
func (c claims) items(path string) (list []jsontext.Value) {
	if value := c.find(path); value != nil && json.Unmarshal(value, &list) != nil {
		return []jsontext.Value{value}
	}
	return list
}

// texts returns the strings, numbers and booleans at a path.
func (c claims) texts(path string) (texts []string) {
	for _, item := range c.items(path) {
		switch item.Kind() {
		case '"':
			text, _ := jsontext.AppendUnquote(nil, item) // parseClaims has checked it
			texts = append(texts, string(text))
		case '0', 't', 'f':
			texts = append(texts, string(item))
		}
	}
	return texts
}

// names returns the texts at a path or, if it holds an object, that object's keys, which is how Zitadel lists roles.
func (c claims) names(path string) []string {
	if object, err := parseClaims(c.find(path)); err == nil {
		return slices.Sorted(maps.Keys(object))
	}
	return c.texts(path)
}

// one returns the only text at a path, which is empty if there is no claim. It
// reports false for a claim that holds anything else.
func (c claims) one(path string) (string, bool) {
	count, texts := len(c.items(path)), c.texts(path)
	if count == 1 && len(texts) == 1 {
		return texts[0], true
	}
	return "", count == 0
}

func (c claims) time(name string) (time.Time, bool) {
	seconds, err := strconv.ParseFloat(string(c[name]), 64)
	if err != nil {
		return time.Time{}, false
	}
	const farFuture = 1 << 40 // keeps the conversion in range
	return time.Unix(int64(max(0, min(seconds, farFuture))), 0), true
}
