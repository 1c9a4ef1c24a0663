package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"scrim/adapters/operator"
	"scrim/audit/export"
	"scrim/pipeline/tools/people"
)

func revealCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "reveal [FILE]", Short: "Print an agent's text with real values in place of its stand-ins",
		Example: "  scrim reveal answer.md\n  scrim reveal answer.md --fields customerName,email > letters.csv",
	}
	var arguments people.Arguments
	cmd.Flags().StringSliceVar(&arguments.Fields, "fields", nil, "print a CSV of these `fields` instead, with a row for each subject named")
	return textCommand(a, cmd, &arguments, (*operator.Operator).Reveal, func(result people.Result) error {
		a.printUnresolved(result.Unresolved)
		if arguments.Fields != nil {
			return printCSV(a.out, arguments.Fields, result.Rows)
		}
		return a.printText(result.Text)
	})
}

func concealCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "conceal [FILE]", Short: "Print a question with stand-ins in place of the people whom it names",
		Example: "  echo 'What does Patrick Murphy owe?' | scrim conceal",
	}
	var arguments people.Arguments
	cmd.Flags().StringSliceVar(&arguments.Choose, "choose", nil, "the `pseudonym` of the person meant, where a name fits several")
	return textCommand(a, cmd, &arguments, (*operator.Operator).Conceal, func(result people.Result) error {
		for _, choice := range result.Choices {
			fmt.Fprintf(a.err, "scrim: %s fits several people; run again with --choose and one of:\n", inert(choice.Text))
			for _, p := range choice.People {
				fmt.Fprintf(a.err, "  %s  %s  %s\n", p.ID, p.Entity, inert(strings.Join(p.Details, ", ")))
			}
			if choice.More {
				fmt.Fprintln(a.err, "  It fits others too. To find one of those, give their e-mail address or phone number.")
			}
		}
		return a.printText(result.Text)
	})
}

type textAction func(*operator.Operator, context.Context, operator.Actor, string, people.Arguments) (people.Result, error)

// textCommand runs reveal or conceal on a file or standard input. It fails if there is a choice to make.
func textCommand(a *app, cmd *cobra.Command, arguments *people.Arguments, act textAction, show func(people.Result) error) *cobra.Command {
	cmd.GroupID, cmd.Args = groupOversee, cobra.MaximumNArgs(1)
	caseName := cmd.Flags().String("case", "", "the `case`; by default, that of the token or of local-caller")
	cmd.PreRunE = func(cmd *cobra.Command, args []string) (err error) {
		arguments.Text, err = readText(cmd.InOrStdin(), args)
		return err
	}
	var result people.Result
	var printing error
	acting(a, cmd, func(ctx context.Context, o *operator.Operator, who operator.Actor, _ []string) (_ people.Result, err error) {
		result, err = act(o, ctx, who, *caseName, *arguments)
		return result, err
	}, func(result people.Result) { printing = show(result) })
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := run(cmd, args); err != nil {
			return err
		}
		if result.Partial {
			fmt.Fprintln(a.err, "scrim: a source did not answer, so this may be incomplete")
		}
		if len(result.Choices) > 0 {
			return errFailed
		}
		return printing
	}
	return cmd
}

var controlCharacter = regexp.MustCompile(`[^\PC\t\r\n]`)

// printText prints a text as it is, except that nothing in it may steer a terminal.
func (a *app) printText(text string) error {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		text = controlCharacter.ReplaceAllString(text, "\uFFFD")
	}
	_, err := io.WriteString(a.out, text)
	return err
}

func (a *app) printUnresolved(standIns []string) {
	for _, standIn := range standIns {
		fmt.Fprintln(a.err, "scrim: not resolved:", inert(standIn))
	}
}

// numeral matches a number or a phone number, which a mail merge must get as it is, and which can run nothing.
var numeral = regexp.MustCompile(`^[-+]?[\d ().-]+$`)

func printCSV(out io.Writer, header []string, rows [][]string) error {
	for _, row := range rows {
		for i, cell := range row {
			if !numeral.MatchString(cell) {
				row[i] = export.InertCell(cell)
			}
		}
	}
	return csv.NewWriter(out).WriteAll(append([][]string{header}, rows...))
}
