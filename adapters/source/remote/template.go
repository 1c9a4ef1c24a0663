package remote

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"scrim/adapters/source/spec"
	"scrim/pipeline/model/record"
)

// A Template is text with placeholders for the parts of a key: {id} for a key of
// one field, or each field's own name.
type Template struct {
	literals []string // one more than parts
	parts    []int
}

// ParseTemplate reads the template given for a setting.
func ParseTemplate(setting, text string, key []string) (t Template, err error) {
	for {
		literal, rest, found := strings.Cut(text, "{")
		t.literals = append(t.literals, literal)
		if !found {
			return t, nil
		}
		name, after, closed := strings.Cut(rest, "}")
		part := slices.Index(key, name)
		if name == "id" && len(key) == 1 {
			part = 0
		}
		if part < 0 || !closed {
			return t, fmt.Errorf("%s: has a placeholder that is not the key; use {id}, or {%s}", setting, strings.Join(key, "} and {"))
		}
		t.parts, text = append(t.parts, part), after
	}
}

// Expand fills in a key, passing each part through escape. Between single
// quotes, as in OData's Customers('{id}'), a quote in the key is written twice.
func (t Template) Expand(key []string, escape func(string) string) string {
	text := t.literals[0]
	for i, part := range t.parts {
		id := key[part]
		if strings.Contains(id, "'") && quotes(t.literals[:i+1])%2 == 1 && quotes(t.literals[i+1:]) > 0 {
			id = strings.ReplaceAll(id, "'", "''")
		}
		text += escape(id) + t.literals[i+1]
	}
	return text
}

func quotes(literals []string) int {
	text := strings.Join(literals, " ")
	return strings.Count(text, "'") + strings.Count(text, "%27")
}

// Arguments builds the requests of a service that takes a JSON object.
type Arguments struct {
	names     []string
	templates []Template
	list      []Parameter
}

// NewArguments reads a location's arguments. By default the key goes under its own name.
func NewArguments(at spec.Location, key []string) (a Arguments, err error) {
	if len(at.Arguments) == 0 {
		for i, field := range key {
			a.names, a.templates = append(a.names, field), append(a.templates, Template{[]string{"", ""}, []int{i}})
		}
	}
	sendsKey := len(at.Arguments) == 0
	for _, name := range slices.Sorted(maps.Keys(at.Arguments)) {
		t, err := ParseTemplate("arguments."+name, at.Arguments[name], key)
		if err != nil {
			return a, err
		}
		a.names, a.templates, sendsKey = append(a.names, name), append(a.templates, t), sendsKey || t.parts != nil
	}
	if !sendsKey {
		return a, fmt.Errorf(`arguments: none holds the key; write one as %s: "{id}"`, a.names[0])
	}
	if at.Search != nil {
		for _, name := range slices.Sorted(maps.Keys(at.Search.Arguments)) {
			a.list = append(a.list, Parameter{Name: name, Value: record.StringValue(at.Search.Arguments[name])})
		}
	}
	return a, nil
}

// Get returns the arguments that ask for one key.
func (a Arguments) Get(key []string) []Parameter {
	parameters := make([]Parameter, len(a.names))
	for i, name := range a.names {
		text := a.templates[i].Expand(key, func(id string) string { return id })
		parameters[i] = Parameter{Name: name, Value: record.StringValue(text), Sought: a.templates[i].parts != nil}
	}
	return parameters
}

// List returns the arguments that ask for a page.
func (a Arguments) List(r PageRequest) []Parameter { return slices.Concat(a.list, r.Parameters) }

// Object writes parameters as a JSON object. Of two with one name, the first counts.
func Object(parameters []Parameter) []byte {
	var names []string
	var values []record.Value
	for _, p := range parameters {
		if !slices.Contains(names, p.Name) {
			names, values = append(names, p.Name), append(values, p.Value)
		}
	}
	return record.AppendJSON(nil, record.ObjectValue(names, values))
}
