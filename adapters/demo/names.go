package demo

import (
	"context"
	"fmt"

	"scrim/pipeline/tools/people"
)

// realNames shows a person's question on its way to the agent, and the answer on its way back.
func (t *tour) realNames(ctx context.Context) error {
	t.heading("A person asks and reads in real names, with scrim conceal and scrim reveal. The agent never sees them.")
	o, question := t.Operator(), "How can I reach "+featured.name+"?"
	person := Visitor
	person.Case = t.caller.Case
	asked, err := o.Conceal(ctx, person, "", people.Arguments{Text: question})
	if err != nil {
		return err
	}
	if len(asked.Subjects) != 1 {
		return fmt.Errorf("%d of the demo's customers have the featured one's name; make the demo again in a new folder", len(asked.Subjects))
	}
	found, err := ask(ctx, t.Service, t.caller, "getRecord", map[string]any{"entity": "CUSTOMER", "id": asked.Subjects[0]})
	if err != nil {
		return err
	}
	answer := fmt.Sprintf("Write to %s, customer %s.", found.At("fields", "customerName").Reveal(), found.At("id").Reveal())
	read, err := o.Reveal(ctx, person, "", people.Arguments{Text: answer})
	if err != nil {
		return err
	}
	t.say("The person asks:   %s", question)
	t.say("The agent is sent: %s", asked.Text)
	t.say("The agent answers: %s", answer)
	t.say("The person reads:  %s", read.Text)
	return nil
}
