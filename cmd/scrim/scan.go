package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/privacy/detect"
)

func scanCommand(a *app) *cobra.Command {
	var public, byLine bool
	cmd := &cobra.Command{
		Use: "scan [FILE]", Short: "Try the detectors on your own text",
		GroupID: groupStart, Args: cobra.MaximumNArgs(1),
		Long: "Prints FILE, or standard input, as an agent would get it in a FREE_TEXT field, and counts what was found.\n" +
			"It uses the patterns and allow list of the configuration, if there is one. It reads no source and records nothing;\n" +
			"in a real call, the record's own values are replaced as well.",
		Example: `  echo "Call Aoife Brennan on 087 555 0142" | scrim scan`,
		RunE: func(cmd *cobra.Command, args []string) error {
			scanner, err := a.scanner(cmd.Flags().Changed("config"))
			if err != nil {
				return err
			}
			text, err := readText(cmd.InOrStdin(), args)
			if err != nil {
				return err
			}
			level := detect.Personal
			if public {
				level = detect.Unmistakable
			}
			return a.printScan(scanText(scanner, text, level, byLine))
		},
	}
	cmd.Flags().BoolVar(&public, "public", false, "treat the text as a PUBLIC field")
	cmd.Flags().BoolVar(&byLine, "lines", false, "treat each line as a value of its own")
	return cmd
}

// scanner returns the configured detectors, or the default ones if there is no configuration and none was named.
func (a *app) scanner(named bool) (*detect.Scanner, error) {
	if _, err := os.Stat(a.configPath); !named && errors.Is(err, fs.ErrNotExist) {
		return detect.New(detect.Config{})
	}
	cfg, err := a.config()
	if err != nil {
		return nil, err
	}
	return detect.New(cfg.Spec.Detect)
}

func readText(in io.Reader, args []string) (string, error) {
	if len(args) > 0 && args[0] != "-" {
		file, err := os.Open(args[0])
		if err != nil {
			return "", fmt.Errorf("cannot open the file: %w; name a file, or pipe the text in", errors.Unwrap(err))
		}
		defer file.Close()
		in = file
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(unicode.UTF8.NewDecoder())), detect.MaxText+1))
	switch text := string(data); {
	case err != nil:
		return "", err
	case len(text) > detect.MaxText:
		return "", fmt.Errorf("the text is longer than %d MiB; give a part of it", detect.MaxText>>20)
	case strings.ContainsAny(text, "\x00\ufffd"):
		return "", errors.New("this is not UTF-8 text, or it has been damaged by a conversion; save it as UTF-8")
	default:
		return text, nil
	}
}

type scanReport struct {
	Text         string     `json:"text"`
	Spans        []scanSpan `json:"spans"`
	Instructions []int      `json:"instructions"` // the first line of each flagged value
}

type scanSpan struct {
	Kind  detect.Kind `json:"kind"`
	Line  int         `json:"line"`
	Start int         `json:"start"` // in bytes of UTF-8
	End   int         `json:"end"`
	Text  string      `json:"text"`
}

func scanText(scanner *detect.Scanner, text string, level detect.Level, byLine bool) (report scanReport) {
	values := strings.Lines(text)
	if !byLine {
		values = func(yield func(string) bool) { yield(text) }
	}
	var scrubbed strings.Builder
	offset, line := 0, 1
	for value := range values {
		if detect.Instruction(value) {
			report.Instructions = append(report.Instructions, line)
		}
		at := 0
		for _, span := range scanner.Find(nil, value, level, nil, 0) {
			scrubbed.WriteString(value[at:span.Start] + golden.Marker(span))
			first := line + strings.Count(value[at:span.Start], "\n")
			report.Spans = append(report.Spans, scanSpan{span.Kind, first, offset + span.Start, offset + span.End, value[span.Start:span.End]})
			line, at = line+strings.Count(value[at:span.End], "\n"), span.End
		}
		scrubbed.WriteString(value[at:])
		offset, line = offset+len(value), line+strings.Count(value[at:], "\n")
	}
	report.Text = scrubbed.String()
	return report
}

// printScan shows the values that it found only in JSON, since standard error often ends up in a log.
func (a *app) printScan(report scanReport) error {
	if a.json {
		return a.printJSON(report)
	}
	if _, err := fmt.Fprintln(a.out, strings.TrimSuffix(report.Text, "\n")); err != nil {
		return err
	}
	counts := map[detect.Kind]int{}
	for _, span := range report.Spans {
		counts[span.Kind]++
	}
	var replaced []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		replaced = append(replaced, fmt.Sprintf("%d %s", counts[kind], kind))
	}
	fmt.Fprintf(a.err, "Replaced: %s.\n", cmp.Or(strings.Join(replaced, ", "), "nothing"))
	for _, line := range report.Instructions {
		fmt.Fprintf(a.err, "The value that starts on line %d reads as an instruction to a model; it would be flagged, not changed.\n", line)
	}
	return nil
}
