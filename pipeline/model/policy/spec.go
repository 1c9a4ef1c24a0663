package policy

import (
	"scrim/pipeline/model/query"
	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/privacy/normalise"
)

// A Spec is a policy as its author wrote it. The yaml tags are the
// configuration's keys; a field tagged short is what a bare value or list sets.
// The json tags are the stored form, see Document.
type Spec struct {
	Entities  Ordered[EntitySpec]      `yaml:"-" json:"entities"`
	Security  SecuritySpec             `yaml:"security-policy" json:"security-policy" required:"true" doc:"Who may do what, and for which purposes."`
	Profiles  Ordered[Ordered[Action]] `yaml:"profiles" json:"profiles,omitempty" doc:"Named sets of actions, each by class or namespace, for roles and purposes to choose."`
	Limits    Limits                   `yaml:"limits" json:"limits,omitzero" doc:"Rate limits and budgets."`
	Region    string                   `yaml:"region" json:"region,omitzero" doc:"The country (such as IE) of phone numbers written without a country code."`
	Detect    detect.Config            `yaml:"detect" json:"-" doc:"More patterns to find in text, and words to leave alone."`
	Resources Ordered[ResourceSpec]    `yaml:"resources" json:"-" doc:"Texts that agents can read as MCP resources."`
	Prompts   Ordered[PromptSpec]      `yaml:"prompts" json:"-" doc:"Templates offered as MCP prompts."`
}

// Limits are counted across all processes that share a broker.
type Limits struct {
	CallsPerMinute int `yaml:"calls-per-minute" json:"calls-per-minute,omitzero" positive:"true" doc:"Calls that one principal may make in a minute; no limit when left out."`
	RecordsPerCase int `yaml:"records-per-case" json:"records-per-case,omitzero" positive:"true" doc:"Records that may be released in one case; no limit when left out."`

	WrongGuessesPerHour int `yaml:"wrong-guesses-per-hour" json:"wrong-guesses-per-hour,omitzero" positive:"true" doc:"Typed values that one principal may test against protected fields in an hour without a match; 1000 when left out."`
}

// WrongGuesses returns the limit on one principal's wrong guesses in an hour.
func (l Limits) WrongGuesses() int {
	const byDefault = 1000
	if l.WrongGuessesPerHour > 0 {
		return l.WrongGuessesPerHour
	}
	return byDefault
}

// EntitySpec is one kind of subject.
type EntitySpec struct {
	Label       string                `yaml:"label" json:"label,omitzero" doc:"A name for people to read."`
	Description string                `yaml:"description" json:"description,omitzero" doc:"What it is, for agents."`
	Records     Ordered[RecordSpec]   `yaml:"-" json:"records"`
	Relations   Ordered[RelationSpec] `yaml:"relations" json:"relations,omitempty" doc:"Named ways to related entities."`
	Views       Ordered[ViewSpec]     `yaml:"views" json:"views,omitempty" doc:"Master views beside the default one, masters."`
}

// RecordSpec is what one source holds of an entity.
type RecordSpec struct {
	Key        []string           `yaml:"key" json:"key" doc:"The field that identifies a subject; a list for a composite key. With none, each row of a table or file is a subject."`
	Fields     Ordered[FieldSpec] `yaml:"fields" json:"fields" doc:"Each field by its path, such as delivery.notes[], with its class."`
	Undeclared Undeclared         `yaml:"undeclared" json:"undeclared,omitzero" doc:"What a document's undeclared field does: refuse the call (the default), or drop."`
	Updated    string             `yaml:"updated" json:"updated,omitzero" doc:"The field that says when a row last changed, for the most-recent rule."`
	Join       *JoinSpec          `yaml:"-" json:"join,omitzero"`
}

// JoinSpec says where to find the key of a source that has keys of its own.
type JoinSpec struct {
	Source string `yaml:"source" json:"source" required:"true" doc:"The source that knows this record's key."`
	Field  string `yaml:"field" json:"field" required:"true" doc:"Its field that holds this record's key."`
	ID     string `yaml:"id" json:"id,omitzero" doc:"For a cross-reference table, its field that holds the entity's key."`
}

