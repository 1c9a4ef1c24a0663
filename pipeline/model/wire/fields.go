package wire

import "reflect"

// A Carrier is a struct that lays itself out, because its fields are unexported or it is carried in great numbers.
type Carrier interface{ Carry(*Codec) }

// Fields carries what each pointer points to. That may be a text, a flag, an integer, a Carrier, or a slice, map, pointer or struct
// of those. Of a struct it carries the exported fields, and those of the structs that it embeds. Any other type is a bug, and panics.
func Fields(c *Codec, pointers ...any) {
	for _, pointer := range pointers {
		c.value(reflect.ValueOf(pointer).Elem())
	}
}

func (c *Codec) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.String, reflect.Bool, reflect.Int, reflect.Int64, reflect.Uint8, reflect.Uint64:
		if c.reading {
			c.readScalar(v)
		} else {
			c.writeScalar(v)
		}
	case reflect.Struct:
		c.structure(v)
	case reflect.Slice:
		c.slice(v)
	case reflect.Map:
		c.mapping(v)
	case reflect.Pointer:
		held := !v.IsNil()
		Bool(c, &held)
		if held && v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		if held {
			c.nested(func() { c.value(v.Elem()) })
		}
	default:
		panic("wire: cannot carry a " + v.Type().String())
	}
}

func (c *Codec) readScalar(v reflect.Value) {
	switch {
	case v.Kind() == reflect.String:
		v.SetString(c.readText())
	case v.Kind() == reflect.Bool:
		v.SetBool(c.read() != 0)
	case v.CanInt():
		v.SetInt(int64(c.read()))
	default:
		v.SetUint(c.read())
	}
}

func (c *Codec) writeScalar(v reflect.Value) {
	switch {
	case v.Kind() == reflect.String:
		String(c, new(v.String()))
	case v.Kind() == reflect.Bool:
		Bool(c, new(v.Bool()))
	case v.CanInt():
		c.write(uint64(v.Int()))
	default:
		c.write(v.Uint())
	}
}

func (c *Codec) structure(v reflect.Value) {
	if v.CanInterface() {
		if carrier, ok := v.Addr().Interface().(Carrier); ok {
			carrier.Carry(c)
			return
		}
	}
	for i := range v.NumField() {
		// An embedded struct can have exported fields even if it is not exported itself.
		if field := v.Field(i); field.CanSet() || field.Kind() == reflect.Struct {
			c.value(field)
		}
	}
}

func (c *Codec) slice(v reflect.Value) {
	if v.Type() == reflect.TypeFor[[]byte]() {
		c.bytes(v.Addr().Interface().(*[]byte))
		return
	}
	n := c.length(v.Len())
	if c.reading {
		v.SetZero()
		v.Grow(n)
		v.SetLen(n)
	}
	c.nested(func() {
		for i := range n {
			c.value(v.Index(i))
		}
	})
}

func (c *Codec) mapping(v reflect.Value) {
	entries := v.MapRange()
	for range c.length(v.Len()) {
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		if !c.reading && entries.Next() {
			key.SetIterKey(entries)
			value.SetIterValue(entries)
		}
		c.value(key)
		c.nested(func() { c.value(value) })
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		if c.reading {
			v.SetMapIndex(key, value)
		}
	}
}
