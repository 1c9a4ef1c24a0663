package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"scrim/adapters/operator"
	"scrim/pipeline/model/approval"
)

func taskCommand(a *app) *cobra.Command {
	show := acting(a, &cobra.Command{Use: "show TASK", Short: "Show a task's real values, and record that you saw them", Args: cobra.ExactArgs(1)},
		func(ctx context.Context, o *operator.Operator, who operator.Actor, args []string) (operator.Draft, error) {
			return o.ShowTask(ctx, who, args[0])
		}, a.printDraft)
	move := func(action approval.Action, short string, show func(operator.Task)) *cobra.Command {
		return acting(a, &cobra.Command{Use: string(action) + " TASK", Short: short, Args: cobra.ExactArgs(1)},
			func(ctx context.Context, o *operator.Operator, who operator.Actor, args []string) (operator.Task, error) {
				return o.MoveTask(ctx, who, args[0], action, "")
			}, show)
	}
	assign := acting(a, &cobra.Command{Use: "assign TASK [PRINCIPAL]",
		Short: `Assign a task to a steward: yourself unless named, nobody for ""`, Args: cobra.RangeArgs(1, 2)},
		func(ctx context.Context, o *operator.Operator, who operator.Actor, args []string) (operator.Task, error) {
			return o.MoveTask(ctx, who, args[0], approval.Assign, append(args, who.Principal)[1])
		}, a.printTask)
	return family("task", "Review the changes and merges that agents propose", taskListCommand(a), show, assign,
		taskApproveCommand(a),
		move(approval.Reject, "Reject a draft; of a merge, say that its records are not the same", a.printTask),
		move(approval.Withdraw, "Withdraw an override, or the decision on a merge", func(t operator.Task) { a.printTask(t); a.printInForce(t) }),
		taskChangesCommand(a))
}

func taskApproveCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "approve TASK", Short: "Approve a draft, which then overrides the golden record; of a merge, say that its records are the same",
		Args: cobra.ExactArgs(1), Example: "  scrim task approve TASK-4H5V7JRKLLLEAS5B --keep 298 --apart 77",
	}
	var choice operator.Choice
	cmd.Flags().StringVar(&choice.Keep, "keep", "", "of a merge, the real `id` of the record to keep; by default the first")
	cmd.Flags().StringArrayVar(&choice.Apart, "apart", nil, "of a merge, the real `id` of a record that is not the same as the others; can be repeated")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask for confirmation at a terminal after a warning")
	return acting(a, cmd, func(ctx context.Context, o *operator.Operator, who operator.Actor, args []string) (operator.Approval, error) {
		var shown operator.Draft
		if !*yes && !a.json && atTerminal() {
			shown, _ = o.ShowTask(ctx, who, args[0]) // DecideTask gives any refusal again
		}
		if shown.Warning != "" {
			a.printDraft(shown)
			if !a.confirm(cmd, "Approve it?") {
				fmt.Fprintln(a.err, "Nothing was approved.")
				return operator.Approval{}, errFailed
			}
		}
		choice.Seen = shown.Seen
		approved, err := o.DecideTask(ctx, who, args[0], approval.Approve, choice)
		if approved.Warning != "" && shown.Warning == "" {
			fmt.Fprintln(a.err, "scrim: warning:", approved.Warning)
		}
		return approved, err
	}, func(approved operator.Approval) {
		if a.printTask(approved.Task); approved.Changes != nil {
			a.printChanges(approved.Changes)
		}
	})
}

func taskListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the open tasks, newest first", Args: cobra.NoArgs}
	closed := cmd.Flags().Bool("closed", false, "list the decided ones instead")
	mine := cmd.Flags().Bool("mine", false, "only those assigned to you")
	return acting(a, cmd, func(ctx context.Context, o *operator.Operator, who operator.Actor, _ []string) ([]operator.Task, error) {
		if err := o.ReviewOverrides(ctx, who); err != nil {
			return nil, err
		}
		tasks, err := o.Tasks(ctx, who, *closed)
		return slices.DeleteFunc(tasks, func(t operator.Task) bool { return *mine && t.Assignee != who.Principal }), err
	}, func(tasks []operator.Task) {
		printList(a, tasks, "There are no such tasks.", table.Row{"task", "state", "entity", "about", "case", "proposed by", "assignee", "created"},
			func(t operator.Task) []string {
				return []string{
					cmp.Or(t.ID, t.ChangeID), string(t.State), t.Entity, t.About(), t.Case, t.ProposedBy, t.Assignee, moment(t.Created),
				}
			})
	})
}

func taskChangesCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "changes", Short: "Print approved and withdrawn changes and merges as JSON lines, for the owning system", Args: cobra.NoArgs,
		Long:    "Prints one line of JSON, with real values, for each approval and withdrawal. Keep the last sequence dealt with, and pass it to --after.",
		Example: "  scrim task changes --after 41 --follow | apply-to-crm",
	}
	after := cmd.Flags().Uint64("after", 0, "start after this `sequence`")
	follow := cmd.Flags().BoolP("follow", "f", false, "go on printing as stewards decide")
	return acting(a, cmd, func(ctx context.Context, o *operator.Operator, who operator.Actor, _ []string) (struct{}, error) {
		return struct{}{}, o.Changes(ctx, who, *after, *follow, func(n operator.Notice) error {
			line, err := json.Marshal(n)
			if err == nil {
				_, err = a.out.Write(append(line, '\n'))
			}
			return err
		})
	}, nil)
}

func (a *app) printTask(t operator.Task) {
	a.printFacts("task", t.ID, "change", t.ChangeID, "state", string(t.State), "case", t.Case, "assignee", t.Assignee)
	a.printHistory(t.History)
}

func (a *app) printHistory(history []approval.Step) {
	for _, step := range history {
		said := step.By + ", " + moment(step.Time)
		if step.To != "" || step.Action == string(approval.Assign) {
			said += ", to " + cmp.Or(step.To, "nobody")
		}
		a.printFacts(step.Action, said)
	}
}

func (a *app) printInForce(t operator.Task) {
	for _, field := range t.Fields {
		said := "the sources' value"
		if o := t.InForce(field); o != nil {
			said = fmt.Sprintf("%s from %s, which %s approved", cmp.Or(string(o.Value), "the value"), o.ChangeID, o.By)
		}
		a.printFacts("in force", field+": "+said)
	}
}

func (a *app) printDraft(d operator.Draft) {
	a.printTask(d.Task)
	a.printFacts("record", d.Entity+" "+d.Subject, "reason", d.Reason, "warning", d.Warning, "note", d.Obstacle)
	if d.Merges > 0 {
		a.printSideBySide(d)
		return
	}
	a.printInForce(d.Task)
	a.printChanges(d.Changes)
}

// printSideBySide prints a column for each record of a merge, and a line for each value.
func (a *app) printSideBySide(d operator.Draft) {
	header, lines := table.Row{"field", ""}, [][]string{{"id", ""}}
	for i, r := range d.Records {
		header, lines[0] = append(header, d.Standing(i)), append(lines[0], r.ID)
	}
	for _, row := range d.SideBySide {
		label := []string{row.Field, map[bool]string{true: "≠"}[row.Differs]}
		for n := range len(slices.MaxFunc(row.Values, func(a, b []operator.Value) int { return len(a) - len(b) })) {
			line := label
			for _, values := range row.Values {
				if line = append(line, ""); n < len(values) {
					line[len(line)-1] = fmt.Sprintf("%s (%s)", values[n].Value, commas(values[n].Sources))
				}
			}
			lines, label = append(lines, line), []string{"", ""}
		}
	}
	fmt.Fprintln(a.out)
	printList(a, lines, "", header, func(line []string) []string { return line })
	if !d.Closed() {
		fmt.Fprintf(a.out, "\nThe same: scrim task approve %s\nNot the same: scrim task reject %[1]s\n", cmp.Or(d.ID, d.ChangeID))
	}
}

func (a *app) printChanges(changes []operator.Change) {
	fmt.Fprintln(a.out)
	printList(a, changes, "It changes nothing.", table.Row{"field", "before", "after", "taken from"}, func(c operator.Change) []string {
		before := string(c.Before)
		if c.Now != nil {
			before += ", but now " + string(c.Now)
		}
		return []string{c.Field, before, string(c.After), cmp.Or(c.From, "(typed by the proposer)")}
	})
}
