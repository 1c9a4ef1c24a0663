// Package arguments reads a call's arguments into the policy's own names, raw values and
// value-free facts. It checks names against the whole model; whether the caller may use them
// is decided afterwards, from the facts.
package arguments

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"scrim/audit/event"
	"scrim/pipeline/decide"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/pseudonym"
)

// Limits on arguments.
const (
	MaxValueBytes = 16 << 10
	maxIDBytes    = 1024
)

// Name is the one argument of a method that is no tool: the name of the prompt, or the resource's URI.
const Name = "name"

// reserved names would say who the caller is. They are recorded and never read.
var reserved = []string{"principalId", "scopeId", "scopeType", "purpose", "caseId", "profile", "capabilities"}

// A Reader reads the arguments of one call. It keeps the first defect, after which every
// argument reads as absent, so an operation need not check between them.
type Reader struct {
	*engine.Call
	Facts *event.RequestFacts
	Mode  engine.Mode

	arguments   record.Value
	optional    []string
	hint        string // for Facts.Defect
	nameHint    string // for the first name that does not exist, or is hidden
	typedEntity string
	conditions  int
}

// New returns a Reader with no arguments yet.
func New(call *engine.Call, facts *event.RequestFacts) *Reader {
	return &Reader{Call: call, Facts: facts, Mode: engine.Sync}
}

// OpenName gives the reader the one argument Name.
func (r *Reader) OpenName(name string) {
	r.arguments = record.ObjectValue([]string{Name}, []record.Value{record.StringValue(strings.ToValidUTF8(name, ""))})
}

// Open gives the reader a tool's arguments, which must have the required names and may have the optional ones.
func (r *Reader) Open(text []byte, required, optional []string) {
	r.optional = optional
	ok := true
	if len(text) > 0 {
		var err error
		r.arguments, err = record.Parse(text)
		ok = err == nil
	}
	if r.arguments.Held() {
		r.arguments, ok = structured(r.arguments, record.Object)
	}
	if !r.Require(ok, "syntax", "The arguments must be one JSON object, with no key repeated and nested at most 64 deep.") {
		return
	}
	for _, name := range r.arguments.Keys() {
		if i := slices.Index(reserved, name); i >= 0 {
			r.Facts.Reserved = append(r.Facts.Reserved, reserved[i])
		} else {
			ok = ok && (slices.Contains(required, name) || slices.Contains(optional, name))
		}
	}
	if !ok || slices.ContainsFunc(required, func(name string) bool { return !r.arguments.At(name).Held() }) {
		r.Require(false, "arguments", signatureHint(required, optional))
	}
}

// Require notes a defect unless ok, and reports whether there has been none so far.
// The hint must repeat nothing that the caller typed. The defects of package decide need none.
func (r *Reader) Require(ok bool, defect decide.Defect, hint string) bool {
	if !ok && r.Facts.Defect == "" {
		r.Facts.Defect, r.hint = string(defect), hint
	}
	return r.Facts.Defect == ""
}

// Value returns an argument as it was sent. An optional one that is empty is absent, since some clients always send them.
func (r *Reader) Value(name string) record.Value {
	if r.Facts.Defect != "" || !present(r.arguments.At(name)) && slices.Contains(r.optional, name) {
		return record.Value{}
	}
	return r.arguments.At(name)
}

// Flag reads true or false.
func (r *Reader) Flag(name string) bool {
	set, ok := flag(r.Value(name))
	r.Require(ok, "flag", "provenance, assignedToMe and fromClosed are true or false.")
	return set
}

// EntityType reads the name of an entity, and aims the call at its golden record.
func (r *Reader) EntityType(name string) {
	v := r.Value(name)
	if v.Held() && r.Require(v.Kind() == record.String, "arguments", "An entity's name is a string.") && r.setEntity(v) {
		r.setView(policy.DefaultView)
	}
}

