// Package jsonpath runs an RFC 9535 JSONPath on a scrubbed reply, exactly and within limits.
package jsonpath

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	rfc9535 "github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"

	"scrim/pipeline/engine"
	"scrim/pipeline/model/record"
)

// Limits on a JSONPath, which otherwise could cost a power of the reply's size.
const (
	maxPathBytes   = 1024
	maxPathNodes   = 300_000  // after any one segment
	maxPathResults = 32 << 20 // bytes
)

// A Path is a JSONPath that Parse has accepted.
type Path struct{ text string }

// Parse reads a JSONPath, unless it is invalid or could be very slow: it
// may descend twice, and inside a filter may neither list several selectors nor
// look back at the root for more than one node.
func Parse(text string) (Path, bool) {
	if len(text) > maxPathBytes {
		return Path{}, false
	}
	// The library refuses a number that does not fit 64 bits, and is never given one.
	if _, err := rfc9535.Parse(replaceOperands(text, func(string) string { return "0" })); err != nil {
		return Path{}, false
	}
	bare := literals.ReplaceAllString(text, "a")
	return Path{text}, strings.Count(bare, "..") <= 2 && !plural.MatchString(bare[1:]) && !listsInFilter(bare)
}

func listsInFilter(path string) bool {
	var open []rune // brackets, and the "?" of each filter
	for _, r := range path {
		switch r {
		case '[', '(', '?':
			open = append(open, r)
		case ')':
			open = open[:len(open)-1]
		case ']':
			open = open[:strings.LastIndexByte(string(open), '[')]
		case ',':
			bracket := strings.LastIndexByte(string(open), '[')
			if open[len(open)-1] != '(' && slices.Contains(open[:bracket], '?') {
				return true
			}
		}
	}
	return false
}

var (
	literals = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'`)
	// plural finds a query from the root that goes on, after any single steps, to select several nodes.
	plural = regexp.MustCompile(`\$(\s*(\.[\w[:^ascii:]]+|\[\s*(a|-?\d+)\s*\]))*\s*(\.[.*]|\[[^\]]*[*?:,])`)
)

// A node is a value of the reply, and the same value as the library takes it.
type node struct {
	exact record.Value
	plain any
}

// Select returns what path selects in a scrubbed
// document. The library chooses nodes one level at a time; they are copied from
// the document itself, so that digits and the order of members are kept.
func Select(ctx context.Context, path Path, document record.Value) ([]record.Value, error) {
	var numbers scale
	if strings.ContainsAny(path.text, "<=>") {
		numbers = newScale(path.text, document)
	}
	scaled, err := rfc9535.Parse(replaceOperands(path.text, numbers.literal))
	if err != nil {
		return nil, errors.New("the JSONPath is not one that Parse accepted") // err would quote it
	}
	root := node{document, plain(document, numbers)}
	nodes := []node{root}
	for _, segment := range scaled.Query().Segments() {
		var next []node
		for _, n := range nodes {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			next = n.step(next, segment, root.plain)
			if len(next) > maxPathNodes {
				return nil, engine.ErrTooLarge
			}
		}
		nodes = next
	}
	matches, size := make([]record.Value, len(nodes)), len(nodes)-1 // the commas between them
	var text []byte
	for i, n := range nodes {
		matches[i], text = n.exact, record.AppendJSON(text[:0], n.exact)
		if size += len(text); size > maxPathResults {
			return nil, engine.ErrTooLarge
		}
	}
	return matches, nil
}

func (n node) step(dst []node, segment *spec.Segment, root any) []node {
	for _, selector := range segment.Selectors() {
		if len(dst) > maxPathNodes {
			return dst
		}
		var chosen []int
		for _, found := range selector.SelectLocated(n.plain, root, nil) {
			switch at := found.Path[0].(type) {
			case spec.Index:
				chosen = append(chosen, int(at))
			case spec.Name:
				chosen = append(chosen, slices.Index(n.exact.Keys(), string(at)))
			}
		}
		if n.exact.Kind() == record.Object {
			slices.Sort(chosen)
		}
		for _, i := range chosen {
			dst = append(dst, n.child(i))
		}
	}
	if segment.IsDescendant() {
		for i := range n.exact.Items() {
			dst = n.child(i).step(dst, segment, root)
		}
	}
	return dst
}

func (n node) child(i int) node {
	if members, ok := n.plain.(map[string]any); ok {
		return node{n.exact.Items()[i], members[n.exact.Keys()[i]]}
	}
	return node{n.exact.Items()[i], n.plain.([]any)[i]}
}

func plain(v record.Value, numbers scale) any {
	switch v.Kind() {
	case record.Bool:
		return v.Reveal() == "true"
	case record.Number:
		return numbers[v.Reveal()]
	case record.String:
		return v.Reveal()
	case record.Array:
		items := make([]any, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = plain(item, numbers)
		}
		return items
	case record.Object:
		members := make(map[string]any, len(v.Items()))
		for i, item := range v.Items() {
			members[v.Keys()[i]] = plain(item, numbers)
		}
		return members
	}
	return nil
}
