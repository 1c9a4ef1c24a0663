package total

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/cockroachdb/apd/v3"

	"scrim/pipeline/model/record"
)

// The limits of an expression.
const (
	maxLength   = 2000
	maxOperands = 64
)

// The errors of Parse, besides UnknownName.
var (
	ErrSyntax  = errors.New("write a field, or arithmetic on fields and numbers with + - * /, brackets and days(from, to)")
	ErrTooLong = errors.New("an expression can have 2,000 characters, and 64 fields and numbers")
)

// UnknownName says that text[Start:End] of what was parsed stands where a name must, and is none.
type UnknownName struct{ Start, End int }

func (UnknownName) Error() string { return "the expression names an unknown field" }

// marks are the characters that can end a name or a number.
const marks = "+-*/(),"

// Parse reads an expression. At each operand it takes the longest text that
// isName accepts, so "unit-price" is a field if one has that name, and otherwise a
// subtraction. A name can be quoted with " or `, doubled inside it. isName is
// asked about many pieces of the text, and must have no effect.
func Parse(text string, isName func(string) bool) (*Expression, error) {
	switch {
	case len(text) > maxLength:
		return nil, ErrTooLong
	case isName(text):
		return Path(text), nil
	}
	p := &parser{text: text, isName: isName}
	root := p.sum()
	if p.skipSpace(); p.at < len(text) {
		p.fail(ErrSyntax)
	}
	if p.err != nil {
		return nil, p.err
	}
	return &Expression{Paths: p.paths, Root: root}, nil
}

type parser struct {
	text     string
	isName   func(string) bool
	at       int
	operands int
	paths    []string
	err      error
}

// fail keeps the first error, and ends the text so that every loop stops.
func (p *parser) fail(err error) *Node {
	if p.at = len(p.text); p.err == nil {
		p.err = err
	}
	return nil
}

func (p *parser) skipSpace() {
	p.at = len(p.text) - len(strings.TrimLeftFunc(p.text[p.at:], unicode.IsSpace))
}

// take passes the next character if it is one of these, and otherwise returns zero.
func (p *parser) take(characters string) byte {
	if p.skipSpace(); p.at == len(p.text) || strings.IndexByte(characters, p.text[p.at]) < 0 {
		return 0
	}
	p.at++
	return p.text[p.at-1]
}

func (p *parser) expect(character string) {
	if p.take(character) == 0 {
		p.fail(ErrSyntax)
	}
}

func (p *parser) sum() *Node     { return p.chain("+-", p.product) }
func (p *parser) product() *Node { return p.chain("*/", p.operand) }

func (p *parser) chain(operators string, next func() *Node) *Node {
	n := next()
	for operator := p.take(operators); operator != 0; operator = p.take(operators) {
		n = &Node{Kind: NodeKind(operator), Left: n, Right: next()}
	}
	return n
}

var (
	numberSyntax = regexp.MustCompile(`^((?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?)\s*(?:[-+*/)]|$)`)
	daysSyntax   = regexp.MustCompile(`^(?i)days\s*\(`)
	quotedSyntax = regexp.MustCompile("^(?:`(?:[^`]|``)*`" + `|"(?:[^"]|"")*")`)
)

func (p *parser) operand() *Node {
	if p.operands++; p.operands > maxOperands {
		return p.fail(ErrTooLong)
	}
	if n := p.name(); n != nil {
		return n
	}
	switch p.take("-(") {
	case '-':
		return &Node{Kind: Minus, Left: &Node{Kind: NumberNode, Number: record.NumberValue("0")}, Right: p.operand()}
	case '(':
		defer p.expect(")")
		return p.sum()
	}
	rest := p.text[p.at:]
	if opening := daysSyntax.FindString(rest); opening != "" {
		p.at += len(opening)
		return &Node{Kind: DaysNode, Left: p.argument(","), Right: p.argument(")")}
	}
	number := numberSyntax.FindStringSubmatch(rest)
	if number == nil {
		return p.unknown()
	}
	p.at += len(number[1])
	d, _, err := apd.NewFromString(number[1])
	if err != nil || readNumber(d, record.NumberValue(d.Text('e'))) != nil {
		return p.fail(ErrTooLong)
	}
	return &Node{Kind: NumberNode, Number: numberValue(d)}
}

func (p *parser) argument(end string) *Node {
	n := p.name()
	if n == nil {
		return p.unknown()
	}
	p.expect(end)
	return n
}

// name reads a name, and returns nil if there is none here.
func (p *parser) name() *Node {
	p.skipSpace()
	rest := p.text[p.at:]
	for end := len(rest); end > 0; end = strings.LastIndexAny(rest[:end], "+-*/),") {
		if name := strings.TrimRightFunc(rest[:end], unicode.IsSpace); p.isName(name) {
			return p.path(name, end)
		}
	}
	quoted := quotedSyntax.FindString(rest)
	if quoted == "" {
		return nil
	}
	name := strings.ReplaceAll(quoted[1:len(quoted)-1], quoted[:1]+quoted[:1], quoted[:1])
	if !p.isName(name) {
		return p.fail(UnknownName{p.at + 1, p.at + len(quoted) - 1})
	}
	return p.path(name, len(quoted))
}

func (p *parser) path(name string, length int) *Node {
	if p.at += length; !slices.Contains(p.paths, name) {
		p.paths = append(p.paths, name)
	}
	return &Node{Kind: PathNode, Path: slices.Index(p.paths, name)}
}

// unknown fails at something that is no operand.
func (p *parser) unknown() *Node {
	word := p.text[p.at:]
	end := strings.IndexAny(word, marks)
	if end >= 0 && word[end] == '(' { // a function that does not exist
		return p.fail(ErrSyntax)
	}
	if end >= 0 {
		word = word[:end]
	}
	if word = strings.TrimRightFunc(word, unicode.IsSpace); word == "" {
		return p.fail(ErrSyntax)
	}
	return p.fail(UnknownName{p.at, p.at + len(word)})
}
