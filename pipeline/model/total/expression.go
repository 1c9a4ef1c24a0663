package total

import (
	"strings"
	"unicode"

	"github.com/cockroachdb/apd/v3"

	"scrim/pipeline/model/record"
)

// An Expression is what a measure is of: a path, or arithmetic on paths and
// numbers. It is immutable.
type Expression struct {
	// Paths are the names that it uses, each once, in the order written.
	Paths []string
	Root  *Node
}

// A Node is one step of an Expression.
type Node struct {
	Kind        NodeKind
	Left, Right *Node
	Path        int          // of a PathNode: its position in Paths
	Number      record.Value // of a NumberNode
}

// NodeKind says what a Node does. The four operators are their own characters.
type NodeKind byte

// The kinds of Node. A unary minus is a subtraction from zero.
const (
	PathNode   NodeKind = 'p'
	NumberNode NodeKind = 'n'
	DaysNode   NodeKind = 'd' // from Left to Right, which are paths
	Plus       NodeKind = '+'
	Minus      NodeKind = '-'
	Times      NodeKind = '*'
	Over       NodeKind = '/'
)

// Path returns the expression that is one path.
func Path(name string) *Expression {
	return &Expression{Paths: []string{name}, Root: &Node{Kind: PathNode}}
}

// IsPath reports whether e is one path with no arithmetic, whose value can be of any type.
func (e *Expression) IsPath() bool { return e.Root.Kind == PathNode }

// Shape writes e with "?" for each number, so that it holds only its paths.
func (e *Expression) Shape() string { return e.shape(e.Root, "", "") }

func (e *Expression) shape(n *Node, before, after string) string {
	switch n.Kind {
	case NumberNode:
		return "?"
	case DaysNode:
		return "days(" + e.shape(n.Left, "", "") + ", " + e.shape(n.Right, "", "") + ")"
	case PathNode:
		name := e.Paths[n.Path]
		if !e.IsPath() && (strings.ContainsFunc(name, unicode.IsSpace) || strings.ContainsAny(name, marks+"`\"?")) {
			return "`" + strings.ReplaceAll(name, "`", "``") + "`"
		}
		return name
	}
	return before + e.shape(n.Left, "(", ")") + " " + string(n.Kind) + " " + e.shape(n.Right, "(", ")") + after
}

// Eval returns e's value, given one value for each of its Paths. A lone path
// gives its value as it is. Arithmetic gives null if any of the values is null
// or absent, or if it divides by zero, and otherwise a number, ErrNotNumber or ErrNotTime.
func (e *Expression) Eval(values []record.Value) (record.Value, error) {
	if e.IsPath() {
		return values[0], nil
	}
	var d apd.Decimal
	held, err := e.number(&d, values)
	if !held || err != nil {
		return record.NullValue(), err
	}
	return numberValue(&d), nil
}

// number is Eval for a result that must be a number.
func (e *Expression) number(d *apd.Decimal, values []record.Value) (held bool, err error) {
	for _, v := range values {
		if !v.Held() {
			return false, nil
		}
	}
	return e.Root.eval(d, values)
}

func (n *Node) eval(d *apd.Decimal, values []record.Value) (held bool, err error) {
	switch n.Kind {
	case PathNode:
		return true, readNumber(d, values[n.Path])
	case NumberNode:
		return true, readNumber(d, n.Number)
	case DaysNode:
		return true, daysBetween(d, values[n.Left.Path], values[n.Right.Path])
	}
	var right apd.Decimal
	hasLeft, err := n.Left.eval(d, values)
	if err != nil {
		return false, err
	}
	hasRight, err := n.Right.eval(&right, values)
	if err != nil || !hasLeft || !hasRight || n.Kind == Over && right.IsZero() {
		return false, err
	}
	switch n.Kind {
	case Plus:
		_, _ = exact.Add(d, d, &right)
	case Minus:
		_, _ = exact.Sub(d, d, &right)
	case Times:
		_, _ = exact.Mul(d, d, &right)
	default:
		divide(d, d, &right)
	}
	return true, nil
}
