package record

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"scrim/pipeline/model/wire"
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
	input   bytes.Buffer
	keys    []string // stacks, so that each container is allocated once, at its size
	items   []Value
	document
}

// A document is the memory of one parsed value.
type document struct {
	text       string // the input, which strings without escapes are slices of
	keySlab    wire.Slab[string]
	itemSlab   wire.Slab[Value]
	nestedSlab wire.Slab[nested]
}

var loneSurrogates = jsontext.AllowInvalidUTF8(true)

// A parser in lenders keeps the memory of its last document. One in parsers has given that away.
var (
	parsers = sync.Pool{New: func() any { return new(parser) }}
	lenders = sync.Pool{New: parsers.New}
)

// Parse reads one JSON value, keeping the order of members and the digits of
// numbers. An escape of half a surrogate pair, which JavaScript writes when it
// cuts an emoji, reads as U+FFFD. It does not keep data.
func Parse(data []byte) (Value, error) {
	p := parsers.Get().(*parser)
	defer parsers.Put(p)
	v, err := p.parse(data)
	p.document = document{}
	return v, err
}

// Borrow is Parse for a value whose arrays and objects are used only until done is called, and whose memory is then used again.
func Borrow(data []byte) (v Value, done func(), err error) {
	p := lenders.Get().(*parser)
	v, err = p.parse(data)
	return v, func() {
		p.text = ""
		p.keySlab.Reset()
		p.itemSlab.Reset()
		p.nestedSlab.Reset()
		lenders.Put(p)
	}, err
}

func (p *parser) parse(data []byte) (Value, error) {
	if !utf8.Valid(data) {
		return Value{}, ErrSyntax
	}
	p.input, p.text = *bytes.NewBuffer(data), string(data)
	p.decoder.Reset(&p.input, loneSurrogates)
	v, err := p.value()
	if err != nil {
		p.keys, p.items = nil, nil
	} else if _, more := p.decoder.ReadToken(); !errors.Is(more, io.EOF) {
		err = ErrSyntax
	}
	p.input = bytes.Buffer{}
	p.decoder.Reset(&p.input)
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return Value{}, ErrDuplicateKey
	case errors.Is(err, ErrTooDeep):
		return Value{}, ErrTooDeep
	case err != nil:
		return Value{}, ErrSyntax
	}
	return v, nil
}

func (p *parser) value() (Value, error) {
	switch p.decoder.PeekKind() {
	case '{':
		return p.container(Object, '}')
	case '[':
		return p.container(Array, ']')
	}
	return p.scalar()
}

func (p *parser) scalar() (Value, error) {
	raw, err := p.decoder.ReadValue()
	if err != nil {
		return Value{}, err
	}
	end := int(p.decoder.InputOffset())
	switch text := p.text[end-len(raw) : end]; {
	case text[0] == 'n':
		return NullValue(), nil
	case text[0] == 't' || text[0] == 'f':
		return BoolValue(text[0] == 't'), nil
	case text[0] != '"':
		return NumberValue(text), nil
	case strings.IndexByte(text, '\\') < 0:
		return StringValue(text[1 : len(text)-1]), nil
	}
	unquoted, _ := jsontext.AppendUnquote(make([]byte, 0, len(raw)), raw) // all that can still be wrong is a surrogate, which it replaces
	return StringValue(string(unquoted)), nil
}

func (p *parser) container(kind Kind, end jsontext.Kind) (Value, error) {
	if _, err := p.decoder.ReadToken(); err != nil {
		return Value{}, err
	}
	if p.decoder.StackDepth() > MaxDepth {
		return Value{}, ErrTooDeep
	}
	firstKey, firstItem := len(p.keys), len(p.items)
	for p.decoder.PeekKind() != end {
		if kind == Object {
			key, err := p.scalar()
			if err != nil {
				return Value{}, err
			}
			p.keys = append(p.keys, key.text)
		}
		item, err := p.value()
		if err != nil {
			return Value{}, err
		}
		p.items = append(p.items, item)
	}
	_, err := p.decoder.ReadToken()
	content := &p.nestedSlab.Take(1)[0]
	content.keys, content.items = pop(&p.keys, firstKey, &p.keySlab), pop(&p.items, firstItem, &p.itemSlab)
	return Value{kind: kind, nested: content}, err
}

func pop[T any](stack *[]T, from int, slab *wire.Slab[T]) []T {
	top := slab.Take(len(*stack) - from)
	copy(top, (*stack)[from:])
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
