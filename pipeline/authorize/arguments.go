package authorize

import (
	"cmp"
	"slices"
	"strings"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/tool"
)

// Limits on arguments.
const (
	defaultLimit     = 30
	maxLimit         = 1000
	maxOffset        = 10_000_000
	maxIDBytes       = 1024
	maxValueBytes    = 16 << 10
	maxConditions    = 1000
	maxFilterDepth   = 8
	maxSort          = 8
	maxFields        = 1000
	maxRelations     = 32
	maxRelationDepth = 6
	maxChanges       = 100
)

// reserved names would say who the caller is. They are recorded and never read.
var reserved = []string{"principalId", "scopeId", "scopeType", "purpose", "caseId", "profile", "capabilities"}

// A reader turns arguments into a tool.Request and value-free facts. It checks
// names against the whole model; whether the caller may use them is decided later.
type reader struct {
	shared *pipeline.Shared
	tool   *tool.Tool
	access *policy.Access
	inCase *cases.Case

	facts   *event.Request
	request tool.Request
	entity  *policy.Entity
	view    *policy.View
}

// read stops at the first defect.
func (r *reader) read(request *pipeline.Request) defect {
	r.request.Mode = tool.Sync
	if request.Method != tool.CallTool {
		r.request.ID = record.StringValue(strings.ToValidUTF8(request.Name, ""))
		return ""
	}
	var arguments record.Value
	if len(request.Arguments) > 0 {
		var err error
		if arguments, err = record.Parse(request.Arguments); err != nil {
			return badSyntax
		}
	}
	if arguments.Held() {
		var ok bool
		if arguments, ok = structured(arguments, record.Object); !ok {
			return badSyntax
		}
	}
	complete := true
	for _, name := range arguments.Keys() {
		if i := slices.Index(reserved, name); i >= 0 {
			r.facts.Reserved = append(r.facts.Reserved, reserved[i])
		} else if !slices.Contains(r.tool.Arguments, name) {
			complete = false
		}
	}
	if !complete || slices.ContainsFunc(r.tool.Arguments[:r.tool.Required], func(name string) bool { return !arguments.At(name).Held() }) {
		return badArguments
	}
	for _, argument := range readers {
		if slices.Contains(r.tool.Arguments, argument.name) {
			if d := argument.read(r, arguments.At(argument.name)); d != "" {
				return d
			}
		}
	}
	return ""
}

// readers has every argument of every tool. Those that hold names come in the
// order in which unseen checks them.
var readers = []struct {
	name string
	read func(*reader, record.Value) defect
}{
	{"entityType", (*reader).readEntityType},
	{"entity", (*reader).readEntity},
	{"subjectId", (*reader).readID},
	{"id", (*reader).readID},
	{"jobId", (*reader).readStoredID},
	{"taskId", (*reader).readStoredID},
	{"draftId", (*reader).readStoredID},
	{"relations", (*reader).readRelations},
	{"filter", (*reader).readFilter},
	{"sort", (*reader).readSort},
	{"fields", (*reader).readFields},
	{"changes", (*reader).readChanges},
	{"jsonPath", (*reader).readJSONPath},
	{"pagination", (*reader).readPagination},
	{"limit", (*reader).readLimit},
	{"execution", (*reader).readExecution},
	{"query", (*reader).readTerm},
	{"reason", (*reader).readReason},
	{"provenance", func(r *reader, v record.Value) defect { return readFlag(v, &r.request.Provenance) }},
	{"assignedToMe", func(r *reader, v record.Value) defect { return readFlag(v, &r.request.Mine) }},
	{"fromClosed", func(r *reader, v record.Value) defect { return readFlag(v, &r.request.Closed) }},
}

func unless(ok bool, d defect) defect {
	if ok {
		return ""
	}
	return d
}

func readFlag(v record.Value, into *bool) defect {
	var ok bool
	*into, ok = flag(v)
	return unless(ok, badFlag)
}

func (r *reader) readEntityType(v record.Value) defect {
	if !v.Held() {
		return ""
	}
	if v.Kind() != record.String {
		return badArguments
	}
	return cmp.Or(r.setEntity(v), r.setView(policy.DefaultView))
}

func (r *reader) setEntity(name record.Value) defect {
	if r.entity = r.shared.Policy.Entity(name.Reveal()); r.entity == nil {
		return badEntity
	}
	r.request.Entity = r.entity.Name
	return ""
}

func (r *reader) setView(name string) defect {
	if r.entity == nil {
		return badEntity
	}
	if r.view = r.entity.View(name); r.view == nil {
		return badView
	}
	r.request.View, r.facts.View = r.view.Name, r.view.Name
	return ""
}

