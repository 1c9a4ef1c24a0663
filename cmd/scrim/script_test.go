package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"scrim/adapters/demo"
	"scrim/test/testbed/must"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"scrim": main}) }

// TestScripts runs each file in testdata in a folder of its own. Beside testscript's commands, a script has:
//
//	exits STATUS COMMAND...   run a command that must end with this status
//	demodata                  write the demo's data and scrim.yaml, without making any call
//	replace FILE OLD NEW      replace the first OLD, which FILE must have; both can hold Go's escapes
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true, RequireUniqueNames: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "replace": replace,
			"demodata": func(ts *testscript.TestScript, _ bool, _ []string) {
				_, err := demo.Write(context.Background(), ts.MkAbs("."))
				ts.Check(err)
			},
		},
	})
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	err, status := ts.Exec(args[1], args[2:]...), 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(status) != args[0] {
		ts.Fatalf("the exit status is %d, not %s", status, args[0])
	}
	if strings.Contains(ts.ReadFile("stderr"), "\ngoroutine ") { // a panic also ends with status 2
		ts.Fatalf("the command panicked")
	}
}

func replace(ts *testscript.TestScript, _ bool, args []string) {
	unescape := func(arg string) string {
		return must.Get(strconv.Unquote(`"` + strings.ReplaceAll(arg, `"`, `\"`) + `"`))
	}
	before, after, found := strings.Cut(ts.ReadFile(args[0]), unescape(args[1]))
	if !found {
		ts.Fatalf("%s does not have %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(before+unescape(args[2])+after), 0o600))
}
