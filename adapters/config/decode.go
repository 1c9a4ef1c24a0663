package config

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/privacy/normalise"
)

// A decoder fills structs from YAML nodes. The library's own decoding cannot
// keep the order of keys, offer the nearest valid one, or leave a secret out of
// its errors.
type decoder struct {
	file, dir string
	root      *yaml.Node
	verbatim  bool // leave ${…} and paths as they are written

	tag          reflect.StructTag // of the key being read
	faults       []error
	sourceFaults []error
}

func (d *decoder) errorAt(line int, at []string, problem string) error {
	if len(at) > 0 {
		problem = strings.Join(at, ".") + ": " + problem
	}
	return fmt.Errorf("%s:%d: %s", d.file, line, problem)
}

func (d *decoder) fault(n *yaml.Node, at []string, problem string) {
	d.faults = append(d.faults, d.errorAt(n.Line, at, problem))
}

func (d *decoder) faultAt(at []string, problem string) {
	d.faults = append(d.faults, d.errorAt(lineOf(d.root, at), at, problem))
}

func (d *decoder) decode(n *yaml.Node, v reflect.Value, at []string) {
	n = resolve(n)
	switch t := v.Type(); {
	case t.Kind() == reflect.Pointer:
		// An empty section is still there: "entities:" alone grants none, not all.
		if !isNull(n) || t.Elem().Kind() != reflect.String {
			v.Set(reflect.New(t.Elem()))
			d.decode(n, v.Elem(), at)
		}
	case t.Kind() == reflect.Struct:
		d.decodeStruct(n, v, at)
	case isNull(n):
	case isOrdered(t):
		d.entries(n, at, func(p pair, at []string) {
			entry := reflect.New(t.Elem()).Elem()
			entry.Field(0).SetString(p.key.Value)
			d.decode(p.value, entry.Field(1), at)
			v.Set(reflect.Append(v, entry))
		})
	case t.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(t))
		d.entries(n, at, func(p pair, at []string) {
			value := reflect.New(t.Elem()).Elem()
			d.decode(p.value, value, at)
			v.SetMapIndex(reflect.ValueOf(p.key.Value), value)
		})
	case t.Kind() == reflect.Slice:
		items := []*yaml.Node{n} // one item needs no brackets
		if n.Kind == yaml.SequenceNode {
			items = n.Content
		}
		v.Set(reflect.MakeSlice(t, len(items), len(items)))
		for i, item := range items {
			d.decode(item, v.Index(i), at)
		}
	case n.Kind != yaml.ScalarNode:
		d.fault(n, at, "takes a single value; put quotes round text that starts with { or [")
	default:
		d.decodeScalar(n, v, at)
	}
}

func (d *decoder) entries(n *yaml.Node, at []string, each func(p pair, at []string)) {
	if isNull(n) {
		return
	}
	if n.Kind != yaml.MappingNode {
		d.fault(n, at, "takes keys with values, as in {key: value}")
		return
	}
	lines := map[string]int{}
	for _, p := range pairs(n) {
		if line, repeated := lines[p.key.Value]; repeated {
			d.fault(p.key, at, fmt.Sprintf("the key %q is repeated from line %d", p.key.Value, line))
			continue
		}
		lines[p.key.Value] = p.key.Line
		each(p, append(slices.Clip(at), p.key.Value))
	}
}

func (d *decoder) decodeStruct(n *yaml.Node, v reflect.Value, at []string) {
	keys := keysOf(v.Type())
	given := map[string]bool{}
	set := func(k key, n *yaml.Node, at []string) {
		d.tag, given[k.name] = k.Tag, !isNull(n)
		d.decode(n, v.FieldByIndex(k.index), at)
	}
	before := len(d.faults)
	if short := slices.IndexFunc(keys, func(k key) bool { return k.is("short") }); short >= 0 && n.Kind != yaml.MappingNode {
		set(keys[short], n, at)
	} else {
		d.entries(n, at, func(p pair, inner []string) {
			if i := slices.IndexFunc(keys, func(k key) bool { return k.name == p.key.Value }); i >= 0 {
				set(keys[i], p.value, inner)
				return
			}
			names := make([]string, len(keys))
			for i, k := range keys {
				names[i] = k.name
			}
			d.fault(p.key, at, policy.Unknown("key", p.key.Value, names))
		})
	}
	for _, k := range keys {
		if k.is("required") && !given[k.name] && len(d.faults) == before {
			d.fault(n, at, fmt.Sprintf("the key %q is missing", k.name))
		}
	}
}

// decodeScalar reads one value. Since that may be a secret, errors quote it only where it should be a word from a fixed list.
func (d *decoder) decodeScalar(n *yaml.Node, v reflect.Value, at []string) {
	text := n.Value
	if !d.verbatim {
		var err error
		if text, err = expand(text, d.dir); err != nil && at[0] == "sources" {
			d.sourceFaults = append(d.sourceFaults, d.errorAt(n.Line, at, err.Error()))
			return
		} else if err != nil {
			d.fault(n, at, err.Error())
			return
		}
	}
	switch choices := choicesOf(v.Type(), d.tag); {
	case choices != nil:
		i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
		if i < 0 {
			d.fault(n, at, policy.Unknown("choice", text, choices)+", of "+strings.Join(choices, ", "))
			return
		}
		v.SetString(choices[i])
	case v.Type() == reflect.TypeFor[normalise.Namespace]():
		if known := strings.ToUpper(text); policy.Synthetic(normalise.Namespace(known)) {
			text = known
		}
		v.SetString(text)
	case v.Type() == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(text)
		if err != nil || duration < 0 {
			d.fault(n, at, "takes a duration with its unit, such as 500ms, 3s or 10m")
		}
		v.SetInt(int64(duration))
	case v.Kind() == reflect.Bool:
		var b bool
		if (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).Decode(&b) != nil {
			d.fault(n, at, "takes true or false")
		}
		v.SetBool(b)
	case v.CanInt() || v.CanUint():
		number, err := strconv.ParseUint(strings.ReplaceAll(text, "_", ""), 10, v.Type().Bits()-1)
		if err != nil {
			d.fault(n, at, "takes a whole number, not below 0")
		} else if number == 0 && d.tag.Get("positive") == "true" {
			d.fault(n, at, "must be 1 or more; leave it out for no limit")
		}
		v.Set(reflect.ValueOf(number).Convert(v.Type()))
	case d.tag.Get("path") == "true" && !d.verbatim && text != "" && !filepath.IsAbs(text):
		v.SetString(filepath.Join(d.dir, text))
	default:
		v.SetString(text)
	}
}