func (r *reader) readEntity(v record.Value) defect {
	if !v.Held() || v.Kind() == record.String && !strings.HasPrefix(strings.TrimSpace(v.Reveal()), "{") {
		return r.readEntityType(v)
	}
	// The listing tools' label and description come back when an entry is passed on whole.
	v, ok := object(v, "name", "type", "view", "source", "label", "description")
	if !ok || v.At("name").Kind() != record.String {
		return badReference
	}
	if d := r.setEntity(v.At("name")); d != "" {
		return d
	}
	source, view := v.At("source"), v.At("view").Reveal()
	layer, ok := word(v.At("type"), "", "master", "instance")
	instance := layer == "instance" || layer == "" && source.Reveal() != ""
	switch {
	case !ok, !instance && source.Reveal() != "":
		return badReference
	case !instance:
		return r.setView(cmp.Or(view, policy.DefaultView))
	}
	holder := r.sourceNamed(source)
	if source.Reveal() == "" && len(r.entity.Records) == 1 {
		holder = r.entity.Records[0]
	}
	if holder == nil {
		return badSource
	}
	r.view, r.request.Source, r.facts.Source = holder.View, holder.Source, holder.Source
	return ""
}

func (r *reader) names() pipeline.Names {
	return r.shared.Names(r.access, pseudonym.New(r.inCase.Key()))
}

func (r *reader) sourceNamed(name record.Value) *policy.Record {
	names := r.names()
	return names.Record(r.entity, name.Reveal())
}

func (r *reader) readID(v record.Value) defect {
	if !v.Held() {
		return ""
	}
	if r.entity == nil {
		return badID
	}
	id := record.ID(r.composed(v))
	r.request.ID = record.StringValue(id)
	r.noteID(r.entity, id)
	return unless(id != "" && len(id) <= maxIDBytes && v.Kind() != record.Bool, badID)
}

// noteID records that a real id of an entity was typed, unless id is a pseudonym.
func (r *reader) noteID(e *policy.Entity, id string) {
	if _, isPseudonym := pseudonym.Handle(id); !isPseudonym && !slices.Contains(r.facts.RealIDs, e.Name) {
		r.facts.RealIDs = append(r.facts.RealIDs, e.Name)
	}
}

// composed returns the parts of a composite key as one id, and any other value as it is.
func (r *reader) composed(v record.Value) record.Value {
	if r.entity.KeyParts() > 1 {
		if parts, ok := structured(v, record.Array); ok {
			return record.StringValue(record.CompositeID(parts.Items()))
		}
	}
	return v
}

func (r *reader) readStoredID(v record.Value) defect {
	r.request.ID = record.StringValue(v.Reveal())
	return unless(v.Scalar() && len(v.Reveal()) <= maxIDBytes, badID)
}

func (r *reader) readRelations(v record.Value) defect {
	paths, ok := list(v, maxRelations)
	if !ok {
		return badRelation
	}
	for _, path := range paths {
		relations, whole := resolve(r.entity, path.Reveal())
		if !whole {
			return badRelation
		}
		r.facts.Relations = append(r.facts.Relations, path.Reveal()) // by now, only the policy's names
		branches := &r.request.Relations
		for _, relation := range relations {
			i := slices.IndexFunc(*branches, func(b tool.Branch) bool { return b.Name == relation.Name })
			if i < 0 {
				i, *branches = len(*branches), append(*branches, tool.Branch{Name: relation.Name})
			}
			branches = &(*branches)[i].Next
		}
	}
	return ""
}

func (r *reader) readJSONPath(v record.Value) defect {
	if !v.Held() || v.Kind() == record.String && v.Reveal() == "" {
		return ""
	}
	_, ok := tool.ParsePath(v.Reveal())
	r.request.JSONPath = v
	return unless(ok, badPath)
}

func (r *reader) readChanges(v record.Value) defect {
	changes, ok := list(v, maxChanges)
	if !ok || len(changes) == 0 || r.view != r.entity.Views[0] {
		return badChange
	}
	for _, item := range changes {
		item, ok := object(item, "field", "value", "source")
		if !ok {
			return badChange
		}
		l := r.leaf(item.At("field"))
		if l == nil || l.Attribute == nil {
			return badField
		}
		repeated := slices.Contains(r.facts.Fields, l.Name)
		r.facts.Fields = append(r.facts.Fields, l.Name)
		change, source := tool.Change{Field: l.Name, Value: item.At("value")}, item.At("source")
		switch {
		case repeated, len(l.Inner) > 0, l.Target() != nil, slices.ContainsFunc(l.Fields, (*policy.Field).IsKey):
			return badChange
		case source.Held():
			holder := r.sourceNamed(source)
			if holder == nil || l.In(holder) == nil || change.Value.Held() {
				return badChange
			}
			change.Source = holder.Source
		case !change.Value.Scalar() && change.Value.Kind() != record.Null, len(change.Value.Reveal()) > maxValueBytes,
			pseudonym.IsStandIn(change.Value.Reveal()):
			return badChange
		}
		r.request.Changes = append(r.request.Changes, change)
	}
	return ""
}

func (r *reader) readReason(v record.Value) defect {
	r.request.Reason = record.StringValue(v.Reveal())
	return unless((!v.Held() || v.Scalar()) && len(v.Reveal()) <= maxValueBytes, badChange)
}
