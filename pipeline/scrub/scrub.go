// Package scrub is the fourth stage: it has the operation write the reply, and stores its
// pseudonyms in the case's index, where each stands for one person.
package scrub

import (
	"context"
	"slices"
	"unicode/utf8"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/decide"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/privacy/pseudonym"
)

// Stage is the scrub stage.
type Stage struct{}

// Name implements pipeline.Stage.
func (Stage) Name() event.Stage { return event.Scrub }

// Run implements pipeline.Stage.
func (Stage) Run(ctx context.Context, call *pipeline.Call, e *event.Event) error {
	w := fit(call)
	if err := claim(ctx, call, w.Shown); err != nil {
		return err
	}
	if len(call.Lengthened) > 0 {
		w = write(call)
		if _, err := call.Case.Claim(ctx, w.Shown); err != nil {
			return err
		}
	}

	var entities []*policy.Entity
	for _, index := range call.Set.Entities() {
		entities = append(entities, call.Policy.Entities[index])
	}
	e.Rules, e.Treatment = decide.Rules, decide.Scrub(call.Tool.Terms, call.Access, entities)
	e.Treatment.Replaced = w.Replaced
	return nil
}

// claim makes pseudonyms resolvable, and lengthens those that are someone else's.
func claim(ctx context.Context, call *pipeline.Call, shown []pseudonym.Entry) error {
	lost, err := call.Case.Claim(ctx, shown)
	for _, entry := range lost {
		if entry.Kind == pseudonym.KindSubject {
			call.Lengthened = append(call.Lengthened, entry.Person())
		}
	}
	return err
}

// fit writes the reply, and cuts the lists that the caller gave no limit until a model can take it.
// It goes by the written length, since that of the raw values would tell of what is hidden.
func fit(call *pipeline.Call) *render.Writer {
	for {
		w := write(call)
		if len(call.Reply.Body) <= engine.MostCharacters {
			return w
		}
		const margin = 0.97
		length := utf8.RuneCount(call.Reply.Body)
		if length <= engine.MostCharacters || !call.Set.Shorten(margin*engine.MostCharacters/float64(length)) {
			return w
		}
		shown := call.Set.Shown()
		call.Findings = slices.DeleteFunc(call.Findings, func(f engine.Finding) bool { return f.Subject >= 0 && !shown[f.Subject] })
	}
}

func write(call *pipeline.Call) *render.Writer {
	w := render.New(&call.Call, call.Buffer[:0])
	call.Buffer = w.Reply(call.Operation.Write)
	call.Reply.Body = call.Buffer
	return w
}
