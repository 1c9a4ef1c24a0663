package record

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is the deepest nesting of arrays and objects that Parse accepts.
const MaxDepth = 64

// The errors of Parse, which never quote the input.
var (
	ErrSyntax       = errors.New("not valid JSON")
	ErrDuplicateKey = errors.New("a JSON object repeats a key")
	ErrTooDeep      = errors.New("JSON is nested more than 64 deep")
)

type parser struct {
	decoder jsontext.Decoder
	keys    []string // stacks, so that each container is allocated once, at its size
	items   []Value
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

// Parse reads one JSON value, keeping the order of members and the digits of
// numbers.
func Parse(data []byte) (Value, error) {
	p := parsers.Get().(*parser)
	p.decoder.Reset(bytes.NewBuffer(data))
	v, err := p.value()
	if err == nil {
		if _, err = p.decoder.ReadToken(); errors.Is(err, io.EOF) {
			parsers.Put(p)
			return v, nil
		}
	}
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return Value{}, ErrDuplicateKey
	case errors.Is(err, ErrTooDeep):
		return Value{}, ErrTooDeep
	}
	return Value{}, ErrSyntax
}

func (p *parser) value() (Value, error) {
	token, err := p.decoder.ReadToken()
	if err != nil {
		return Value{}, err
	}
	switch token.Kind() {
	case 'n':
		return NullValue(), nil
	case 't', 'f':
		return BoolValue(token.Bool()), nil
	case '0':
		return NumberValue(token.String()), nil
	case '"':
		return StringValue(token.String()), nil
	case '{':
		return p.container(Object, '}')
	}
	return p.container(Array, ']')
}

func (p *parser) container(kind Kind, end jsontext.Kind) (Value, error) {
	if p.decoder.StackDepth() > MaxDepth {
		return Value{}, ErrTooDeep
	}
	firstKey, firstItem := len(p.keys), len(p.items)
	for p.decoder.PeekKind() != end {
		if kind == Object {
			key, err := p.decoder.ReadToken()
			if err != nil {
				return Value{}, err
			}
			p.keys = append(p.keys, key.String())
		}
		item, err := p.value()
		if err != nil {
			return Value{}, err
		}
		p.items = append(p.items, item)
	}
	_, err := p.decoder.ReadToken()
	return Value{kind: kind, nested: &nested{keys: pop(&p.keys, firstKey), items: pop(&p.items, firstItem)}}, err
}

func pop[T any](stack *[]T, from int) []T {
	top := append([]T(nil), (*stack)[from:]...)
	clear((*stack)[from:])
	*stack = (*stack)[:from]
	return top
}

// AppendJSON appends v as compact JSON; an absent value is written as null.
// The result is as raw as v is.
func AppendJSON(dst []byte, v Value) []byte {
	switch v.kind {
	case Absent, Null:
		return append(dst, "null"...)
	case Bool, Number:
		return append(dst, v.text...)
	case String:
		return AppendString(dst, v.text)
	}
	brackets := "[]"
	if v.kind == Object {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, item := range v.nested.items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v.kind == Object {
			dst = append(AppendString(dst, v.nested.keys[i]), ':')
		}
		dst = AppendJSON(dst, item)
	}
	return append(dst, brackets[1])
}

// AppendString appends text as a JSON string.
func AppendString(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // its one error is invalid UTF-8, which it replaces
	return dst
}
