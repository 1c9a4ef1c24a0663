package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"scrim/adapters/operator"
	"scrim/pipeline/model/approval"
)

func reidentifyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "reidentify [PSEUDONYM...]", Short: "Find out whom pseudonyms stand for, alone or with a second person's approval", GroupID: groupOversee,
		Long: "Says which record each pseudonym, and which value each token, stands for. It takes them as arguments, or finds them\n" +
			"in a whole answer of the agent's. By itself the command is for the system user, who can read the keyring anyway.\n" +
			"People with tokens use request, approve and collect. Either way it is recorded, without the answer or the reason.",
		Example: "  scrim reidentify SUBJ-0VYFHPY9 --reason 'refund agreed'\n  scrim reidentify --file answer.md",
		Args:    cobra.ArbitraryArgs,
	}
	question := questionFlags(cmd)
	onRequest := func(use, short string) *cobra.Command {
		return &cobra.Command{Use: use + " REQUEST", Short: short, Args: cobra.ExactArgs(1)}
	}
	decide := func(step approval.Action) action[operator.Reidentification] {
		return func(ctx context.Context, o *operator.Operator, who operator.Actor, args []string) (operator.Reidentification, error) {
			return o.Decide(ctx, who, args[0], step)
		}
	}
	cmd.AddCommand(
		reidentifyRequestCommand(a),
		acting(a, &cobra.Command{Use: "list", Short: "List the requests of the last thirty days", Args: cobra.NoArgs},
			func(ctx context.Context, o *operator.Operator, who operator.Actor, _ []string) ([]operator.Reidentification, error) {
				return o.Requests(ctx, who)
			}, a.printRequests),
		acting(a, onRequest("show", "Show a request with its reason and pseudonyms"),
			func(ctx context.Context, o *operator.Operator, who operator.Actor, args []string) (operator.Reidentification, error) {
				return o.ShowRequest(ctx, who, args[0])
			}, a.printRequest),
		acting(a, onRequest("approve", "Approve somebody else's request"), decide(approval.Approve), a.printRequest),
		acting(a, onRequest("reject", "Reject a request"), decide(approval.Reject), a.printRequest),
		acting(a, onRequest("revoke", "Take an approval back before the answer is collected"), decide(approval.Revoke), a.printRequest),
		acting(a, onRequest("cancel", "Cancel your own request"),
			func(ctx context.Context, o *operator.Operator, who operator.Actor, args []string) (operator.Reidentification, error) {
				return o.Cancel(ctx, who, args[0])
			}, a.printRequest),
		acting(a, onRequest("collect", "Collect the answer to your approved request, once"),
			func(ctx context.Context, o *operator.Operator, who operator.Actor, args []string) (operator.Answer, error) {
				return o.Collect(ctx, who, args[0])
			}, a.printAnswer),
	)
	return acting(a, cmd, func(ctx context.Context, o *operator.Operator, who operator.Actor, _ []string) (operator.Answer, error) {
		return o.Reidentify(ctx, who, *question)
	}, a.printAnswer)
}

func reidentifyRequestCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "request [PSEUDONYM...]", Short: "Ask for a re-identification, for a second person to approve"}
	question := questionFlags(cmd)
	lifetime := operator.DefaultLifetime
	cmd.Flags().Var((*span)(&lifetime), "expires", "how long it has to be approved and collected")
	return acting(a, cmd, func(ctx context.Context, o *operator.Operator, who operator.Actor, _ []string) (operator.Reidentification, error) {
		return o.Ask(ctx, who, *question, lifetime)
	}, a.printRequest)
}

// questionFlags returns a question that is filled in before the command runs.
func questionFlags(cmd *cobra.Command) *operator.Question {
	q := new(operator.Question)
	cmd.Flags().StringVar(&q.Case, "case", "", "the `case`; by default, the one in which the pseudonyms were released")
	cmd.Flags().StringVar(&q.Reason, "reason", "", "`why`; it is kept sealed with the request, and never logged")
	file := cmd.Flags().String("file", "", "find the pseudonyms in this `file`, or in standard input for -")
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		q.Text = strings.Join(args, "\n")
		in := cmd.InOrStdin()
		switch {
		case *file == "-" || slices.Contains(args, "-"):
		case *file != "":
			f, err := os.Open(*file)
			if err != nil {
				return err
			}
			defer f.Close()
			in = f
		case len(args) > 0:
			return nil
		case term.IsTerminal(int(os.Stdin.Fd())):
			return errors.New("give a pseudonym, or --file with an agent's answer; see " + cmd.CommandPath() + " --help")
		}
		text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), operator.MaxText+1))
		if q.Text != "" {
			q.Text += "\n"
		}
		q.Text += string(text)
		return err
	}
	return q
}

func (a *app) printRequest(r operator.Reidentification) {
	a.printFacts("id", r.ID, "state", string(r.State), "case", r.Case, "expires", moment(r.Expires),
		"reason", r.Reason, "pseudonyms", strings.Join(r.Pseudonyms, " "))
	a.printHistory(r.History)
}

func (a *app) printRequests(requests []operator.Reidentification) {
	printList(a, requests, "There are no requests.", table.Row{"request", "state", "case", "requester", "pseudonyms", "created", "expires"},
		func(r operator.Reidentification) []string {
			return []string{r.ID, string(r.State), r.Case, r.Requester, strconv.Itoa(r.Count), moment(r.Created), moment(r.Expires)}
		})
}

func (a *app) printAnswer(answer operator.Answer) {
	printList(a, answer.Identities, "", table.Row{"pseudonym", "case", "stands for"}, func(i operator.Identity) []string {
		meaning := i.Entity + " " + i.ID
		switch {
		case i.Problem != "":
			meaning = "(" + i.Problem + ")"
		case i.Namespace != "":
			meaning = i.Namespace + " " + i.Value
		case i.About != "":
			meaning = "someone in the record of " + meaning + ": " + i.About
		}
		return []string{i.Pseudonym, answer.Case, meaning}
	})
	if answer.Text != "" {
		_ = a.printText("\n" + strings.TrimSuffix(answer.Text, "\n") + "\n") // like the table, it has nobody to tell
	}
	a.printUnresolved(answer.Unresolved)
	if answer.NoText != "" {
		fmt.Fprintln(a.err, "scrim: the text could not be revealed:", answer.NoText)
	}
}
