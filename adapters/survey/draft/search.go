package draft

import (
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"scrim/adapters/source/spec"
	"scrim/pipeline/model/query"
)

// queryParameters are those of one operation, by their names in snake case.
type queryParameters map[string]*openapi3.Parameter

// named returns the name, as the API spells it, of the first of names that it takes.
func (q queryParameters) named(names string) string {
	for name := range strings.FieldsSeq(names) {
		if p := q[name]; p != nil {
			return p.Name
		}
	}
	return ""
}

// searchAt describes a GET that lists the table's records, or is nil.
func (t *table) searchAt(path string, item *openapi3.PathItem) *spec.Search {
	body := replyOf(item)
	if body == nil {
		return nil
	}
	envelope, found := t.listIn(body)
	if !found {
		return nil
	}
	parameters := queryParameters{}
	for _, ref := range slices.Concat(item.Parameters, item.Get.Parameters) {
		if p := ref.Value; p != nil && p.In == openapi3.ParameterInQuery {
			if p.Required && t.column(p.Name) != nil {
				return nil // it lists only by that field
			}
			parameters[snake(p.Name)] = p
		}
	}
	s := &spec.Search{Path: path, Envelope: envelope, Parameters: map[string]string{}}
	t.setPaging(s, body, parameters)
	if s.Paging != "" {
		s.SizeParameter = parameters.named("limit per_page page_size size max_results count top")
	}
	if s.Paging == spec.PagingLink && snake(s.SizeParameter) == "top" {
		s.SizeParameter = "" // OData's $top limits the whole list, not a page
	}
	for _, f := range t.fields {
		name := parameters.named(snake(f.Path.String()))
		if name != "" && len(f.Path) == 1 && name != s.PageParameter && name != s.SizeParameter {
			s.Parameters[f.Path[0]] = name
		}
	}
	return s
}

// listIn returns where a reply lists the table's records.
func (t *table) listIn(body *openapi3.Schema) (envelope string, found bool) {
	if entries := propertiesOf(body)["entry"]; entries != nil && itemHas(entries, "resource") { // a FHIR bundle
		return "entry[].resource", true
	}
	key := t.key[0].Name()
	envelope = pathTo(body, func(_ string, inner *openapi3.Schema) bool { return itemHas(inner, key) })
	return envelope, envelope != "" || itemHas(body, key)
}

func itemHas(list *openapi3.Schema, property string) bool {
	return itemsOf(list) != nil && propertiesOf(itemsOf(list))[property] != nil
}

// setPaging chooses the way of paging by the usual names of its parameter and of the reply's members.
func (t *table) setPaging(s *spec.Search, body *openapi3.Schema, parameters queryParameters) {
	links := pathTo(body, func(name string, inner *openapi3.Schema) bool {
		return strings.HasPrefix(name, "link") && (itemHas(inner, "relation") || itemHas(inner, "rel"))
	})
	next := pathTo(body, func(name string, inner *openapi3.Schema) bool {
		kind, _ := scalarOf(inner)
		isCursor := slices.Contains(words(name), "cursor") && !strings.HasPrefix(name, "prev")
		return kind == query.TypeString && (slices.Contains(words(name), "next") || isCursor)
	})
	cursor := parameters.named("cursor after page_token next_token continuation_token")
	after := parameters.named("starting_after start_after after_id since_id")
	offset, page := parameters.named("offset skip start"), parameters.named("page page_number")
	switch {
	case cursor != "" && next != "":
		s.Paging, s.PageParameter, s.Next = spec.PagingCursor, cursor, next
	case links != "" && offset+page == "", propertiesOf(body)["entry"] != nil && links != "":
		s.Paging, s.Next = spec.PagingLink, links
	case after != "":
		s.Paging, s.PageParameter, s.Next = spec.PagingAfter, after, t.key[0].Name()
	case offset != "":
		s.Paging, s.PageParameter = spec.PagingOffset, offset
	case page != "":
		s.Paging, s.PageParameter, s.FirstPage = spec.PagingPage, page, firstPage(parameters[snake(page)])
	case next != "":
		s.Paging, s.Next = spec.PagingLink, next
	}
}

// firstPage is the page that the document says is given by default, or else a lowest page of 1.
// A lowest page of 0 often says only that the number is unsigned.
func firstPage(p *openapi3.Parameter) *int {
	if p.Schema == nil || p.Schema.Value == nil {
		return nil
	}
	schema := p.Schema.Value
	if n, ok := schema.Default.(float64); ok && (n == 0 || n == 1) {
		return new(int(n))
	}
	if schema.Min != nil && *schema.Min == 1 {
		return new(1)
	}
	return nil
}

// pathTo finds a property at the top of a schema, or one level down.
func pathTo(s *openapi3.Schema, wanted func(name string, s *openapi3.Schema) bool) string {
	for name, inner := range sorted(propertiesOf(s)) {
		if wanted(name, inner) {
			return name
		}
	}
	for outer, object := range sorted(propertiesOf(s)) {
		for name, inner := range sorted(propertiesOf(object)) {
			if wanted(name, inner) {
				return outer + "." + name
			}
		}
	}
	return ""
}
