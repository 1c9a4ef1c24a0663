package policy

import (
	"errors"
	"slices"
	"strings"

	"scrim/pipeline/model/record"
)

// Each is the step of a Path into every element of an array.
const Each = "[]"

// A Path leads into a document. It is written with "." between names and "[]"
// after an array; a backslash makes the next character part of a name.
type Path []string

// ParsePath reads the written form of a path.
func ParsePath(text string) (Path, error) {
	var path Path
	for rest := text; ; {
		var name strings.Builder
		for rest != "" && rest[0] != '.' && !strings.HasPrefix(rest, Each) {
			if rest[0] == '\\' && len(rest) > 1 {
				rest = rest[1:]
			}
			name.WriteByte(rest[0])
			rest = rest[1:]
		}
		path = append(path, name.String())
		for ; strings.HasPrefix(rest, Each); rest = rest[len(Each):] {
			path = append(path, Each)
		}
		switch {
		case name.Len() == 0 || name.String() == Each || rest != "" && rest[0] != '.' || len(path) >= record.MaxDepth:
			return nil, errors.New(`is not a field path; write names with "." between them and "[]" after an array, and "\." for a dot inside a name`)
		case rest == "":
			return path, nil
		}
		rest = rest[1:]
	}
}

var escaper = strings.NewReplacer(`\`, `\\`, `.`, `\.`, Each, `\`+Each)

// String returns the written form.
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		switch {
		case step == Each:
			text.WriteString(Each)
		case i > 0:
			text.WriteString("." + escaper.Replace(step))
		default:
			text.WriteString(escaper.Replace(step))
		}
	}
	return text.String()
}

// Column returns the name by which a source can be asked to filter on the path,
// or "" where it leads into an array or has a dot inside one of several names.
func (p Path) Column() string {
	if len(p) > 1 && slices.ContainsFunc(p, func(step string) bool { return step == Each || strings.Contains(step, ".") }) {
		return ""
	}
	return strings.Join(p, ".")
}

// split cuts p before its first array.
func (p Path) split() (outer, inner Path) {
	if i := slices.Index(p, Each); i >= 0 {
		return p[:i], p[i:]
	}
	return p, nil
}
