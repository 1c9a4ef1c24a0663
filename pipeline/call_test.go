package pipeline

import (
	"fmt"
	"reflect"
	"testing"

	"scrim/pipeline/model/record"
	"scrim/pipeline/model/wire"
	"scrim/pipeline/tool"
	"scrim/pipeline/tools"
	"scrim/test/testbed/must"
)

// A filler gives every exported field a value that no other has.
type filler struct {
	*testing.T
	count  int
	inside map[reflect.Type]int // how deep a recursive type has been entered
}

func (f *filler) fill(v reflect.Value) {
	f.count++
	f.inside[v.Type()]++
	defer func() { f.inside[v.Type()]-- }()
	switch kind := v.Kind(); {
	case f.inside[v.Type()] > 2:
	case v.Type() == reflect.TypeFor[record.Value]():
		v.Set(reflect.ValueOf(must.Get(record.Parse(fmt.Appendf(nil, `{"a": [%d, "b", true, null]}`, f.count)))))
	case kind == reflect.String:
		v.SetString(fmt.Sprint("text ", f.count))
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(int64(-f.count))
	case v.CanUint():
		v.SetUint(uint64(1 + f.count%255))
	case kind == reflect.Struct:
		f.fillStruct(v)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		f.fill(v.Index(0))
		f.fill(v.Index(1))
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		f.fill(key)
		f.fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	default:
		f.Errorf("a %s cannot be carried", v.Type())
	}
}

func (f *filler) fillStruct(v reflect.Value) {
	before := f.count
	for i := range v.NumField() {
		if field := v.Type().Field(i); field.IsExported() || field.Anonymous {
			f.fill(v.Field(i))
		}
	}
	if f.count == before && v.NumField() > 0 && v.CanSet() {
		f.Errorf("a %s has no exported field: make it a wire.Carrier, and teach this test to fill one", v.Type())
	}
}

// differences names the exported fields in which two values differ.
func differences(at string, a, b reflect.Value) (names []string) {
	switch {
	case a.Type() == reflect.TypeFor[record.Value]():
		if !a.Interface().(record.Value).Equal(b.Interface().(record.Value)) {
			return []string{at}
		}
	case a.Kind() == reflect.Struct:
		for i := range a.NumField() {
			if field := a.Type().Field(i); field.IsExported() || field.Anonymous {
				names = append(names, differences(at+"."+field.Name, a.Field(i), b.Field(i))...)
			}
		}
	case a.Kind() == reflect.Pointer && !a.IsNil() && !b.IsNil():
		return differences(at, a.Elem(), b.Elem())
	case a.Kind() == reflect.Slice && a.Len() == b.Len():
		for i := range a.Len() {
			names = append(names, differences(at+"[]", a.Index(i), b.Index(i))...)
		}
	case !reflect.DeepEqual(a.Interface(), b.Interface()):
		return []string{at}
	}
	return names
}

func TestNoExportedFieldIsLostBetweenStages(t *testing.T) {
	names := []string{string(tool.ListResources), string(tool.ReadResource), string(tool.ListPrompts), string(tool.GetPrompt)}
	for _, definition := range tools.Definitions() {
		names = append(names, definition.Name)
	}
	for _, name := range names {
		for _, deferred := range []bool{false, true} {
			sent, f := &Call{Operation: tools.Named(name).New(tool.Stores{})}, filler{T: t, inside: map[reflect.Type]int{}}
			if deferred {
				sent.Defer()
			}
			parts := func(call *Call) []reflect.Value {
				return []reflect.Value{reflect.ValueOf(&call.Carried).Elem(), reflect.ValueOf(&call.Message).Elem(), reflect.ValueOf(call.Operation).Elem()}
			}
			for _, part := range parts(sent) {
				f.fill(part)
			}
			sent.Name, sent.Deferred = name, deferred

			encoded, received := wire.Encode(nil, sent.carry(tool.Stores{})), new(Call)
			must.OK(t, wire.Decode(encoded, received.carry(tool.Stores{})))
			for i, part := range parts(sent) {
				if lost := differences(part.Type().String(), part, parts(received)[i]); lost != nil {
					t.Fatalf("a call of %s loses %v", name, lost)
				}
			}
		}
	}
}
