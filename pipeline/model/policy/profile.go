package policy

import (
	"cmp"

	"scrim/pipeline/privacy/normalise"
)

// DefaultProfile is the profile of a caller whose roles and purpose name none.
const DefaultProfile = "DEFAULT"

// STRICT releases public fields and pseudonyms of people, and nothing else,
// whatever single fields ask for.
var builtInProfiles = Ordered[Ordered[Action]]{
	{DefaultProfile, nil},
	{"STRICT", Ordered[Action]{
		{string(FreeText), Redact}, {string(PII), Pseudonymise}, {string(Address), Redact},
		{string(Contact), Redact}, {string(Financial), Redact}, {string(GovernmentID), Redact},
		{string(Confidential), Redact}, {string(Credential), Remove}, {string(SpecialCategory), Remove},
	}},
}

func (p *Policy) profile(name string) (Ordered[Action], bool) {
	if profile, ok := builtInProfiles.Get(name); ok {
		return profile, true
	}
	return p.Spec.Profiles.Get(name)
}

// action decides what is done with a field under some profiles. Where the field
// and a profile both choose, or several profiles apply, the strictest wins.
func (p *Policy) action(f *Field, profiles []string) Action {
	if f.Target != nil {
		return Pseudonymise
	}
	var action Action
	for _, name := range profiles {
		profile, _ := p.profile(name)
		byClass, _ := profile.Get(string(f.Class))
		byNamespace, _ := profile.Get(string(f.Namespace))
		action = stricter(action, cmp.Or(stricter(f.Action, cmp.Or(byNamespace, byClass)), f.Class.defaultAction()))
	}
	if action == Pseudonymise && !Synthetic(f.Namespace) {
		return Redact
	}
	return action
}

// Synthetic reports whether values of a namespace have a synthetic form.
func Synthetic(namespace normalise.Namespace) bool {
	switch namespace {
	case normalise.PersonName, normalise.PersonFirstName, normalise.PersonLastName, normalise.OrganisationName,
		normalise.Address, normalise.Email, normalise.Phone, normalise.DateOfBirth:
		return true
	}
	return false
}
