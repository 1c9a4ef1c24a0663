// Package normalise says when two differently written values are the same
// value. It holds the one text folding, the normal forms that tokens are made
// from, and the comparison that findings report.
package normalise

// A Namespace says what a value means. Those named here have rules of their
// own; any other is plain.
type Namespace string

// The namespaces with rules of their own.
const (
	PersonName       Namespace = "PERSON_NAME"
	PersonFirstName  Namespace = "PERSON_FIRST_NAME"
	PersonLastName   Namespace = "PERSON_LAST_NAME"
	OrganisationName Namespace = "ORGANISATION_NAME"
	Address          Namespace = "ADDRESS"
	Email            Namespace = "EMAIL"
	Phone            Namespace = "PHONE"
	DateOfBirth      Namespace = "DATE_OF_BIRTH"
)

// Person reports whether n holds a person's name or a part of one.
func (n Namespace) Person() bool {
	return n == PersonName || n == PersonFirstName || n == PersonLastName
}

// A Form says how a field is written. The zero Form is plain text.
type Form struct {
	Namespace Namespace
	Layout    string // a declared date layout, such as DD/MM/YYYY; see CheckLayout
	Region    string // the region of phone numbers without a country code; see CheckRegion
	Number    bool   // the source typed the value as a number
}

// A Relation is how closely two values agree. A greater one is closer.
type Relation uint8

// The relations.
const (
	Different   Relation = iota // not known to be the same value
	Shortened                   // one is a short form of the other: Pat or P. for Patrick
	Reformatted                 // the same value, differently written
	Identical                   // the same text
)

func (r Relation) String() string {
	return [...]string{"different", "shortened", "reformatted", "identical"}[r]
}
