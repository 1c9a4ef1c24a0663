// Command detect measures the detectors and the comparison of values on public
// data sets. docs/detection.md describes the data and the method.
//
//	go run ./test/bench/detect -data DIR
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"scrim/pipeline/privacy/detect"
)

// A bench is one run of the measurements.
type bench struct {
	data    string
	half    string
	verbose bool
	scanner *detect.Scanner
	missed  []error // targets
}

func main() {
	var b bench
	flag.StringVar(&b.data, "data", os.Getenv("SCRIM_DATA"), "the `folder` that holds pii-text, real-text, benign-prompts, injected-tasks, people and chinook")
	flag.StringVar(&b.half, "half", "", "use only the even or the odd lines of pii-text, counting from 0")
	flag.BoolVar(&b.verbose, "v", false, "print each mistake")
	only := flag.String("only", "", "run one of text, real-text, real-speed, instructions, held-out, chinook, people and speed")
	flag.Parse()
	if err := b.run(*only); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	if err := errors.Join(b.missed...); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (b *bench) run(only string) (err error) {
	if b.data == "" && only != "speed" && only != "held-out" {
		return errors.New("name the data folder with -data or SCRIM_DATA")
	}
	if b.scanner, err = detect.New(detect.Config{}); err != nil {
		return err
	}
	ran := false
	for _, part := range []struct {
		name string
		run  func() error
	}{
		{"speed", b.speed}, {"text", b.text}, {"real-text", b.realText}, {"real-speed", b.realSpeed},
		{"instructions", b.instructions}, {"held-out", b.heldOut}, {"chinook", b.chinook}, {"people", b.people},
	} {
		if only == "" || only == part.name {
			ran = true
			fmt.Println(part.name)
			if err := part.run(); err != nil {
				return err
			}
		}
	}
	if !ran {
		return fmt.Errorf("there is no measurement called %q", only)
	}
	return nil
}

// A tally counts how often something was so.
type tally struct{ yes, all int }

func (t *tally) add(yes bool) {
	if t.all++; yes {
		t.yes++
	}
}

func (t tally) plus(u tally) tally { return tally{t.yes + u.yes, t.all + u.all} }

// report prints a share, and notes it if it is outside the target's percentages.
func (b *bench) report(name string, t tally, least, most float64) {
	percent := 100 * float64(t.yes) / float64(max(t.all, 1))
	fmt.Printf("  %-52s %6d of %6d  %6.2f%%\n", name, t.yes, t.all, percent)
	if t.all == 0 || percent < least || percent > most {
		b.missed = append(b.missed, fmt.Errorf("missed: %s should be %g%% to %g%%", name, least, most))
	}
}

func (b *bench) mistake(format string, args ...any) {
	if b.verbose {
		fmt.Printf("    "+format+"\n", args...)
	}
}
