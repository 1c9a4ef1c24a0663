package query

// RowID is the key of a record that declares none. Its source adds this member to
// each row, with an id that is made from the row's values.
const RowID = "(row)"

// A Layout tells a source what the configuration declares of one record.
type Layout struct {
	// Key names the fields that identify a row; several for a link table.
	Key []string
	// Columns are the top-level names in use, each once. Those of the key are among them, except RowID.
	Columns []Column
	// Lookups names the other fields by which relations and joins find rows.
	Lookups []string
	// Composites are members that the source adds to each row.
	Composites []Composite
	// RowSecret keeps a RowID from telling anything of its row's values.
	RowSecret []byte
}

// Keyless reports whether the key is RowID.
func (l Layout) Keyless() bool { return len(l.Key) == 1 && l.Key[0] == RowID }

// A Composite holds the record.CompositeID of some Columns, or null if one of them is.
type Composite struct {
	Name  string
	Parts []string
}

// A Column is one top-level name of a record.
type Column struct {
	Name string
	// Document says that fields are declared inside it. A source of columns then
	// returns its JSON or array parsed, and otherwise as canonical text.
	Document bool
	// Type is the type that the configuration declares, if it does.
	Type Type
}
