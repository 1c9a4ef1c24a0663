package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"scrim/adapters/operator"
	"scrim/audit/timetext"
	"scrim/pipeline/state/cases"
)

func caseCommand(a *app) *cobra.Command {
	one := func(use, short string, act func(*operator.Operator, context.Context, operator.Actor, string) (operator.Case, error)) *cobra.Command {
		return acting(a, &cobra.Command{Use: use + " CASE", Short: short, Args: cobra.ExactArgs(1)},
			func(ctx context.Context, o *operator.Operator, who operator.Actor, args []string) (operator.Case, error) {
				return act(o, ctx, who, args[0])
			}, a.printCase)
	}
	list := acting(a, &cobra.Command{Use: "list", Short: "List the cases, newest first", Args: cobra.NoArgs},
		func(ctx context.Context, o *operator.Operator, who operator.Actor, _ []string) ([]operator.Case, error) {
			return o.Cases(ctx, who)
		}, a.printCases)
	erase := one("erase", "Destroy the means to re-identify a case's pseudonyms, for good", (*operator.Operator).EraseCase)
	confirmErasure(a, erase)
	return family("case", "Open, list, limit, close and erase cases",
		caseOpenCommand(a), list, one("show", "Show a case and its budget", (*operator.Operator).Case),
		caseBudgetCommand(a), caseMembersCommand(a),
		one("close", "Refuse further calls in a case; it can be opened again", (*operator.Operator).CloseCase), erase)
}

func caseOpenCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "open CASE", Short: "Open a case, change its terms, or open a closed one again", Args: cobra.ExactArgs(1),
		Example: "  scrim case open FRAUD-7 --expires 30d --budget 5000 --member alice --member bob",
	}
	expires := cmd.Flags().String("expires", "", "`when` it closes by itself: 12h, 30d, 2031-03-31 or never")
	budget := cmd.Flags().String("budget", "", "how many `records` it may release; by default, limits.records-per-case")
	members := cmd.Flags().StringSlice("member", nil, "a `principal` who may choose this case by header; repeat for several")
	return acting(a, cmd, func(ctx context.Context, o *operator.Operator, who operator.Actor, args []string) (c operator.Case, err error) {
		terms := cases.Terms{AddMembers: *members}
		if cmd.Flags().Changed("budget") {
			if terms.Budget, err = operator.ParseBudget(*budget); err != nil {
				return c, err
			}
		}
		if cmd.Flags().Changed("expires") {
			terms.Expires = new(time.Time)
			if *terms.Expires, err = operator.ParseExpiry(*expires, time.Now().Truncate(time.Millisecond)); err != nil {
				return c, err
			}
		}
		return o.OpenCase(ctx, who, args[0], terms)
	}, a.printCase)
}

func caseBudgetCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "budget CASE RECORDS", Short: "Set how many records a case may release in all, or default", Args: cobra.ExactArgs(2),
		Example: "  scrim case budget FRAUD-7 20000",
	}
	return acting(a, cmd, func(ctx context.Context, o *operator.Operator, who operator.Actor, args []string) (operator.Case, error) {
		budget, err := operator.ParseBudget(args[1])
		if err != nil {
			return operator.Case{}, err
		}
		return o.AmendCase(ctx, who, args[0], cases.Terms{Budget: budget})
	}, a.printCase)
}

func caseMembersCommand(a *app) *cobra.Command {
	var terms cases.Terms
	cmd := &cobra.Command{Use: "members CASE", Short: "Show or change who may choose a case by header", Args: cobra.ExactArgs(1)}
	cmd.Flags().StringSliceVar(&terms.AddMembers, "add", nil, "a `principal` to add; repeat for several")
	cmd.Flags().StringSliceVar(&terms.RemoveMembers, "remove", nil, "a `principal` to remove; repeat for several")
	return acting(a, cmd, func(ctx context.Context, o *operator.Operator, who operator.Actor, args []string) (operator.Case, error) {
		if terms.AddMembers == nil && terms.RemoveMembers == nil {
			return o.Case(ctx, who, args[0])
		}
		return o.AmendCase(ctx, who, args[0], terms)
	}, a.printCase)
}

// confirmErasure asks first, when there is somebody at a terminal to ask.
func confirmErasure(a *app, cmd *cobra.Command) {
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask for confirmation at a terminal")
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if *yes || !atTerminal() {
			return nil
		}
		if !a.confirm(cmd, "Erasing "+args[0]+" also destroys its tasks, but not its approved changes, and cannot be undone.") {
			fmt.Fprintln(a.err, "Nothing was erased.")
			return errFailed
		}
		return nil
	}
}

func atTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// confirm reports whether the person at the terminal agrees.
func (a *app) confirm(cmd *cobra.Command, question string) bool {
	fmt.Fprint(a.err, question, " Type yes to go on: ")
	var typed string
	_, err := fmt.Fscanln(cmd.InOrStdin(), &typed)
	return err == nil && strings.EqualFold(typed, "yes")
}

func (a *app) printCase(c operator.Case) {
	a.printFacts("case", c.Name, "state", caseState(c), "opened", moment(c.Opened), "expires", expiry(c.Expires), "ended", moment(c.Ended),
		"released", count(c.Released), "budget used", budgetUse(c), "members", strings.Join(c.Members, ", "))
}

func (a *app) printCases(list []operator.Case) {
	printList(a, list, "There are no cases yet. The first call in one opens it, and so does scrim case open.",
		table.Row{"case", "state", "opened", "expires", "records released", "budget used", "members"}, func(c operator.Case) []string {
			return []string{c.Name, caseState(c), moment(c.Opened), expiry(c.Expires), count(c.Released), budgetUse(c), strings.Join(c.Members, ", ")}
		})
}

func caseState(c operator.Case) string {
	if c.Paused != "" {
		return fmt.Sprintf("%s, %s calls paused", c.State, c.Paused)
	}
	return string(c.State)
}

// expiry writes the end of a day as the date that was typed for it.
func expiry(t time.Time) string {
	if day, ok := timetext.LastDay(t, time.Local); ok {
		return "end of " + day.Format(time.DateOnly)
	}
	return moment(t)
}

// count is empty for a figure that is not known.
func count[N int | int64](n *N) string {
	if n == nil {
		return ""
	}
	return fmt.Sprint(*n)
}

func budgetUse(c operator.Case) string {
	if c.Limit == 0 {
		return "no limit"
	}
	return fmt.Sprintf("%d of %d", c.Used, c.Limit)
}
