package query

// A Layout tells a source what the configuration declares of one record.
type Layout struct {
	// Key names the fields that identify a row; several for a link table.
	Key []string
	// Columns are the top-level names in use, the key's included, each once.
	Columns []Column
	// Lookups names the other fields by which relations and joins find rows.
	Lookups []string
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
