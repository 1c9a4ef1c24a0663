// Package tool is the catalogue of tools: each one's schemas, the capability
// that it needs, and the operation that it is a projection of.
package tool

import "scrim/pipeline/model/policy"

// Name is a tool's name, or the Method of a call that has no tool.
type Name string

// The tools.
const (
	GetEntityContext      Name = "get_entity_context"
	CompareEntitySources  Name = "compare_entity_sources"
	DescribeEntityModel   Name = "describe_entity_model"
	SearchEntityData      Name = "search_entity_data"
	ListEntityIDs         Name = "listEntityIds"
	ListInstanceEntities  Name = "listInstanceEntities"
	ListMasterEntities    Name = "listMasterEntities"
	GetEntity             Name = "getEntity"
	GetRecord             Name = "getRecord"
	GetRecordWithRelation Name = "getRecordWithRelation"
	FindRecords           Name = "findRecords"
	FindTasks             Name = "findTasks"
	GetTask               Name = "getTask"
	GetDraft              Name = "getDraft"
	ProposeChange         Name = "proposeChange"
	GetJob                Name = "getJob"
	CancelJob             Name = "cancelJob"
)

// Operation is what fetch does for a tool.
type Operation uint8

// The operations.
const (
	Describe Operation = iota // reads the policy, and at most the sources' schemas
	Get                       // one subject, by id
	Find                      // subjects that meet a test
	Tasks                     // stored tasks, and the subjects that they are about
	Jobs                      // one stored job
)

// A Tool is one entry of the catalogue.
type Tool struct {
	Name      Name
	Operation Operation
	// Capabilities lists those of which the caller needs one; only a job's owner
	// has a choice.
	Capabilities []policy.Capability
	// Arguments lists the names that it takes, the first Required of them always.
	Arguments []string
	Required  int

	definition Definition
}

// Charged reports whether a call spends its case's budget of records.
func (t *Tool) Charged() bool { return t.Operation != Describe && t.Operation != Jobs }

// Correlates reports whether the reply says how the sources agree.
func (t *Tool) Correlates() bool { return t.Name == GetEntityContext || t.Name == CompareEntitySources }

// Access returns what a caller may see with the tool.
func (t *Tool) Access(p *policy.Policy, roles []string, purpose string) (access *policy.Access) {
	for _, capability := range t.Capabilities {
		if access = p.Access(roles, purpose, capability); len(access.Roles) > 0 {
			break
		}
	}
	return access
}

var byName = func() map[Name]*Tool {
	tools := map[Name]*Tool{}
	for _, t := range catalogue {
		tools[t.Name] = t
	}
	for _, method := range []Method{ListResources, ReadResource, ListPrompts, GetPrompt} {
		tools[Name(method)] = &Tool{Name: Name(method), Capabilities: []policy.Capability{policy.ReadMetadata}}
	}
	return tools
}()

// Named returns the tool or method that the audit log calls name, or nil.
func Named(name string) *Tool { return byName[Name(name)] }

// Called returns what a client asked for, or nil if there is no such tool.
func Called(method Method, name string) *Tool {
	if method != CallTool {
		return Named(string(method))
	}
	if t := Named(name); t != nil && t.definition.Name != "" {
		return t
	}
	return nil
}

// Definitions returns every tool, as tools/list shows it to every caller.
func Definitions() []Definition {
	definitions := make([]Definition, len(catalogue))
	for i, t := range catalogue {
		definitions[i] = t.definition
	}
	return definitions
}
