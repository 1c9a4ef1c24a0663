package draft

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
)

// Schemas that refer to each other would otherwise unfold without end.
const (
	deepestPath = 6
	mostFields  = 500
)

var recordPath = regexp.MustCompile(`^([^{}]*/([^{}/]+))(/|\('?)\{([^{}]+)\}(/|\.json|'?\))?$`)

// resourceAt returns the table for a path such as /customers/{id} or /Customers('{id}'), or nil for another kind of path.
func resourceAt(o *origin, paths *openapi3.Paths, path string) (*table, error) {
	m := recordPath.FindStringSubmatch(path)
	body := replyOf(paths.Value(path))
	if m == nil || body == nil {
		return nil, nil
	}
	collection, parameter, suffix := m[1], m[4], m[5]
	t := &table{origin: o, name: m[2], documented: path, documents: true}
	t.at.Path = collection + m[3] + "{id}" + suffix
	key := t.keyIn(body, parameter)
	if key == "" || len(propertiesOf(body)) <= 3 {
		for name, inner := range sorted(propertiesOf(body)) {
			if innerKey := t.keyIn(inner, parameter); innerKey != "" && (key == "" || name == "data") {
				t.at.Envelope, body, key = name, inner, innerKey
				break
			}
		}
	}
	if key == "" {
		return nil, errors.New("its reply has no field that holds {" + parameter + "}")
	}
	t.addSchema(nil, body, nil)
	if t.key = t.columns([]string{key}); t.key == nil {
		return nil, errors.New("its id is not a plain field")
	}
	t.PrimaryKey = []string{key}
	for _, list := range []string{collection + suffix, collection} {
		if item := paths.Value(list); t.at.Search == nil && item != nil {
			t.at.Search = t.searchAt(list, item)
		}
	}
	if t.at.Search == nil {
		t.remark("The API has no list of these, so they can be read by id but not searched.")
	}
	return t, nil
}

func sorted(schemas map[string]*openapi3.Schema) func(func(string, *openapi3.Schema) bool) {
	return func(yield func(string, *openapi3.Schema) bool) {
		for _, name := range slices.Sorted(maps.Keys(schemas)) {
			if !yield(name, schemas[name]) {
				return
			}
		}
	}
}

// replyOf returns the schema of a successful GET's JSON.
func replyOf(item *openapi3.PathItem) *openapi3.Schema {
	if item.Get == nil || item.Get.Responses == nil {
		return nil
	}
	response := item.Get.Responses.Status(200)
	if response == nil {
		response = item.Get.Responses.Default()
	}
	if response == nil || response.Value == nil {
		return nil
	}
	for _, kind := range slices.Sorted(maps.Keys(response.Value.Content)) {
		if media := response.Value.Content[kind]; (strings.Contains(kind, "json") || kind == "*/*") && media != nil && media.Schema != nil {
			return media.Schema.Value
		}
	}
	return nil
}

// variants lists a schema and all that it is composed of.
func variants(s *openapi3.Schema) []*openapi3.Schema {
	all := []*openapi3.Schema{s}
	for i := 0; i < len(all); i++ {
		for _, ref := range slices.Concat(all[i].AllOf, all[i].OneOf, all[i].AnyOf) {
			if ref.Value != nil && !slices.Contains(all, ref.Value) {
				all = append(all, ref.Value)
			}
		}
	}
	return all
}

func propertiesOf(s *openapi3.Schema) map[string]*openapi3.Schema {
	properties := map[string]*openapi3.Schema{}
	for _, v := range variants(s) {
		for name, ref := range v.Properties {
			if ref.Value != nil && !ref.Value.WriteOnly && name != "" {
				properties[name] = ref.Value
			}
		}
	}
	return properties
}

func itemsOf(s *openapi3.Schema) *openapi3.Schema {
	for _, v := range variants(s) {
		if v.Items != nil {
			return v.Items.Value
		}
	}
	return nil
}

// scalarOf returns the type and format of a schema that allows a scalar, or "".
func scalarOf(s *openapi3.Schema) (query.Type, string) {
	for _, v := range variants(s) {
		for _, kind := range []query.Type{query.TypeString, query.TypeInteger, query.TypeNumber, query.TypeBoolean} {
			switch {
			case !v.Type.Includes(string(kind)):
			case v.Format == "date":
				return query.TypeDate, ""
			case v.Format == "date-time":
				return query.TypeDateTime, ""
			default:
				return kind, v.Format
			}
		}
	}
	return "", ""
}

// keyIn returns the property that holds a path's parameter.
func (t *table) keyIn(s *openapi3.Schema, parameter string) (key string) {
	isID := classify.IsID(parameter) || snake(parameter) == inflect(words(t.name), singular) // as in /customers/{customer}
	for name := range sorted(propertiesOf(s)) {
		if snake(name) == snake(parameter) {
			return name
		}
		if isID && (key == "" && t.isOwnID(name) || strings.EqualFold(name, "id")) {
			key = name
		}
	}
	return key
}

func (t *table) addSchema(path policy.Path, s *openapi3.Schema, above []*openapi3.Schema) {
	path, properties, items := slices.Clip(path), propertiesOf(s), itemsOf(s)
	kind, format := scalarOf(s)
	switch nested := len(properties) > 0 || items != nil; {
	case slices.Contains(above, s) || len(path) > deepestPath || len(t.fields) >= mostFields:
		t.remark("Fields that repeat an outer schema, or lie very deep, are left out.")
	case nested == (kind != ""):
		t.remark(path.String() + " is left out: the document gives it no shape, or several.")
	case items != nil:
		t.addSchema(append(path, policy.Each), items, append(above, s))
	case nested:
		for name, inner := range sorted(properties) {
			t.addSchema(append(path, name), inner, append(above, s))
		}
	default:
		f := &classify.Field{Path: path, Type: kind}
		if slices.Contains([]string{"email", "password", "ipv4", "ipv6", "phone"}, format) {
			f.Hint = format
		}
		t.fields = append(t.fields, &field{Field: f})
	}
}
