// Command scrim lets AI agents work with customer and master data without seeing
// who it is about, and lets auditors prove what they were shown.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"scrim/adapters/node"
)

// errFailed ends a command, which has already said why, with exit status 1: a
// refusal, a failed check or a difference. Any other error is status 2.
var errFailed = errors.New("failed")

var commands = []func(*app) *cobra.Command{
	demoCommand, initCommand, checkCommand, scanCommand, schemaCommand, versionCommand,
	serveCommand, stdioCommand, callCommand, tokenCommand, backupCommand, restoreCommand,
	auditCommand, witnessCommand, replayCommand, consoleCommand,
	caseCommand, taskCommand, revealCommand, concealCommand, reidentifyCommand, pauseCommand, resumeCommand, keysCommand,
	qualityCommand, duplicatesCommand,
}

func main() { os.Exit(run()) }

func run() int {
	node.PaceCollector()
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	switch err := rootCommand().ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errFailed):
		return 1
	default:
		fmt.Fprintln(os.Stderr, "scrim:", err)
		return 2
	}
}

// The groups of the help text.
const (
	groupStart   = "start"
	groupServe   = "serve"
	groupAudit   = "audit"
	groupOversee = "oversee"
)

func rootCommand() *cobra.Command {
	a := new(app)
	root := &cobra.Command{
		Use:   "scrim",
		Short: "Pseudonymised, audited access to customer and master data for AI agents",
		Long: "Scrim lets AI agents work with customer and master data without seeing who it is about,\n" +
			"and lets auditors prove what each agent was shown and why. Begin with: scrim demo",
		Version:           node.Version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.prepare,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.configPath, "config", "scrim.yaml", "the configuration `file`")
	flags.BoolVar(&a.json, "json", false, "report as JSON")
	flags.StringVar(&a.logLevel, "log-level", "info", "debug, info, warn or error")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddGroup(
		&cobra.Group{ID: groupStart, Title: "Getting started:"},
		&cobra.Group{ID: groupServe, Title: "Serving agents:"},
		&cobra.Group{ID: groupAudit, Title: "Auditing:"},
		&cobra.Group{ID: groupOversee, Title: "Stewardship and oversight:"},
	)
	for _, command := range commands {
		root.AddCommand(command(a))
	}
	return root
}
