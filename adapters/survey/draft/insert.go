package draft

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// insertFields adds fields to one record of a configuration's text. It edits
// the text, since writing the YAML again would lose the author's layout.
func insertFields(text, entity, source string, fields []*field) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return "", err
	}
	record := document.Content[0]
	for _, key := range []string{"entities", entity, "records", source} {
		record = member(record, key)
	}
	mapping, nested := member(record, "fields"), false
	if mapping == nil && member(record, "<<") == nil {
		mapping, nested = record, true
	}
	if mapping == nil || mapping.Kind != yaml.MappingNode || mapping.Anchor != "" {
		return "", errors.New("its fields are shared through a YAML anchor, or are no mapping; add its new columns by hand")
	}
	lines, newline := strings.SplitAfter(text, "\n"), "\n"
	if strings.HasSuffix(lines[0], "\r\n") {
		newline = "\r\n"
	}
	if mapping.Style&yaml.FlowStyle != 0 {
		lines[mapping.Line-1] = insertInFlow(lines[mapping.Line-1], mapping.Column, fields, nested)
		return strings.Join(lines, ""), nil
	}
	last := mapping.Content[len(mapping.Content)-2]
	end, indent := endOfEntry(lines, last), strings.Repeat(" ", last.Column-1)
	var added []string
	if !strings.HasSuffix(lines[end-1], "\n") {
		added = append(added, newline)
	}
	if nested {
		added, indent = append(added, indent+"fields:"+newline), indent+"  "
	}
	for _, f := range fields {
		added = append(added, indent+f.entry()+newline)
	}
	return strings.Join(slices.Insert(lines, end, added...), ""), nil
}

// member returns what a mapping has under a key, or nil. A mapping that is shared has nothing of its own.
func member(mapping *yaml.Node, key string) *yaml.Node {
	if mapping == nil || mapping.Kind != yaml.MappingNode || mapping.Anchor != "" {
		return nil
	}
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}

// endOfEntry returns the number of the last line that belongs to a key of a block mapping.
func endOfEntry(lines []string, key *yaml.Node) int {
	end := key.Line
	for i := end; i < len(lines); i++ {
		content := strings.TrimSpace(lines[i])
		indent := len(lines[i]) - len(strings.TrimLeft(lines[i], " "))
		switch {
		case content == "":
		case indent >= key.Column, indent == key.Column-1 && strings.ContainsAny(content[:1], "-]}"):
			end = i + 1
		case content[0] != '#':
			return end
		}
	}
	return end
}

// insertInFlow puts fields first in the {…} that opens at a column of a line, where there is no room for comments.
func insertInFlow(line string, column int, fields []*field, nested bool) string {
	entries := make([]string, len(fields))
	for i, f := range fields {
		entries[i] = f.declaration()
	}
	text := strings.Join(entries, ", ")
	if nested {
		text = "fields: {" + text + "}"
	}
	characters := []rune(line)
	return string(characters[:column]) + text + ", " + string(characters[column:])
}
