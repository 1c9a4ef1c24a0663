package task

import (
	"cmp"
	"net/mail"
	"slices"
	"strings"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
)

// Misfit says what a change's field holds, such as "a date", if the value that an agent typed
// for it is not one. It is empty if the value fits, or nothing is known of the field's form.
func (r Reading) Misfit(c Change) string {
	l := r.Entity.Leaf(c.Field)
	if l == nil || !c.Typed || c.After.Value.Kind() == record.Null || len(l.Inner) > 0 {
		return ""
	}
	f := l.Fields[max(0, slices.IndexFunc(l.Fields, func(f *policy.Field) bool { return f.Record.Source == c.After.Source }))]
	kind := cmp.Or(f.Type, r.Types[f.Record][f.Path.Column()], typeOf(c.Before.Value))
	if holds, fits := check(f, kind, c.After.Value); !fits {
		return holds
	}
	return ""
}

// typeOf tells a field's type by one of its values, for a source that does not describe its fields.
func typeOf(v record.Value) query.Type {
	switch _, date := query.Instant(v.Reveal()); {
	case v.Kind() == record.Number:
		return query.TypeNumber
	case v.Kind() == record.Bool:
		return query.TypeBoolean
	case date:
		return query.TypeDate
	}
	return ""
}

func check(f *policy.Field, kind query.Type, v record.Value) (holds string, fits bool) {
	switch text := v.Reveal(); {
	case f.Layout != "", f.Namespace == normalise.DateOfBirth, kind == query.TypeDate, kind == query.TypeDateTime:
		_, iso := query.Instant(text)
		_, written := normalise.Date(text, f.Form)
		return "a date", iso || written
	case f.Namespace == normalise.Email:
		address, err := mail.ParseAddress(text)
		return "an e-mail address", err == nil && address.Name == ""
	case f.Namespace == normalise.Phone:
		_, fits = normalise.ParsePhone(text, f.Form)
		return "a phone number", fits
	case kind == query.TypeInteger:
		return "a whole number", record.IsNumber(text) && !strings.ContainsAny(text, ".eE")
	case kind == query.TypeNumber:
		return "a number", record.IsNumber(text)
	case kind == query.TypeBoolean:
		return "true or false", slices.Contains([]string{"true", "false", "1", "0"}, strings.ToLower(text))
	}
	return "", true
}
