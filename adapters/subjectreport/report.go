// Package subjectreport words who was shown a subject as one page of HTML, to be sent to that person.
//
// The page has no pseudonym and no case's name: the first would undo a pseudonym for
// whoever reads it, and the second can tell of an inquiry or of someone else.
package subjectreport

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"scrim/adapters/operator"
	"scrim/audit/timetext"
	"scrim/pipeline/model/policy"
)

//go:embed report.html
var markup string

var page = template.Must(template.New("report").Funcs(template.FuncMap{
	"moment": func(t time.Time) string { return t.UTC().Format(timetext.Printed) },
}).Parse(markup))

// A Report is the answer to one request.
type Report struct {
	operator.Sightings
	ID       string // the subject's, as it was asked for
	Prepared time.Time
	// Named gives each recipient's principal beside their roles.
	Named bool
}

var forms = map[policy.Action]string{
	policy.Pass:         "As it is",
	policy.Scan:         "As text, with the personal details found in it replaced",
	policy.Generalise:   "Made less exact, such as a range",
	policy.Tokenise:     "Replaced by a code",
	policy.Pseudonymise: "Replaced by an invented value",
	policy.Redact:       "Blanked out",
	"":                  "Not recorded",
}

// reasons says why people see real values, by the start of the action's name. They need state no purpose.
var reasons = map[string]string{
	"task":       "Reviewing a proposed change to the record",
	"reidentify": "Finding out whom a pseudonym stands for",
	"reveal":     "Reading an agent's answer with real values",
	"conceal":    "Taking personal details out of a question for an agent",
}

// A use is who was shown something, and why.
type use struct {
	Recipient, Purpose string
	Person             bool
}

func recipient(s operator.Sighting) string {
	switch {
	case s.Tool == "":
		return "Not recorded"
	case s.Person:
		return "A person"
	}
	return "An AI agent"
}

func (r *Report) useOf(s operator.Sighting) use {
	family, _, _ := strings.Cut(s.Tool, ".")
	u := use{recipient(s), cmp.Or(s.Purpose, "Not recorded"), s.Person}
	if s.Person {
		u.Purpose = cmp.Or(reasons[family], "Checking and correcting records")
		if s.Purpose != "" {
			u.Purpose += " (" + s.Purpose + ")"
		}
	}
	if r.Named && s.Principal != "" {
		u.Recipient += ", " + s.Principal
	}
	if len(s.Roles) > 0 {
		u.Recipient += " (" + strings.Join(s.Roles, ", ") + ")"
	}
	return u
}

type (
	occasion struct {
		operator.Sighting
		Use use
	}
	useRow struct {
		use
		Times       int
		First, Last time.Time
	}
	showing  struct{ Name, To, Form string }
	fieldRow struct {
		showing
		Times  int
		AtMost bool
	}
	view struct {
		*Report
		Occasions          []occasion
		Uses               []*useRow
		Fields             []*fieldRow
		ByAgents, ByPeople int
	}
)

// Write writes the page, which loads nothing from elsewhere.
func (r *Report) Write(w io.Writer) error {
	v, uses := view{Report: r, Fields: r.fields()}, map[use]*useRow{}
	for _, s := range r.Calls {
		u := r.useOf(s)
		if uses[u] == nil {
			uses[u] = &useRow{use: u, First: s.Time}
			v.Uses = append(v.Uses, uses[u])
		}
		uses[u].Times++
		uses[u].Last, v.Occasions = s.Time, append(v.Occasions, occasion{s, u})
		if u.Person {
			v.ByPeople++
		} else {
			v.ByAgents++
		}
	}
	return page.Execute(w, v)
}

// fields has a row for each form in which each field was shown to agents, and to people.
func (r *Report) fields() []*fieldRow {
	rows := map[showing]*fieldRow{}
	for _, s := range r.Calls {
		names := s.Fields
		if s.FieldsUnknown {
			names = slices.Collect(maps.Keys(s.Treatments))
		}
		for _, name := range names {
			key := showing{name, recipient(s), forms[s.Treatments[name]]}
			if rows[key] == nil {
				rows[key] = &fieldRow{showing: key}
			}
			rows[key].Times++
			rows[key].AtMost = rows[key].AtMost || s.FieldsUnknown
		}
	}
	return slices.SortedFunc(maps.Values(rows), func(a, b *fieldRow) int {
		return cmp.Or(strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)), strings.Compare(a.Name, b.Name),
			strings.Compare(b.To, a.To), strings.Compare(a.Form, b.Form))
	})
}
