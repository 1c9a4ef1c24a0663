package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"scrim/adapters/config"
	"scrim/adapters/node"
	"scrim/adapters/operator"
	"scrim/audit/progress"
	"scrim/broker"
)

// An app is what all commands share: the global flags, and the output.
type app struct {
	configPath string
	json       bool
	logLevel   string

	out, err io.Writer // results, and everything else
	log      zerolog.Logger
}

func (a *app) prepare(cmd *cobra.Command, _ []string) error {
	a.out, a.err = cmd.OutOrStdout(), cmd.ErrOrStderr()
	a.showProgress(cmd)
	level, err := zerolog.ParseLevel(a.logLevel)
	if err != nil || level == zerolog.NoLevel {
		return errors.New("--log-level is one of debug, info, warn and error")
	}
	sink := a.err
	if term.IsTerminal(int(os.Stderr.Fd())) {
		sink = zerolog.ConsoleWriter{Out: a.err, TimeFormat: time.TimeOnly}
	}
	a.log = zerolog.New(sink).Level(level).With().Timestamp().Logger()
	return nil
}

// showProgress lets a command's long steps show on a terminal. Those of a server's requests do not.
func (a *app) showProgress(cmd *cobra.Command) {
	if !isTerminal(a.err) || cmd.Name() == "serve" || cmd.Name() == "stdio" || cmd.Name() == "demo" {
		return
	}
	d := newDisplay(a.err)
	if a.err = (sharedTerminal{a.err, d}); isTerminal(a.out) {
		a.out = sharedTerminal{a.out, d}
	}
	cmd.SetContext(progress.With(cmd.Context(), d.show))
}

func (a *app) config() (*config.Config, error) { return config.Load(a.configPath) }

// requireState fails if the state folder does not exist. Opening a mistyped or deleted one would make an empty log, which
// passes every check.
func (a *app) requireState() error {
	cfg, err := a.config()
	if err != nil || cfg.Broker.URL != "" {
		return err
	}
	if _, err := os.Stat(cfg.State); err != nil {
		return fmt.Errorf("there is no log to check: %w", err)
	}
	return nil
}

// withBroker runs a command that only reads the stored state.
func (a *app) withBroker(ctx context.Context, use func(*config.Config, *broker.Broker) error) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	b, err := node.Connect(ctx, cfg, node.Options{Log: a.log})
	if err != nil {
		return err
	}
	defer b.Close()
	return use(cfg, b)
}

// withNode runs a command that changes the stored state or writes to the audit log.
func (a *app) withNode(ctx context.Context, use func(*node.Node) error) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	return node.With(ctx, cfg, node.Options{Log: a.log}, use)
}

// printJSON prints a result for programs.
func (a *app) printJSON(v any) error {
	if err := json.MarshalWrite(a.out, v, jsontext.WithIndent("  "), json.Deterministic(true)); err != nil {
		return err
	}
	_, err := fmt.Fprintln(a.out)
	return err
}

// printTable prints a result for people.
func (a *app) printTable(header table.Row, rows []table.Row) {
	t := table.NewWriter()
	t.SetOutputMirror(a.out)
	t.SetStyle(table.StyleLight)
	t.Style().Options = table.OptionsNoBordersAndSeparators
	t.SuppressTrailingSpaces()
	t.AppendHeader(header)
	t.AppendRows(rows)
	t.Render()
}

// commas lists names in a sentence.
func commas[T ~string](names []T) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = string(name)
	}
	return strings.Join(words, ", ")
}

// systemUser names whoever runs the command, for the audit log.
func systemUser() string { return operator.SystemUser().Principal }
