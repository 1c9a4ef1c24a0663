package pseudonym

import (
	"crypto/hmac"
	"crypto/sha256"
	"slices"
	"testing"

	"scrim/pipeline/privacy/normalise"
)

// Agents and logs hold these. A change here renames everyone.
func TestDerivationsAreFixed(t *testing.T) {
	m := New([]byte("key"))
	patrick := m.Identity(Person{Entity: "CUSTOMER", ID: "123"})
	mac := hmac.New(sha256.New, []byte("key"))
	mac.Write([]byte("\x07subject\x08CUSTOMER\x03123\x001"))
	if want := "SUBJ-" + crockford.EncodeToString(mac.Sum(nil)[:5]); patrick.ID() != want {
		t.Errorf("got %s, want %s", patrick.ID(), want)
	}
	got := []string{m.Token("PHONE", "+15105550142"), m.Alias("crm")}
	for _, namespace := range []normalise.Namespace{
		normalise.PersonName, normalise.OrganisationName, normalise.Address, normalise.Email, normalise.Phone, normalise.DateOfBirth, "OTHER",
	} {
		got = append(got, patrick.As(namespace))
	}
	want := []string{
		"TOK-T5YAA70NG9Q0Z1YH", "ORGANISATION_IDENTITY-32BE1TY9", "Lorvith Sedgeholt (AFCJW3MW)", "Wrenwick Trading (AFCJW3MW)", "39 Ferncombe Walk (AFCJW3MW)",
		"lorvith.sedgeholt.afcjw3mw@example.invalid", "555-0153 (AFCJW3MW)", "date of birth (AFCJW3MW)", Redacted,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestPartsCannotRunTogether(t *testing.T) {
	m, seen := New([]byte("key")), map[string]bool{}
	for _, p := range []Person{{"A", "BC", ""}, {"AB", "C", ""}, {"A", "B", "C"}, {"ABC", "", ""}} {
		seen[m.Identity(p).ID()] = true
	}
	if len(seen) != 4 {
		t.Errorf("four people have the ids %v", seen)
	}
}

func TestHandlesAreFoundInAnAnswer(t *testing.T) {
	m := New([]byte("key"))
	a, b, c, token := m.Identity(Person{ID: "a"}), m.Identity(Person{ID: "b"}), m.Identity(Person{ID: "c"}), m.Token("", "")
	answer := "**" + a.As(normalise.PersonName) + "** (" + a.ID() + ") shares " + token + " with " + b.ID() + ", <" + c.As(normalise.Email) + "> (SEE BELOW)."
	if got, want := Handles(answer), []string{a.Handle(), token, b.Handle(), c.Handle()}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for text, want := range map[string]bool{a.ID(): true, a.As(normalise.PersonName): true, token: true,
		a.Handle(): false, "SUBJ-1": false, "SUBJ-0000I000": false} {
		if _, ok := Handle(text); ok != want {
			t.Errorf("%s: %v", text, ok)
		}
	}
}

func TestGeneralise(t *testing.T) {
	for text, want := range map[string]string{
		"-0.01": "under 0", "0": "0 to under 10", "999.99": "100 to under 1000", "1e3": "1000 to under 10000", "1e12": "1000000000000 or more",
		"1974-03-09T10:00:00Z": "1974", "9 March 1974": "1974", "Galway": Redacted,
	} {
		if got := Generalise(text, normalise.Form{}, nil); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
	if got := Generalise("09031974", normalise.Form{Layout: "DDMMYYYY"}, nil); got != "1974" {
		t.Errorf("a date by its layout gives %s", got)
	}
}
