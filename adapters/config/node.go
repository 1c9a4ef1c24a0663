package config

import (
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
		bases := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			bases = value.Content
		}
		for _, base := range bases {
			if base = resolve(base); base != mapping {
				merged = append(merged, pairs(base)...)
			}
		}
	}
	var all []pair
	for _, p := range merged {
		same := func(q pair) bool { return q.key.Value == p.key.Value }
		if !slices.ContainsFunc(own, same) && !slices.ContainsFunc(all, same) {
			all = append(all, p)
		}
	}
	return append(all, own...)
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
