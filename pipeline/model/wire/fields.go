package wire

import (
	"reflect"
	"sync"
	"unsafe"
)

// A Carrier is a struct that lays itself out, because its fields are unexported or it is carried in great numbers.
type Carrier interface{ Carry(*Codec) }

// Fields carries what each pointer points to. That may be a text, a flag, an integer, a Carrier, or a slice, map, pointer or struct
// of those. Of a struct it carries the exported fields, and those of the structs that it embeds. Any other type is a bug, and panics.
func Fields(c *Codec, pointers ...any) {
	for _, pointer := range pointers {
		v := reflect.ValueOf(pointer)
		layoutOf(v.Type().Elem())(c, v.UnsafePointer())
	}
}

// A layout carries the value of one type that is at an address.
type layout func(*Codec, unsafe.Pointer)

// layouts has the layout of each type, so that reflection looks at a type only once.
var layouts sync.Map

func layoutOf(t reflect.Type) layout {
	known, ok := layouts.Load(t)
	if !ok {
		known, _ = layouts.LoadOrStore(t, newLayout(t))
	}
	return known.(layout)
}

func newLayout(t reflect.Type) layout {
	switch kind := t.Kind(); {
	case kind == reflect.String:
		return as(String[string])
	case kind == reflect.Bool:
		return as(Bool)
	case kind == reflect.Int:
		return as(Int[int])
	case kind == reflect.Int64, kind == reflect.Uint64:
		return as(Int[int64])
	case kind == reflect.Uint8:
		return as(Int[uint8])
	case t == reflect.TypeFor[[]byte]():
		return as((*Codec).bytes)
	case kind == reflect.Struct:
		return structure(t)
	case kind == reflect.Slice:
		return byValue(t, (*Codec).slice)
	case kind == reflect.Map:
		return byValue(t, (*Codec).mapping)
	case kind == reflect.Pointer:
		return byValue(t, (*Codec).pointer)
	}
	panic("wire: cannot carry a " + t.String())
}

func as[T any](carry func(*Codec, *T)) layout {
	return func(c *Codec, p unsafe.Pointer) { carry(c, (*T)(p)) }
}

// byValue returns the layout of a slice, map or pointer. Each begins with an address, and without one is carried as a 0.
func byValue(t reflect.Type, carry func(*Codec, reflect.Value)) layout {
	return func(c *Codec, p unsafe.Pointer) {
		if c.reading && c.at < len(c.in) && c.in[c.at] == 0 {
			c.at++
			if *(*unsafe.Pointer)(p) != nil {
				reflect.NewAt(t, p).Elem().SetZero()
			}
		} else if !c.reading && *(*unsafe.Pointer)(p) == nil {
			c.write(0)
		} else {
			c.nested(func() { carry(c, reflect.NewAt(t, p).Elem()) })
		}
	}
}

func structure(t reflect.Type) layout {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[Carrier]()) {
		return func(c *Codec, p unsafe.Pointer) { reflect.NewAt(t, p).Interface().(Carrier).Carry(c) }
	}
	var offsets []uintptr
	var fields []layout
	for field := range t.Fields() {
		if field.IsExported() || field.Anonymous && field.Type.Kind() == reflect.Struct {
			offsets, fields = append(offsets, field.Offset), append(fields, layoutOf(field.Type))
		}
	}
	return func(c *Codec, p unsafe.Pointer) {
		for i, carry := range fields {
			carry(c, unsafe.Add(p, offsets[i]))
		}
	}
}

func (c *Codec) pointer(v reflect.Value) {
	if Bool(c, new(true)); c.reading {
		v.Set(reflect.New(v.Type().Elem()))
	}
	Fields(c, v.Interface())
}

func (c *Codec) slice(v reflect.Value) {
	n, element := c.length(v.Len()), layoutOf(v.Type().Elem())
	if c.reading {
		v.SetZero()
		v.Grow(n)
		v.SetLen(n)
	}
	for i := range n {
		element(c, v.Index(i).Addr().UnsafePointer())
	}
}

func (c *Codec) mapping(v reflect.Value) {
	entries := v.MapRange()
	if c.reading {
		v.Set(reflect.MakeMap(v.Type()))
	}
	for range c.length(v.Len()) {
		key, value := reflect.New(v.Type().Key()), reflect.New(v.Type().Elem())
		if !c.reading && entries.Next() {
			key.Elem().SetIterKey(entries)
			value.Elem().SetIterValue(entries)
		}
		if Fields(c, key.Interface(), value.Interface()); c.reading {
			v.SetMapIndex(key.Elem(), value.Elem())
		}
	}
}
