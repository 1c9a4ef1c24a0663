// Package wire is the compact encoding of a call between stages.
//
// A type describes its layout once, in a method that takes a *Codec, and that
// one method both writes and reads it. Integers are varints; strings and lists
// are prefixed with their length. Nothing in this encoding is stored for longer
// than a call lives, and a lane carries one version of it.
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
	if c.broken || c.in != "" {
		return ErrMalformed
	}
	return nil
}

// Reading reports whether the codec fills values in.
func (c *Codec) Reading() bool { return c.reading }

// Fail marks the input as malformed. Later reads yield zero values.
func (c *Codec) Fail() { c.broken, c.in = true, "" }

func (c *Codec) uvarint(n uint64) uint64 {
	if !c.reading {
		c.out = binary.AppendUvarint(c.out, n)
		return n
	}
	if c.in != "" && c.in[0] < 0x80 {
		n, c.in = uint64(c.in[0]), c.in[1:]
		return n
	}
	n = 0
	for i := 0; i < len(c.in) && i < binary.MaxVarintLen64; i++ {
		n |= uint64(c.in[i]&0x7f) << (7 * i)
		if c.in[i] < 0x80 {
			c.in = c.in[i+1:]
			return n
		}
	}
	c.Fail()
	return 0
}

// length carries a count of things that each take at least one byte.
func (c *Codec) length(n int) int {
	got := c.uvarint(uint64(n))
	if c.reading && got > uint64(len(c.in)) {
		c.Fail()
		return 0
	}
	return int(got)
}

// Int carries an integer. Small natural numbers take one byte.
func Int[T ~int | ~int64 | ~uint8](c *Codec, n *T) {
	if got := c.uvarint(uint64(*n)); c.reading {
		*n = T(got)
	}
}

// Bool carries a flag.
func Bool(c *Codec, b *bool) {
	var n uint64
	if *b {
		n = 1
	}
	if got := c.uvarint(n); c.reading {
		*b = got != 0
	}
}

// String carries text.
func String[T ~string](c *Codec, s *T) {
	n := c.length(len(*s))
	if c.reading {
		*s, c.in = T(c.in[:n]), c.in[n:]
	} else {
		c.out = append(c.out, *s...)
	}
}

// Bytes carries data, which its reader must not change.
func Bytes(c *Codec, data *[]byte) {
	n := c.length(len(*data))
	if c.reading {
		*data, c.in = unsafe.Slice(unsafe.StringData(c.in), n), c.in[n:]
	} else {
		c.out = append(c.out, *data...)
	}
}

// Section carries a part that most stages pass on unchanged. Once it has been
// read, *encoded holds its bytes, which are written again in place of layout.
func Section(c *Codec, encoded *string, layout func(*Codec)) {
	switch before := c.in; {
	case c.reading:
		layout(c)
		*encoded = before[:len(before)-len(c.in)]
	case *encoded != "":
		c.out = append(c.out, *encoded...)
	default:
		layout(c)
	}
}

// List carries a slice whose elements each take at least one byte.
func List[T any](c *Codec, list *[]T, each func(*Codec, *T)) { ListIn(c, new(Slab[T]), list, each) }

// ListIn is List for one of many short lists, which are read into a slab.
func ListIn[T any](c *Codec, slab *Slab[T], list *[]T, each func(*Codec, *T)) {
	n := c.length(len(*list))
	if c.reading {
		if c.depth == maxDepth {
			c.Fail()
			return
		}
		if *list = nil; n > 0 {
			*list = slab.Take(n)
		}
	}
	c.depth++
	for i := range *list {
		each(c, &(*list)[i])
	}
	c.depth--
}