func (r *Reader) setEntity(name record.Value) bool {
	r.Entity, r.typedEntity = r.Policy.Entity(name.Reveal()), name.Reveal()
	if !r.Require(r.Entity != nil, decide.BadEntity, "") {
		return false
	}
	r.Target.Entity = r.Entity.Name
	return true
}

func (r *Reader) setView(name string) {
	r.View = r.Entity.View(name)
	if r.Require(r.View != nil, decide.BadView, "") {
		r.Target.View, r.Facts.View = r.View.Name, r.View.Name
	}
}

const referenceHint = `Write entity as {"name": …}, adding "view" for a master entity, or "type": "instance" and "source" for an instance.`

// Reference reads an entity with its view or source, and aims the call at that.
func (r *Reader) Reference(name string) {
	v := r.Value(name)
	if !v.Held() || v.Kind() == record.String && !strings.HasPrefix(strings.TrimSpace(v.Reveal()), "{") {
		r.EntityType(name)
		return
	}
	// The listing tools' label and description come back when an entry is passed on whole.
	v, ok := Object(v, "name", "type", "view", "source", "label", "description")
	if !r.Require(ok && v.At("name").Kind() == record.String, "reference", referenceHint) || !r.setEntity(v.At("name")) {
		return
	}
	source := v.At("source").Reveal()
	layer, ok := Word(v.At("type"), "", "master", "instance")
	switch {
	case !r.Require(ok, "reference", referenceHint):
	case layer == "master" && source != "":
		r.Require(false, "reference", referenceHint+" The sources are: "+r.sources()+".")
	case layer == "instance" || source != "":
		r.setSource(source)
	default:
		r.setView(cmp.Or(v.At("view").Reveal(), policy.DefaultView))
	}
}

func (r *Reader) setSource(name string) {
	holder := r.Names().Record(r.Entity, name)
	if name == "" && len(r.Entity.Records) == 1 {
		holder = r.Entity.Records[0]
	}
	if holder == nil {
		r.Require(false, "source", "The source of an instance entity is one of: "+r.sources()+".")
		return
	}
	r.View, r.Target.Source, r.Facts.Source = holder.View, holder.Source, holder.Source
}

var idHint = fmt.Sprintf("An id is a string or a number of 1 to %d bytes, and a record's id goes with an entity. "+
	"A composite key is an array of its parts.", maxIDBytes)

// ID reads the id or pseudonym of a subject of the call's entity, in canonical form.
func (r *Reader) ID(name string) record.Value { return r.IDOf(r.Value(name)) }

// IDOf is ID for a part of an argument.
func (r *Reader) IDOf(v record.Value) record.Value {
	if !v.Held() || !r.Require(r.Entity != nil, "id", idHint) {
		return record.Value{}
	}
	id := record.ID(composed(r.Entity, v))
	r.noteID(r.Entity, id)
	r.Require(id != "" && len(id) <= maxIDBytes && v.Kind() != record.Bool, "id", idHint)
	return record.StringValue(id)
}

// noteID records that a real id of an entity was typed, unless id is a pseudonym.
func (r *Reader) noteID(e *policy.Entity, id string) {
	if _, isPseudonym := pseudonym.Handle(id); !isPseudonym && !slices.Contains(r.Facts.RealIDs, e.Name) {
		r.Facts.RealIDs = append(r.Facts.RealIDs, e.Name)
	}
}

// composed returns the parts of a composite key as one id, and any other value as it is.
func composed(e *policy.Entity, v record.Value) record.Value {
	if e.KeyParts() > 1 {
		if parts, ok := structured(v, record.Array); ok {
			return record.StringValue(record.CompositeID(parts.Items()))
		}
	}
	return v
}

// StoredID reads the id of something that Scrim keeps, such as a job or a task.
func (r *Reader) StoredID(name string) record.Value {
	v := r.Value(name)
	r.Require(v.Scalar() && len(v.Reveal()) <= maxIDBytes, "id", idHint)
	return record.StringValue(v.Reveal())
}
