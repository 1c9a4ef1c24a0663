package classify

import (
	"slices"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A Field is a column, or a path to scalars in a document, with a sample of its distinct values.
type Field struct {
	Path   policy.Path
	Type   query.Type
	Hint   string // more words about it, such as an API's format
	Refers string // the table that its foreign key leads to
	Values []record.Value
}

// Name returns the last name in the field's path.
func (f *Field) Name() string {
	for _, step := range slices.Backward(f.Path) {
		if step != policy.Each {
			return step
		}
	}
	return ""
}

// mostMembers is how many different keys an object can have before they are taken for data.
const mostMembers = 1000

// A Shape is what was seen at one place in any number of documents. The zero value is ready.
type Shape struct {
	seen, objects int
	scalars       distinct
	element       *Shape
	names         []string
	members       map[string]*Shape
}

// Add takes the next value at that place.
func (s *Shape) Add(v record.Value) {
	s.seen++
	switch v.Kind() {
	case record.Absent, record.Null:
	case record.Array:
		if s.element == nil {
			s.element = new(Shape)
		}
		for _, item := range v.Items() {
			s.element.Add(item)
		}
	case record.Object:
		if s.objects++; s.members == nil {
			s.members = map[string]*Shape{}
		}
		for i, key := range v.Keys() {
			if s.members[key] == nil && len(s.names) > mostMembers {
				continue
			} else if s.members[key] == nil {
				s.names, s.members[key] = append(s.names, key), new(Shape)
			}
			s.members[key].Add(v.Items()[i])
		}
	default:
		s.scalars.add(v)
	}
}

// KeysAreData reports whether the keys of some objects behave as data does:
// there are several, and hardly any is a known word or comes twice.
func KeysAreData(keys []string, times func(key string) int, objects int) bool {
	once := 0
	for _, key := range keys {
		if times(key) == 1 && !read(key).has(anySense) {
			once++
		}
	}
	return objects > 2 && once > 2 && 2*once > len(keys)
}

// isMap reports whether an object's keys are not the names of fields.
func (s *Shape) isMap() bool {
	return s.names == nil || len(s.names) > mostMembers || slices.ContainsFunc(s.names, func(key string) bool { return !Printable(key) }) ||
		KeysAreData(s.names, func(key string) int { return s.members[key].seen }, s.objects)
}

// Fields lists the paths to scalars in some values that lie at a path. Irregular
// are the places that cannot be declared: those of more than one shape, and
// objects whose keys are data.
func Fields(at policy.Path, values []record.Value) (fields []*Field, irregular []policy.Path) {
	var root Shape
	for _, v := range values {
		root.Add(v)
	}
	return root.Fields(at)
}

// Fields is the function Fields, of all the values that were added.
func (s *Shape) Fields(at policy.Path) (fields []*Field, irregular []policy.Path) {
	var walk func(s *Shape, path policy.Path)
	walk = func(s *Shape, path policy.Path) {
		path = slices.Clip(path)
		switch mixed := s.scalars.seen != nil && (s.element != nil || s.members != nil) || s.element != nil && s.members != nil; {
		case mixed || s.members != nil && s.isMap() || len(path) >= record.MaxDepth-1:
			irregular = append(irregular, path)
		case s.element != nil && s.element.seen == 0: // of unknown shape, so a declaration could refuse calls
			irregular = append(irregular, path)
		case s.element != nil:
			walk(s.element, append(path, policy.Each))
		case s.members != nil:
			for _, name := range s.names {
				walk(s.members[name], append(path, name))
			}
		default:
			fields = append(fields, &Field{Path: path, Values: s.scalars.values})
		}
	}
	walk(s, at)
	return fields, irregular
}