// FieldSpec classifies one field.
type FieldSpec struct {
	Class       Class               `yaml:"class" json:"class,omitzero" short:"true" doc:"What kind of data it is."`
	Namespace   normalise.Namespace `yaml:"namespace" json:"namespace,omitzero" doc:"What it means across sources, such as PERSON_NAME or EMAIL."`
	Action      Action              `yaml:"action" json:"action,omitzero" doc:"What to do in place of the class's default."`
	Search      Search              `yaml:"search" json:"search,omitzero" doc:"How agents may filter on it."`
	As          string              `yaml:"as" json:"as,omitzero" doc:"The name that agents, filters and roles use."`
	Compare     string              `yaml:"compare" json:"compare,omitzero" doc:"The comparison that it takes part in; the namespace when left out."`
	About       string              `yaml:"about" json:"about,omitzero" doc:"Whose data it is, if not the subject's: a ref field, or any label."`
	Ref         string              `yaml:"ref" json:"ref,omitzero" doc:"The entity whose key it holds."`
	Columns     []string            `yaml:"columns" json:"columns,omitempty" doc:"For a ref to a key of several fields, the database's columns that hold them, in that key's order."`
	KeyedBy     string              `yaml:"keyed-by" json:"keyed-by,omitzero" doc:"For a ref that holds the key of a joined source, that source."`
	Type        query.Type          `yaml:"type" json:"type,omitzero" doc:"Its data type, where the source does not say."`
	Layout      string              `yaml:"layout" json:"layout,omitzero" doc:"How its dates are written, such as DD/MM/YYYY."`
	Region      string              `yaml:"region" json:"region,omitzero" doc:"The country of its phone numbers, in place of the top-level region."`
	Bands       []string            `yaml:"bands" json:"bands,omitempty" doc:"For generalise, the rising numbers at which each band starts."`
	Label       string              `yaml:"label" json:"label,omitzero" doc:"A name for people to read."`
	Description string              `yaml:"description" json:"description,omitzero" doc:"What it means, for agents."`
}

// RelationSpec is a way from one entity to another.
type RelationSpec struct {
	To          string `yaml:"to" json:"to" required:"true" doc:"The related entity."`
	By          string `yaml:"by" json:"by,omitzero" doc:"The field, there or in the link entity, that holds this entity's key."`
	From        string `yaml:"from" json:"from,omitzero" doc:"The ref field, here or in the link entity, that holds the related entity's key."`
	Through     string `yaml:"through" json:"through,omitzero" doc:"The link entity of a many-to-many relation."`
	Description string `yaml:"description" json:"description,omitzero" doc:"What it means, for agents."`
}

// ViewSpec is a named golden record.
type ViewSpec struct {
	Description string              `yaml:"description" json:"description,omitzero" doc:"What it is for, for agents."`
	Attributes  Ordered[ChoiceSpec] `yaml:"attributes" json:"attributes" required:"true" doc:"The fields that it shows, each with its survivorship rule."`
}

// ChoiceSpec says how a view chooses one attribute's value.
type ChoiceSpec struct {
	Rule    Survivorship `yaml:"rule" json:"rule,omitzero" short:"true" doc:"Which value survives; precedence when left out."`
	Sources []string     `yaml:"sources" json:"sources,omitempty" doc:"The sources to choose among, in order of precedence."`
}

// SecuritySpec grants tools and data to roles.
type SecuritySpec struct {
	Purposes        []string          `yaml:"purposes" json:"purposes" required:"true" doc:"The purposes for which calls may be made."`
	PurposeProfiles Ordered[string]   `yaml:"purpose-profiles" json:"purpose-profiles,omitempty" doc:"The profile that applies under each purpose."`
	Roles           Ordered[RoleSpec] `yaml:"roles" json:"roles" required:"true" doc:"Each role's capabilities and limits."`
}

// RoleSpec is what one role may do.
type RoleSpec struct {
	Capabilities []Capability        `yaml:"capabilities" json:"capabilities" short:"true" doc:"What it may do."`
	Entities     *Ordered[GrantSpec] `yaml:"entities" json:"entities,omitzero" doc:"When present, the only entities that it may use."`
	Profile      string              `yaml:"profile" json:"profile,omitzero" doc:"The profile that applies to it."`
	Purpose      string              `yaml:"purpose" json:"purpose,omitzero" doc:"The purpose of calls whose token names none."`
}

// GrantSpec narrows a role's use of one entity.
type GrantSpec struct {
	Hide []string  `yaml:"hide" json:"hide,omitempty" doc:"Fields that it cannot see or filter on."`
	Rows []RowSpec `yaml:"rows" json:"rows,omitempty" doc:"Rules that a subject must all meet to be seen."`
}

// RowSpec is one row rule: a test of a field, or inheritance through a ref.
type RowSpec struct {
	Field    string         `yaml:"field" json:"field,omitzero" doc:"The field whose golden value is tested."`
	Operator query.Operator `yaml:"operator" json:"operator,omitzero" doc:"The test; EQ when left out."`
	Value    *string        `yaml:"value" json:"value,omitzero" doc:"What it is compared with."`
	Claim    string         `yaml:"claim" json:"claim,omitzero" doc:"The token claim that it is compared with, in place of a value."`
	Inherit  string         `yaml:"inherit" json:"inherit,omitzero" doc:"A ref field: the subject is seen only if the one that it refers to is."`
}

// ResourceSpec is a text for agents.
type ResourceSpec struct {
	URI         string `yaml:"uri" doc:"Its address; scrim://resources/NAME when left out."`
	Title       string `yaml:"title" doc:"A name for people to read."`
	Description string `yaml:"description" doc:"What it is about."`
	Text        string `yaml:"text" short:"true" required:"true" doc:"The text, which is released as it is."`
}

// PromptSpec is a template that a client's user can choose.
type PromptSpec struct {
	Title       string `yaml:"title" doc:"A name for people to read."`
	Description string `yaml:"description" doc:"What it does."`
	Prompt      string `yaml:"prompt" short:"true" required:"true" doc:"The text, which is released as it is."`
}
