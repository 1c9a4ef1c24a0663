// Package wire is the compact encoding of a call between stages.
//
// A layout is a function that shows values to a Codec, and the same function both writes and reads them.
// Integers are varints; strings and lists are prefixed with their length. A lane carries one version of a call's layout.
// The pseudonym index is stored in this encoding too, so the forms of integers,
// strings and lists must not change.
package wire

import (
	"encoding/binary"
	"errors"
	"unsafe"
)

// ErrMalformed reports bytes that the layout does not account for.
var ErrMalformed = errors.New("wire: malformed message")

// maxDepth bounds recursive layouts, so that no input can exhaust the stack.
const maxDepth = 256

// A Codec either writes the values that it is shown or fills them in.
type Codec struct {
	out     []byte
	in      string
	at      int // in in; moving a pointer instead would keep the garbage collector busy
	reading bool
	broken  bool
	depth   int
}

// Encode appends what layout shows to dst.
func Encode(dst []byte, layout func(*Codec)) []byte {
	c := Codec{out: dst}
	layout(&c)
	return c.out
}

// Decode fills in what layout shows from data, all of which must be used. What
// it fills in shares data's memory, so data must never be changed afterwards.
func Decode(data []byte, layout func(*Codec)) error {
	c := Codec{in: unsafe.String(unsafe.SliceData(data), len(data)), reading: true}
	layout(&c)
	if c.broken || c.at != len(c.in) {
		return ErrMalformed
	}
	return nil
}

// Reading reports whether the codec fills values in.
func (c *Codec) Reading() bool { return c.reading }

// Fail marks the input as malformed. Later reads yield zero values.
func (c *Codec) Fail() { c.broken, c.at = true, len(c.in) }

func (c *Codec) write(n uint64) { c.out = binary.AppendUvarint(c.out, n) }

func (c *Codec) read() (n uint64) {
	for shift := 0; c.at < len(c.in) && shift < 64; shift += 7 {
		b := c.in[c.at]
		c.at++
		if n |= uint64(b&0x7f) << shift; b < 0x80 {
			return n
		}
	}
	c.Fail()
	return 0
}

// length carries a count of things that each take at least one byte.
func (c *Codec) length(n int) int {
	if !c.reading {
		c.write(uint64(n))
		return n
	}
	count := c.read()
	if count > uint64(len(c.in)-c.at) {
		c.Fail()
		return 0
	}
	return int(count)
}

func (c *Codec) readText() string {
	n := c.length(0)
	c.at += n
	return c.in[c.at-n : c.at]
}

// nested carries what is inside a list, map or pointer.
func (c *Codec) nested(layout func()) {
	if c.reading && c.depth == maxDepth {
		c.Fail()
		return
	}
	c.depth++
	layout()
	c.depth--
}

// Int carries an integer. Small natural numbers take one byte.
func Int[T ~int | ~int64 | ~uint8](c *Codec, n *T) {
	if c.reading {
		*n = T(c.read())
	} else {
		c.write(uint64(*n))
	}
}

// Bool carries a flag.
func Bool(c *Codec, b *bool) {
	switch {
	case c.reading:
		*b = c.read() != 0
	case *b:
		c.write(1)
	default:
		c.write(0)
	}
}

// String carries text.
func String[T ~string](c *Codec, s *T) {
	if c.reading {
		*s = T(c.readText())
		return
	}
	c.write(uint64(len(*s)))
	c.out = append(c.out, *s...)
}

// bytes carries data, which its reader must not change.
func (c *Codec) bytes(data *[]byte) {
	if c.reading {
		text := c.readText()
		*data = unsafe.Slice(unsafe.StringData(text), len(text))
		return
	}
	c.write(uint64(len(*data)))
	c.out = append(c.out, *data...)
}

// List carries a slice whose elements each take at least one byte.
func List[T any](c *Codec, list *[]T, each func(*Codec, *T)) { ListIn(c, new(Slab[T]), list, each) }

// ListIn is List for one of many short lists, which are read into a slab.
func ListIn[T any](c *Codec, slab *Slab[T], list *[]T, each func(*Codec, *T)) {
	n := c.length(len(*list))
	if c.reading {
		*list = slab.Take(n)
	}
	c.nested(func() {
		for i := range *list {
			each(c, &(*list)[i])
		}
	})
}
