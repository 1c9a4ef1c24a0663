package sql

import (
	"cmp"
	"slices"

	"scrim/adapters/source/driver"
)

// meanings explains SQLSTATE codes and their two-character classes. A
// database's own message is never passed on, because it quotes values.
var meanings = map[string]string{
	"08":    "the connection failed",
	"0A":    "the statement uses something unsupported, or the table's definition has just changed",
	"21":    "a subquery in the view or query returned several rows",
	"22":    "the view or query failed on a row's data, as a bad cast does",
	"25":    "the query writes, and Scrim's connections are read-only",
	"28":    "the user or password was refused",
	"3D":    "no such database",
	"3F":    "no such schema",
	"40":    "the read conflicted with another transaction",
	"42":    "the query is not valid, or the user lacks a grant",
	"42501": "the user lacks a grant",
	"42703": "no such column",
	"42S22": "no such column",
	"42P01": "no such table or view",
	"42S02": "no such table or view",
	"53":    "the database is out of connections, memory or disk",
	"54":    "the statement is too large for the database",
	"55":    "the table is locked or not ready",
	"57":    "the database cancelled the statement, or is starting or stopping",
	"P0":    "a function in the view or query raised an error",
}

// stateError explains a failure by its SQLSTATE.
func stateError(label, state string) error {
	class := state[:min(2, len(state))]
	meaning := cmp.Or(meanings[state], meanings[class], "see the database's own log")
	if slices.Contains([]string{"0A", "21", "22", "25", "42", "54", "P0"}, class) {
		return driver.Localf("%s: %s", label, meaning)
	}
	return driver.Downf("%s: %s", label, meaning)
}
