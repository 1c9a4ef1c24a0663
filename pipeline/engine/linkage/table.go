// Package linkage finds the rows of a table that are about the same person or thing. It needs no labels and no settings.
//
// Rows that share a rare value, or two common ones, are candidates. From these it learns how often duplicates
// agree in each column (the Fellegi-Sunter model, fitted by expectation-maximisation), and it weighs each agreement
// by how rare the value is. A pair must be likelier to be one person than strangers or relatives at one address.
// Groups are then joined, the surest first, each time on all that the two groups hold.
//
// The result depends on the rows alone, and not on the order in which they were added.
package linkage

import (
	"slices"
	"strings"
)

// A Kind says what a column holds.
type Kind uint8

// The kinds.
const (
	Plain      Kind = iota // anything else, such as a town or an order number
	Given                  // a person's given name
	Family                 // the rest of the name
	Born                   // a date of birth
	Email                  // an e-mail address
	Identifier             // a number that belongs to one person, such as a tax number
	Address                // a postal address, or a part of one
	Shared                 // a phone number or a company's name, which duplicates seldom differ in
)

// A Meter follows the cost of a match.
type Meter interface {
	// Keep counts bytes that are held from now on or, if negative, let go. To stop the match it ends the context.
	Keep(bytes int)
	// Compared is told how many rounds of comparing are over, of how many.
	Compared(done, total int)
}

// What the parts of a table take, in bytes, with the room that slices and maps keep free.
const (
	bytesPerRow     = 104 // with its place in the groups and the blocks
	bytesPerCell    = 4
	bytesPerValue   = 44
	bytesPerPlace   = 40 // until the table is sealed
	bytesPerLink    = 12
	bytesPerRefusal = 24
	bytesPerJoined  = 32 // for each column
)

// A Table holds the rows to be matched, with each distinct value once.
type Table struct {
	columns []*column
	rows    []row
	meter   Meter
}

type row struct {
	key   string
	marks Marks
	cells []int32 // places in each column's values; 0 where the row has none
}

type column struct {
	kind     Kind
	partners []int // the columns that a value may have been typed into by mistake
	places   map[string]int32
	values   []value
	holders  int // the groups that have any value
}

// NewTable returns an empty table with columns of some kinds.
func NewTable(kinds []Kind, meter Meter) *Table {
	t := &Table{meter: meter}
	for i, kind := range kinds {
		c := &column{kind: kind, places: map[string]int32{"": 0}, values: make([]value, 1)}
		for j, other := range kinds {
			if i != j && mistakable(kind, other, j == i-1 || j == i+1) {
				c.partners = append(c.partners, j)
			}
		}
		t.columns = append(t.columns, c)
	}
	return t
}

// mistakable reports whether people type into a column of one kind what belongs in another.
func mistakable(kind, other Kind, neighbours bool) bool {
	switch kind {
	case Given:
		return other == Family
	case Family:
		return other == Given
	case Address:
		return other == kind && neighbours
	case Email, Shared:
		return other == kind
	}
	return false
}

// Add adds a row under a key that no other has. Its texts are in normal form, one for each column, and empty where it has none.
func (t *Table) Add(key string, texts []string, marks Marks) {
	bytes := bytesPerRow + len(key) + bytesPerCell*len(texts)
	r := row{strings.Clone(key), marks, make([]int32, len(texts))}
	for i, text := range texts {
		c := t.columns[i]
		place, known := c.places[text]
		if !known {
			place, text = int32(len(c.values)), strings.Clone(text)
			c.places[text], c.values = place, append(c.values, newValue(text))
			bytes += bytesPerValue + bytesPerPlace + len(text)
		}
		r.cells[i] = place
	}
	t.rows = append(t.rows, r)
	t.meter.Keep(bytes)
}

// seal puts the rows in the order of their keys, after which none can be added.
func (t *Table) seal() {
	slices.SortFunc(t.rows, func(a, b row) int { return strings.Compare(a.key, b.key) })
	for _, c := range t.columns {
		t.meter.Keep(-bytesPerPlace * (len(c.places) - 1))
		c.places = nil
	}
}
