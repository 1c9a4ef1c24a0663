package operator

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"scrim/audit/event"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/state/cases"
)

// The limits of one re-identification.
const (
	MaxText       = 16 << 20
	maxPseudonyms = 10_000
	maxReason     = 4096
	// caseProbes is how many of a text's pseudonyms are tried in each case to find its own.
	caseProbes = 8
)

// A Question is what somebody wants re-identified, and why.
type Question struct {
	// Case may be empty, to look for the one in which the pseudonyms were released.
	Case string
	// Text is a pseudonym or token, or anything with some in it.
	Text   string
	Reason string
}

// An Answer holds real values.
type Answer struct {
	Case       string     `json:"case"`
	Identities []Identity `json:"identities"`

	// Text is that of an approved request, with real values, and Unresolved the stand-ins left in it. NoText says why it has none.
	Text       string   `json:"text,omitempty"`
	Unresolved []string `json:"unresolved,omitempty"`
	NoText     string   `json:"noText,omitempty"`
}

// An Identity is what one pseudonym or token stands for.
type Identity struct {
	Pseudonym string `json:"pseudonym"`

	Entity string `json:"entity,omitempty"`
	ID     string `json:"id,omitempty"`
	About  string `json:"about,omitempty"` // set for another person whom that record mentions

	Namespace string `json:"namespace,omitempty"` // of a token
	Value     string `json:"value,omitempty"`     // normalised

	Problem string `json:"problem,omitempty"` // why there is no answer
}

func (o *Operator) readQuestion(ctx context.Context, a *act, q Question) (c *cases.Case, handles []string, err error) {
	if len(q.Reason) > maxReason || len(q.Text) > MaxText {
		return nil, nil, refuse(event.InvalidArguments, "a reason can have %d bytes, and a text %d MiB", maxReason, MaxText>>20)
	}
	if handles = mentioned(q.Text); len(handles) == 0 {
		return nil, nil, refuse(event.InvalidArguments, "there is no pseudonym or token in that; they look like SUBJ-0VYFHPY9, Fernholt (0VYFHPY9) and TOK-…")
	}
	if len(handles) > maxPseudonyms {
		return nil, nil, refuse(event.InvalidArguments, "that has more than %d pseudonyms: split it", maxPseudonyms)
	}
	if q.Case == "" {
		if q.Case, err = o.caseOf(ctx, handles[:min(len(handles), caseProbes)]); err != nil {
			return nil, nil, err
		}
	}
	c, err = o.liveCase(ctx, a, q.Case)
	return c, handles, err
}

// plain undoes what JSON, Markdown and typesetting put in and around a pseudonym.
var plain = strings.NewReplacer(`\n`, " ", `\t`, " ", `\r`, " ", `\-`, "-", `\(`, "(", `\)`, ")", "_", " ", "\u2010", "-", "\u2011", "-", "\u2013", "-")

// mentioned returns the handles in a text. A line that is one word may be typed
// in lower case, or be a discriminator alone.
func mentioned(text string) []string {
	lines := strings.Split(plain.Replace(text), "\n")
	for i, line := range lines {
		word := strings.ToUpper(strings.TrimSpace(line))
		if _, whole := pseudonym.Handle(word); whole {
			lines[i] += " " + word
		} else if _, bare := pseudonym.Handle(spelled(word)); bare && !strings.Contains(word, " ") {
			lines[i] = spelled(word)
		}
	}
	return pseudonym.Handles(strings.Join(lines, "\n"))
}

// Mentioned returns the pseudonyms and tokens in a text that a person typed or pasted, as the log spells them.
func Mentioned(text string) []string {
	names := mentioned(text)
	for i, handle := range names {
		names[i] = spelled(handle)
	}
	return names
}

// spelled returns the pseudonym that has a handle.
func spelled(handle string) string {
	if pseudonym.IsToken(handle) {
		return handle
	}
	return "SUBJ-" + handle
}

// caseOf returns the one case in which any of the handles was released.
func (o *Operator) caseOf(ctx context.Context, handles []string) (string, error) {
	found, erased, err := o.parts.Cases.Knowing(ctx, handles)
	switch {
	case err != nil:
		return "", err
	case len(found) > 1:
		return "", refuse(event.InvalidArguments, "those pseudonyms are from %d cases: name one", len(found))
	case len(found) == 1:
		return found[0], nil
	case erased > 0:
		return "", refuse(event.NotFound, "no case knows those pseudonyms; erased cases (%d) cannot be searched", erased)
	}
	return "", refuse(event.NotFound, "no case knows those pseudonyms")
}

// resolve looks handles up, and notes in the act those that were really released.
func resolve(ctx context.Context, a *act, c *cases.Case, handles []string) (Answer, error) {
	answer := Answer{Case: c.Info().Name}
	var known []string
	for _, handle := range handles {
		identity := Identity{Pseudonym: spelled(handle)}
		switch entry, err := c.Resolve(ctx, handle); {
		case errors.Is(err, pseudonym.ErrUnknown), errors.Is(err, pseudonym.ErrAmbiguous):
			identity.Problem = err.Error()
		case err != nil:
			return Answer{}, err
		case pseudonym.IsToken(handle):
			identity.Namespace, identity.Value = entry.Scope, entry.Value
		default:
			identity.Entity, identity.ID, identity.About = entry.Scope, entry.Value, entry.About
		}
		if answer.Identities = append(answer.Identities, identity); identity.Problem == "" {
			known = append(known, identity.Pseudonym)
		}
	}
	if known == nil {
		return Answer{}, refuse(event.NotFound, "%s", answer.Identities[0].Problem)
	}
	a.note("count", strconv.Itoa(len(known)))
	a.note("pseudonyms", strings.Join(known, " "))
	return answer, nil
}
