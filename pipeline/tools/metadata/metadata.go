// Package metadata has the tools that describe the model, and the resources and prompts.
// All of them release only what the policy says, as far as the caller may use it.
package metadata

import (
	"slices"

	"scrim/pipeline/decide"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/compare"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/tool"
)

var terms = decide.Terms{Needs: []policy.Capability{policy.ReadMetadata}, ReadsNoRecord: true}

// Tools lists the family.
var Tools = slices.Concat([]*tool.Tool{describeEntityModel, getEntity}, listings, textMethods)

// described gives an operation of this family the methods that it has no use for.
type described struct{}

func (described) Parse(*arguments.Reader)   {}
func (described) Fetch(*read.Session) error { return nil }
func (described) Compare(*compare.Comparer) {}

// Check makes sure that the reply was written with no record at hand.
func (described) Check(w *check.Walker, _ record.Value) { w.Account(len(w.Set.Subjects) == 0) }
