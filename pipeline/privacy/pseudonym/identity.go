package pseudonym

import (
	"strconv"
	"strings"

	"scrim/pipeline/privacy/normalise"
)

// Names are put together from parts, so that they read as names but are most
// unlikely to be anyone's.
var (
	givenHeads  = [...]string{"Arv", "Belv", "Corv", "Dov", "Esk", "Fenn", "Gald", "Hesk", "Ilv", "Jov", "Kest", "Lorv", "Mav", "Nev", "Osk", "Pell"}
	givenTails  = [...]string{"ith", "ox", "ary", "ett", "orin", "ul", "ow", "yr"}
	familyHeads = [...]string{"Thorn", "Sloe", "Fern", "Wren", "Birch", "Rook", "Teal", "Sedge",
		"Larch", "Heron", "Moss", "Quill", "Tarn", "Vetch", "Yew", "Withy"}
	familyTails = [...]string{"mere", "holt", "wick", "combe", "garth", "stow", "fell", "hurst"}
	streetKinds = [...]string{"Row", "Walk", "Rise", "Yard"}
	firmKinds   = [...]string{"Works", "Trading", "Partners", "Supply"}
)

// An Identity is one person's pseudonyms in one case.
type Identity struct {
	id      string
	choices [4]byte
}

// ID returns the pseudonym that stands for the subject's id.
func (i Identity) ID() string { return i.id }

// Handle returns the discriminator that all of the person's pseudonyms show.
func (i Identity) Handle() string { return i.id[len(subjectPrefix):] }

// As returns the person's synthetic value in a namespace, or Redacted where the
// namespace has no synthetic form. No such value could be taken for a real one.
func (i Identity) As(namespace normalise.Namespace) string {
	a, b, c, d := int(i.choices[0]), int(i.choices[1]), int(i.choices[2]), int(i.choices[3])
	given, family := [2]string{givenHeads[a%16], givenTails[a/16%8]}, [2]string{familyHeads[b%16], familyTails[b/16%8]}
	switch handle := i.Handle(); namespace {
	case normalise.PersonName:
		return given[0] + given[1] + " " + family[0] + family[1] + " (" + handle + ")"
	case normalise.PersonFirstName:
		return given[0] + given[1] + " (" + handle + ")"
	case normalise.PersonLastName:
		return family[0] + family[1] + " (" + handle + ")"
	case normalise.OrganisationName:
		return familyHeads[c%16] + familyTails[c/16%8] + " " + firmKinds[d%4] + " (" + handle + ")"
	case normalise.Address:
		return strconv.Itoa(1+d/4) + " " + familyHeads[c/16] + familyTails[c%8] + " " + streetKinds[d%4] + " (" + handle + ")"
	case normalise.Email:
		return strings.ToLower(given[0]+given[1]+"."+family[0]+family[1]+"."+handle) + "@example.invalid"
	case normalise.Phone:
		return "555-0" + strconv.Itoa(100+d%100) + " (" + handle + ")"
	case normalise.DateOfBirth: // an invented date would pass for a fact
		return "date of birth (" + handle + ")"
	}
	return Redacted
}
