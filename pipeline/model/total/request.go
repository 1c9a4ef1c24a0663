package total

import (
	"context"
	"errors"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A Table is a query.Table that can total its own rows.
type Table interface {
	// Total gives, digit for digit, what a Tally would of the same rows. Where it cannot be
	// sure of that, as when two rows may share a key or a link leaves the source, it
	// returns ErrCannot, and the caller reads the rows instead. It can also fail as a Tally
	// or a Search does. A row without a key is left out, in every table.
	Total(ctx context.Context, r Request) (Answer, error)
}

// ErrCannot says that a source leaves a total to its caller.
var ErrCannot = errors.New("the source cannot work out this total exactly")

// Ask has a table answer r, and returns ErrCannot if it is no Table.
func Ask(ctx context.Context, table query.Table, r Request) (Answer, error) {
	if t, ok := table.(Table); ok {
		return t.Total(ctx, r)
	}
	return Answer{}, ErrCannot
}

// A Request means what SQL's SELECT with LEFT JOIN, WHERE and GROUP BY does. Each
// distinct *Link in the Via of its columns is joined once, so a row counts once for
// each row that it is joined to. Fields are named as the source names them.
type Request struct {
	Where    Condition
	By       []Grouping
	Measures []Measure
	// MaxGroups and MaxBytes limit the groups and Tally.Size. Zero is no limit.
	MaxGroups, MaxBytes int
}

// An Answer is a finished total.
type Answer struct {
	// Rows are as Tally.Rows gives them.
	Rows [][]record.Value
	// Matched counts the rows of the table itself that passed Where, each once.
	Matched int
}

// A Link leads from a row to the rows of To that pass Where, and whose field On has
// the record.ID of its field From. A *Link must always start from the same place.
type Link struct {
	To       query.Table
	From, On string
	// Many says that it can find several rows. Without it, On must be To's key.
	Many bool
	// Where is of To's columns, and joins its own links, none of them Many.
	Where Condition
}

// A Column is a field of the table, or of the row that links lead to. It is null where a link finds no row.
type Column struct {
	Via   []*Link
	Field string
}

// A Grouping is one column by which rows are grouped.
type Grouping struct {
	Column Column
	Bucket Bucket
	// Subject says that the column holds keys. They are then told apart by record.ID, and "" is null.
	Subject bool
}

// A Measure is one figure for each group.
type Measure struct {
	Op Op
	// Of is nil only for a Count, which then counts joined rows.
	Of *Expression
	// Columns has one column for each of Of.Paths.
	Columns []Column
	// Subject is as in a Grouping, for the two counts of a lone path.
	Subject bool
	// Where chooses the rows that this measure takes.
	Where Condition
}

// The operators that test a Link.
const (
	Any  query.Operator = "ANY"
	None query.Operator = "NONE"
)

// A Condition is a test, or a group of conditions. The zero Condition always holds.
//
//	AND, OR       joins Conditions; an OR of nothing never holds
//	ANY, NONE     asks whether Link, from the row that Column.Via leads to, finds a row that passes all of Conditions;
//	              those are of Link.To's columns, and join their own links
//	the others    test Column as query.Filter does, against Value or, if it is set, Other
type Condition struct {
	Operator   query.Operator
	Column     Column
	Value      record.Value
	Other      *Column
	Link       *Link
	Conditions []Condition
}

// Group reports whether c joins conditions instead of making a test.
func (c *Condition) Group() bool { return query.Filter{Operator: c.Operator}.Group() }

// Holds reports whether the test c is true of its column's value and, if it has an Other,
// of that one's. No test of two columns holds when either is null.
func (c *Condition) Holds(v, other record.Value) bool {
	f := query.Filter{Operator: c.Operator, Value: c.Value}
	if c.Other != nil {
		f.Value = other
	}
	return (c.Other == nil || other.Scalar()) && f.Holds(v)
}
