// Package config reads scrim.yaml.
//
// The structs are the whole definition of the file. Their tags give each key's
// name (yaml), meaning (doc), whether it is needed (required), whether it is a
// path relative to the file (path) or cannot be 0 (positive), and which key a bare value sets (short). A
// type with a Choices method is a closed list of words.
package config

import (
	"cmp"
	"errors"
	"slices"

	"scrim/adapters/gateway"
	"scrim/adapters/identity"
	"scrim/adapters/source"
	"scrim/adapters/telemetry"
	"scrim/audit/journal"
	"scrim/broker"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/tool"
	"scrim/pipeline/tools"
)

// File is the configuration as it is written.
type File struct {
	State       string                        `yaml:"state" path:"true" doc:"The folder of the keys and the embedded broker. Default: ./state."`
	Gateway     gateway.Config                `yaml:",inline"`
	Broker      broker.Config                 `yaml:"broker" doc:"An outside NATS server or cluster. Leave out for the embedded one."`
	Sources     policy.Ordered[source.Config] `yaml:"sources" required:"true" doc:"The systems that hold the data, by name."`
	Entities    policy.Ordered[Entity]        `yaml:"entities" required:"true" doc:"The kinds of subject, by name."`
	Spec        policy.Spec                   `yaml:",inline"`
	LocalCaller *LocalCaller                  `yaml:"local-caller" doc:"Whom scrim stdio and scrim call act as."`
	ListedTools []string                      `yaml:"listed-tools" doc:"The tools that tools/list shows; all when left out. The others still work."`
	Auth        identity.Config               `yaml:"auth" doc:"The OpenID provider of HTTP callers. Leave out for the built-in issuer."`
	Audit       journal.Config                `yaml:"audit" doc:"Checkpoints and storage of the audit log."`
	Telemetry   telemetry.Config              `yaml:"telemetry" doc:"Prometheus metrics and OpenTelemetry traces. Both are off by default."`
}

// Entity is a policy's entity, with where its records are.
type Entity struct {
	Spec    policy.EntitySpec      `yaml:",inline"`
	Records policy.Ordered[Record] `yaml:"records" required:"true" doc:"One for each source that holds the entity, in order of precedence."`
}

// Record is a policy's record, with where it is in its source.
type Record struct {
	Location source.Location   `yaml:",inline"`
	Spec     policy.RecordSpec `yaml:",inline"`
	Join     *Join             `yaml:"join" doc:"For a source with keys of its own, where to find them."`
}

// Join is a policy's join, with where its cross-reference table is.
type Join struct {
	Spec     policy.JoinSpec `yaml:",inline"`
	Location source.Location `yaml:",inline"`
}

// LocalCaller is the identity of callers that bring no token.
type LocalCaller struct {
	Principal string              `yaml:"principal" doc:"The name in the audit log. Default: local-caller."`
	Roles     []string            `yaml:"roles" required:"true" doc:"Its roles."`
	Purpose   string              `yaml:"purpose" doc:"Its purpose, unless a role gives one."`
	Case      string              `yaml:"case" doc:"Its case; one of its own when left out."`
	Claims    map[string][]string `yaml:"claims" doc:"Values for the row rules that compare with a claim."`
}

// A Config is a File that has been checked, with its policy compiled.
type Config struct {
	File
	Path   string
	Policy *policy.Policy
	// SourceFault says why the sources cannot be opened, such as a secret that is
	// not set here. Commands that read no source work regardless.
	SourceFault error

	written policy.Ordered[source.Config] // before ${…} is replaced
}

// Caller returns the local caller.
func (c *Config) Caller() (policy.Caller, error) {
	local := c.LocalCaller
	if local == nil {
		return policy.Caller{}, errors.New(c.Path + " has no local-caller; add one, such as local-caller: {roles: [ROLE], purpose: PURPOSE, case: CASE-1}")
	}
	return policy.Caller{
		Principal: cmp.Or(local.Principal, "local-caller"),
		Roles:     local.Roles, Purpose: local.Purpose, Case: local.Case, Claims: local.Claims,
	}, nil
}

// Tools returns what tools/list shows.
func (c *Config) Tools() []tool.Definition {
	return slices.DeleteFunc(tools.Definitions(), func(d tool.Definition) bool {
		return len(c.ListedTools) > 0 && !slices.Contains(c.ListedTools, d.Name)
	})
}

// Location returns where a record of the policy, or its cross-reference table, is.
func (c *Config) Location(r *policy.Record) (record, crossReference source.Location) {
	written := c.Entities[r.Entity.Index].Value.Records[r.Index].Value
	if written.Join != nil {
		crossReference = written.Join.Location
	}
	return written.Location, crossReference
}
