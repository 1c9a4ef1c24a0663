//go:build unix

// Command audit builds a long audit log and measures the scrim binary on it:
// the speed of verifying and replaying, peak memory, start-up time and the log's queries.
//
//	go build ./cmd/scrim && go run ./test/bench/audit -scrim ./scrim -events 5000000
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"scrim/audit/event"
	"scrim/audit/index"
	"scrim/audit/journal"
	"scrim/broker"
)

func main() {
	binary := flag.String("scrim", "./scrim", "the binary to measure")
	events := flag.Int("events", 500_000, "how many events the log has")
	span := flag.Duration("span", 90*24*time.Hour, "the time that they are spread over")
	dir := flag.String("dir", "", "keep the log in this folder, and use the one that is there; a temporary one by default")
	only := flag.Bool("fill", false, "only build the log in -dir")
	flag.Parse()
	var err error
	if *only {
		err = fill(context.Background(), *dir, *events, *span)
	} else {
		err = run(context.Background(), *binary, *dir, *events)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary, dir string, events int) (err error) {
	if dir == "" {
		if dir, err = os.MkdirTemp("", "scrim-audit-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	if binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	state := filepath.Join(dir, "state")
	if _, err := os.Stat(state); err != nil {
		// In a process of its own, since Linux counts a parent's peak memory as its children's.
		filler := exec.CommandContext(ctx, os.Args[0], append(os.Args[1:], "-fill", "-dir", dir)...)
		filler.Stdout, filler.Stderr = os.Stdout, os.Stderr
		if err := filler.Run(); err != nil {
			return err
		}
	}
	err = errors.Join(os.RemoveAll(filepath.Join(state, "index")), os.RemoveAll(filepath.Join(dir, "bundle")))
	if err == nil {
		err = commands(product{binary, dir}, events)
	}
	if err != nil {
		return err
	}
	return queries(ctx, state)
}

func commands(p product, events int) error {
	fmt.Printf("%-52s %8s %8s %10s %9s\n", "command", "wall s", "CPU s", "events/s", "peak MiB")
	for _, step := range []struct {
		args   string
		output string
		whole  bool // it reads every event
	}{
		{"audit key", "key", false},
		{"audit checkpoint", "checkpoint", false},
		{"audit verify", "", true},
		{"audit verify --checkpoint checkpoint --incremental", "", false},
		{"audit export --format bundle --output bundle", "", true},
		{"audit verify --bundle bundle --key key", "", true},
		{"replay", "", true},
		{"replay --bundle bundle", "", true},
		{"replay --policy scrim.yaml", "", true},
		{"audit who CUSTOMER 123", "", true},
		{"audit export --format jsonl", "", true},
		{"audit export --format csv", "", true},
		{"audit export --format ocsf", "", true},
		{"audit log --last 50", "", false},
		{"audit log --last 50 --case CASE-7", "", true}, // builds the index
		{"audit log --last 50 --principal quality-bot", "", false},
		{"audit export --format html", "report.html", true},
	} {
		cost, err := p.run(step.args, step.output)
		if err != nil {
			return fmt.Errorf("scrim %s: %w", step.args, err)
		}
		rate := ""
		if step.whole {
			rate = fmt.Sprintf("%.0f", float64(events)/cost.wall.Seconds())
		}
		cost.print(step.args, rate)
	}
	cost, err := p.start()
	cost.print("serve, until it is ready", "")
	return err
}

// queries times what the console asks, in a process that has the index open.
func queries(ctx context.Context, state string) error {
	b, err := broker.Open(ctx, broker.Options{State: state})
	if err != nil {
		return err
	}
	defer b.Close()
	x := index.Open(b, journal.Read(b, journal.Config{}))
	old, err := x.Calls(ctx, index.Search{Before: 1000, Limit: 1})
	if err != nil || len(old.Calls) == 0 {
		return errors.Join(err, errors.New("the log has no old call"))
	}
	calls := func(f index.Filter) func() error {
		return func() error { _, err := x.Calls(ctx, index.Search{Filter: f}); return err }
	}
	stats := func(since time.Time) func() error {
		return func() error { _, err := x.Stats(ctx, since, time.Time{}, 0); return err }
	}
	fmt.Printf("\n%-52s %8s\n", "query", "ms")
	for _, q := range []struct {
		name string
		ask  func() error
	}{
		{"the newest calls", calls(index.Filter{})},
		{"calls of one case", calls(index.Filter{Case: "CASE-7"})},
		{"calls of one case, principal and outcome (rare)", calls(index.Filter{Case: "CASE-7", Principal: "quality-bot", Outcome: event.Refused})},
		{"calls of a principal that has none", calls(index.Filter{Principal: "nobody"})},
		{"the events of an old call", func() error { _, err := x.Events(ctx, old.Calls[0].ID); return err }},
		{"counts for the last day", stats(time.Now().Add(-24 * time.Hour))},
		{"counts for the whole log", stats(time.Time{})},
		{"the policies", func() error { _, err := x.Policies(ctx); return err }},
	} {
		start := time.Now()
		if err := q.ask(); err != nil {
			return err
		}
		fmt.Printf("%-52s %8.1f\n", q.name, time.Since(start).Seconds()*1000)
	}
	return nil
}
