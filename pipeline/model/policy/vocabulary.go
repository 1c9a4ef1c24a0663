package policy

import "slices"

// Class says what kind of data a field holds.
type Class string

// The classes.
const (
	Public          Class = "PUBLIC"
	FreeText        Class = "FREE_TEXT"
	PII             Class = "PII"
	Address         Class = "ADDRESS"
	Contact         Class = "CONTACT"
	Financial       Class = "FINANCIAL"
	GovernmentID    Class = "GOVERNMENT_ID"
	Confidential    Class = "CONFIDENTIAL"
	Credential      Class = "CREDENTIAL"
	SpecialCategory Class = "SPECIAL_CATEGORY"
)

// Choices lists the classes.
func (Class) Choices() []Class {
	return []Class{Public, FreeText, PII, Address, Contact, Financial, GovernmentID, Confidential, Credential, SpecialCategory}
}

// Unnamed reports whether findings must not say that a subject has such a field.
func (c Class) Unnamed() bool { return c == Credential || c == SpecialCategory }

func (c Class) defaultAction() Action {
	switch c {
	case Public:
		return Pass
	case FreeText:
		return Scan
	case PII, Address:
		return Pseudonymise
	case Credential, SpecialCategory:
		return Remove
	}
	return Redact
}

// Action is what scrub does with a field's values.
type Action string

// The actions. Hide is not chosen for a field: it comes of a role's hide list.
const (
	Pass         Action = "pass"
	Scan         Action = "scan"
	Generalise   Action = "generalise"
	Tokenise     Action = "tokenise"
	Pseudonymise Action = "pseudonymise"
	Redact       Action = "redact"
	Remove       Action = "remove"
	Hide         Action = "hide"
)

// Choices lists the actions, from the one that shows most to the one that shows least.
func (Action) Choices() []Action {
	return []Action{Pass, Scan, Generalise, Tokenise, Pseudonymise, Redact, Remove}
}

// Readable reports whether the action releases the source's own words.
func (a Action) Readable() bool { return a == Pass || a == Scan }

// Shown reports whether the field appears in a reply at all.
func (a Action) Shown() bool { return a != Remove && a != Hide }

// stricter returns whichever action shows less; "" stands for no choice.
func stricter(a, b Action) Action {
	if order := a.Choices(); slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}

// Search says how a field may be filtered.
type Search string

// The search grants.
const (
	SearchNone    Search = "none"
	SearchExact   Search = "exact"
	SearchPartial Search = "partial"
	SearchAny     Search = "any"
)

// Choices lists the grants, from the narrowest to the widest.
func (Search) Choices() []Search { return []Search{SearchNone, SearchExact, SearchPartial, SearchAny} }

// ShortestPart is the fewest characters that a partial search can look for.
const ShortestPart = 3

// AtLeast reports whether s allows all that other does.
func (s Search) AtLeast(other Search) bool {
	return slices.Index(s.Choices(), s) >= slices.Index(s.Choices(), other)
}

// Capability is a right that a role can hold.
type Capability string

// What agents may do.
const (
	GetEntityContext     Capability = "GET_ENTITY_CONTEXT"
	CompareEntitySources Capability = "COMPARE_ENTITY_SOURCES"
	ReadMetadata         Capability = "READ_METADATA"
	ReadRecords          Capability = "READ_RECORDS"
	FindRecords          Capability = "FIND_RECORDS"
	FindDuplicates       Capability = "FIND_DUPLICATES"
	ReadTasks            Capability = "READ_TASKS"
	ProposeChanges       Capability = "PROPOSE_CHANGES"
	ExposeSourceNames    Capability = "EXPOSE_SOURCE_NAMES"
)

// What people may do in the console, or on the command line with a token. No
// tool needs one of these, and none of the above opens a page.
const (
	ViewAudit               Capability = "VIEW_AUDIT"
	ExportAudit             Capability = "EXPORT_AUDIT"
	StewardTasks            Capability = "STEWARD_TASKS"
	RequestReidentification Capability = "REQUEST_REIDENTIFICATION"
	ApproveReidentification Capability = "APPROVE_REIDENTIFICATION"
	Operate                 Capability = "OPERATE"
	Reveal                  Capability = "REVEAL"
)

// Choices lists the capabilities.
func (Capability) Choices() []Capability {
	return []Capability{
		GetEntityContext, CompareEntitySources, ReadMetadata, ReadRecords, FindRecords, FindDuplicates, ReadTasks, ProposeChanges, ExposeSourceNames,
		ViewAudit, ExportAudit, StewardTasks, RequestReidentification, ApproveReidentification, Operate, Reveal,
	}
}

// Survivorship says which source's value a master view keeps.
type Survivorship string

// The rules. Each breaks its ties by precedence.
const (
	Precedence   Survivorship = "precedence"
	MostRecent   Survivorship = "most-recent"
	MostFrequent Survivorship = "most-frequent"
	Longest      Survivorship = "longest"
)

// Choices lists the rules.
func (Survivorship) Choices() []Survivorship {
	return []Survivorship{Precedence, MostRecent, MostFrequent, Longest}
}

// Undeclared says what a document's undeclared field does to a call.
type Undeclared string

// The two choices.
const (
	RefuseUndeclared Undeclared = "refuse"
	DropUndeclared   Undeclared = "drop"
)

// Choices lists them.
func (Undeclared) Choices() []Undeclared { return []Undeclared{RefuseUndeclared, DropUndeclared} }

// ShowsRecords reports whether an agent can be shown a record by this capability.
func (c Capability) ShowsRecords() bool {
	return slices.Contains([]Capability{GetEntityContext, CompareEntitySources, ReadRecords, FindRecords, FindDuplicates, ReadTasks, ProposeChanges}, c)
}
