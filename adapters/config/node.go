package config

import (
	"fmt"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v4"
)

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// maxValues stops a file whose aliases multiply without end.
const maxValues = 2_000_000

// measure counts the values in n once its aliases are expanded. sizes remembers
// them, and has 0 for the nodes that n lies inside.
func measure(n *yaml.Node, sizes map[*yaml.Node]int) (int, error) {
	size, seen := sizes[resolve(n)]
	if seen && size == 0 {
		return 0, fmt.Errorf("line %d: an alias refers to something that holds it", n.Line)
	} else if seen {
		return size, nil
	}
	n, size = resolve(n), 1
	sizes[n] = 0
	for i, inner := range n.Content {
		notMapping := func(base *yaml.Node) bool { return resolve(base).Kind != yaml.MappingNode }
		if n.Kind == yaml.MappingNode && i%2 == 0 && inner.ShortTag() == "!!merge" && slices.ContainsFunc(bases(n.Content[i+1]), notMapping) {
			return 0, fmt.Errorf("line %d: << takes a mapping, or an alias of one such as *name", inner.Line)
		}
		more, err := measure(inner, sizes)
		if size += more; err != nil {
			return 0, err
		} else if size > maxValues {
			return 0, fmt.Errorf("line %d: aliases expand to more than %d values", n.Line, maxValues)
		}
	}
	sizes[n] = size
	return size, nil
}

type pair struct{ key, value *yaml.Node }

// pairs lists a mapping's entries, with those of "<<" merged in where the
// mapping has no such key itself.
func pairs(mapping *yaml.Node) []pair {
	var own, merged []pair
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := resolve(mapping.Content[i]), resolve(mapping.Content[i+1])
		if key.ShortTag() != "!!merge" {
			own = append(own, pair{key, value})
			continue
		}
		for _, base := range bases(value) {
			merged = append(merged, pairs(resolve(base))...)
		}
	}
	var all []pair
	for _, p := range merged {
		same := func(q pair) bool { return q.key.Value == p.key.Value }
		if slices.ContainsFunc(all, same) {
			continue
		}
		if i := slices.IndexFunc(own, same); i >= 0 { // it takes the place of the one that it overrides
			p = own[i]
			own = slices.Delete(own, i, i+1)
		}
		all = append(all, p)
	}
	return append(all, own...)
}

// bases returns what a "<<" merges.
func bases(value *yaml.Node) []*yaml.Node {
	if value = resolve(value); value.Kind == yaml.SequenceNode {
		return value.Content
	}
	return []*yaml.Node{value}
}

// child returns an entry of a mapping or list, and the line that it starts on.
func child(n *yaml.Node, key string) (line int, value *yaml.Node) {
	if i, err := strconv.Atoi(key); n.Kind == yaml.SequenceNode && err == nil && i < len(n.Content) {
		return n.Content[i].Line, resolve(n.Content[i])
	}
	if n.Kind == yaml.MappingNode {
		for _, p := range pairs(n) {
			if p.key.Value == key {
				return p.key.Line, p.value
			}
		}
	}
	return 0, nil
}

// lineOf follows keys as far as the file has them.
func lineOf(n *yaml.Node, keys []string) int {
	line := n.Line
	for _, key := range keys {
		at, next := child(n, key)
		if next == nil {
			break
		}
		line, n = at, next
	}
	return line
}
