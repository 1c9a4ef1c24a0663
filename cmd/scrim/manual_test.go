package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestTheManualListsEveryCommandWithItsFlags(t *testing.T) {
	page, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	flagsIn := func(pattern, text string) (names []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			names = append(names, match[1])
		}
		slices.Sort(names)
		return names
	}
	listed := map[string][]string{}
	for section := range strings.SplitSeq(string(page), "\n## ") {
		for _, row := range regexp.MustCompile("(?m)^\\| (`[a-z][^|]*)\\|([^|]*)\\|").FindAllStringSubmatch(section, -1) {
			flags := row[2]
			if strings.Contains(section, "also takes `--token`") {
				flags += "--token"
			}
			for _, name := range regexp.MustCompile("`([a-z][a-z -]*)").FindAllStringSubmatch(row[1], -1) {
				listed[strings.TrimSpace(name[1])] = flagsIn(`(--[a-z-]+)`, flags)
			}
		}
	}
	delete(listed, "completion") // cobra adds it only when the program runs

	var walk func(*cobra.Command)
	walk = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			walk(cmd)
			name := strings.TrimPrefix(cmd.CommandPath(), "scrim ")
			flags := flagsIn(`(?m)^ +(?:-\w, )?(--[a-z-]+)`, cmd.LocalFlags().FlagUsages())
			if cmd.HasSubCommands() && flags == nil {
				continue // only a heading for its commands
			}
			if got, ok := listed[name]; !ok || !slices.Equal(got, flags) {
				t.Errorf("%s has the flags %v; in the manual: %t, with %v", name, flags, ok, got)
			}
			delete(listed, name)
		}
	}
	walk(rootCommand())
	for name := range listed {
		t.Errorf("the manual lists %s, which is no command", name)
	}
}
