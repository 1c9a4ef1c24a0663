package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"scrim/audit/event"
	"scrim/audit/index"
	"scrim/audit/journal"
)

// screenful is how many events a terminal is shown unless --last says otherwise.
const screenful = 50

func logCommand(a *app) *cobra.Command {
	var filter index.Filter
	var outcome, code string
	var last int
	var follow bool
	cmd := &cobra.Command{
		Use: "log", Short: "Search and follow events", Args: cobra.NoArgs,
		Long: "Prints events, oldest first; with --json, each as the line that is stored.\n" +
			"A principal, case or tool selects all the events of its calls.",
		Example: "  scrim audit log --since 24h --outcome refused\n  scrim audit log --case CASE-1 --follow",
	}
	period := periodFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&filter.Principal, "principal", "", "only what this `principal` did")
	flags.StringVar(&filter.Case, "case", "", "only this `case`")
	flags.StringVar(&filter.Tool, "tool", "", "only calls of this `tool`")
	flags.StringVar(&filter.Call, "call", "", "only the call with this `id`")
	flags.StringVar(&outcome, "outcome", "", "only events with this `outcome`: ok, refused or abandoned")
	flags.StringVar(&code, "code", "", "only refusals with this `code`")
	flags.IntVarP(&last, "last", "n", 0, fmt.Sprintf("only the newest `N` events; 0 for all (default %d on a terminal)", screenful))
	flags.BoolVarP(&follow, "follow", "f", false, "go on printing events as they arrive")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if filter.Since, filter.Until, err = period(); err != nil {
			return err
		}
		if filter.Outcome, err = index.ParseOutcome(outcome); err != nil {
			return err
		}
		if last < 0 {
			return errors.New("--last takes a number of events, or 0 for all")
		}
		filter.Code = event.Code(strings.ToUpper(code))
		capped := !flags.Changed("last") && !a.json && isTerminal(a.out)
		if capped {
			last = screenful
		}
		return a.withLog(cmd.Context(), func(_ *journal.Log, x *index.Index) error {
			p := eventPrinter{app: a, to: bufio.NewWriter(a.out)}
			if !follow {
				x = x.Tolerant()
			}
			if err := p.search(cmd.Context(), x, filter, last, follow); err != nil || follow {
				return err
			}
			if gaps := x.Gaps(); gaps != nil {
				fmt.Fprintf(a.err, "scrim: events may be missing here, because %s\n", gaps)
			}
			if p.count == 0 {
				fmt.Fprintln(a.err, "No event matches.")
			} else if capped && p.count == screenful {
				fmt.Fprintf(a.err, "These are the newest %d; --last 0 shows all.\n", screenful)
			}
			return nil
		})
	}
	return cmd
}

type eventPrinter struct {
	*app
	to    *bufio.Writer
	count int
}

func (p *eventPrinter) search(ctx context.Context, x *index.Index, filter index.Filter, last int, follow bool) error {
	entries, arriving, err := x.Search(ctx, filter, last)
	if err == nil {
		err = p.print(entries, false)
	}
	if err == nil && follow {
		err = p.print(arriving, true)
	}
	return err
}

const eventRow = "%-24s  %-20s  %-9s  %-9s  %s\n"

func (p *eventPrinter) print(entries iter.Seq2[index.Entry, error], promptly bool) error {
	for entry, err := range entries {
		if err != nil {
			return errors.Join(err, p.to.Flush())
		}
		if p.count++; p.count == 1 && !p.json {
			fmt.Fprintf(p.to, eventRow, "TIME", "CALL", "STAGE", "OUTCOME", "DETAIL")
		}
		if e := entry.Event; p.json {
			_, err = fmt.Fprintf(p.to, "%s\n", entry.Line)
		} else {
			_, err = fmt.Fprintf(p.to, eventRow, e.Time.UTC().Format("2006-01-02 15:04:05.000Z"), inert(e.Call), e.Stage, e.Outcome, inert(entry.Summary()))
		}
		if promptly {
			err = cmp.Or(err, p.to.Flush())
		}
		if err != nil {
			return err
		}
	}
	return p.to.Flush()
}
