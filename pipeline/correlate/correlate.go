// Package correlate is the third stage. It has the operation compare raw values, before scrub
// makes them look alike, and flag those that are shaped like an instruction to a model.
package correlate

import (
	"context"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/decide"
	"scrim/pipeline/engine/compare"
)

// Stage is the correlate stage.
type Stage struct{}

// Name implements pipeline.Stage.
func (Stage) Name() event.Stage { return event.Correlate }

// Run implements pipeline.Stage.
func (Stage) Run(_ context.Context, call *pipeline.Call, e *event.Event) error {
	c := &compare.Comparer{Call: &call.Call}
	call.Operation.Compare(c)
	e.Rules, e.Agreement = decide.Rules, &c.Facts
	return nil
}
