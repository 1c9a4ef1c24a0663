package pseudonym

import (
	"errors"
	"fmt"
)

// The errors of a handle that stands for no one thing in a case.
var (
	ErrUnknown   = errors.New("nothing in this case was released under that pseudonym")
	ErrAmbiguous = errors.New("an earlier version showed that pseudonym for two subjects; read them again for their longer ones")
)

// An Entry says what a released handle stands for.
type Entry struct {
	Handle string // such as a discriminator or a token
	Kind   string // what sort of thing it is, in the caller's terms
	Scope  string // an entity or a namespace
	Value  string // the canonical id or the normalised value
	About  string // as in Person
}

// Format hides the entry from fmt, and so from logs and errors.
func (Entry) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte("pseudonym.Entry")) }

// Person returns whom an entry of the kind KindSubject stands for.
func (e Entry) Person() Person { return Person{Entity: e.Scope, ID: e.Value, About: e.About} }

// Entry returns what a case's index must know of the person who has this identity.
func (i Identity) Entry(p Person) Entry {
	return Entry{Handle: i.Handle(), Kind: KindSubject, Scope: p.Entity, Value: p.ID, About: p.About}
}
