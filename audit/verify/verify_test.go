package verify

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"scrim/audit/event"
	"scrim/audit/tree"
)

// A script is a log in short: "a:authorize" is an ok event of call a, "a:fetch!"
// a refusal, "a:gateway!" its abandonment, "-" an event left out of a bundle,
// "+2" a writer's number skipped, "*" more calls than a tracker remembers, and
// "later" a jump of two days.
func run(t *testing.T, script string) *Report {
	t.Helper()
	var lines [][]byte
	n, now := uint64(0), time.Unix(1.8e9, 0)
	add := func(call string, stage event.Stage, outcome event.Outcome) {
		n++
		line, err := (&event.Event{Writer: "W", N: n, Time: now, Call: call, Stage: stage, Outcome: outcome}).Line()
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, line)
	}
	for word := range strings.FieldsSeq(script) {
		switch call, stage, _ := strings.Cut(word, ":"); word {
		case "-":
			n, lines = n+1, append(lines, nil)
		case "+2":
			n++
		case "again":
			n--
		case "later":
			now = now.Add(2 * grace)
		case "*":
			for i := range 2 * remembered {
				add(strconv.Itoa(i), event.Authorize, event.Refused)
			}
		default:
			stage, refused := strings.CutSuffix(stage, "!")
			add(call, event.Stage(stage), map[bool]event.Outcome{false: event.OK, true: event.Refused}[refused])
		}
	}
	r, err := Run(t.Context(), Source{
		Feed: func(v *Verifier) (err error) {
			for i := 0; i < len(lines) && err == nil; i++ {
				if lines[i] == nil {
					err = v.Skip(0, tree.Hash{})
				} else {
					err = v.Line(lines[i], tree.Hash{}, nil)
				}
			}
			return err
		},
		Checkpoints: func(func(tree.Checkpoint, error) bool) {},
		Again:       func(yield func(event.Batch, error) bool) { yield(event.Batch{Lines: lines}, nil) },
	}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

const five = "a:authorize a:fetch a:correlate a:scrub a:validate "

func TestNoFalseAlarm(t *testing.T) {
	for script, unfinished := range map[string]int{
		five:                  0,
		"a:authorize a:fetch": 1,
		"a:authorize b:authorize b:fetch! a:fetch":   1,
		"a:authorize a:fetch a:fetch a:correlate!":   0,
		"a:gateway! a:authorize a:fetch":             0,
		"a:authorize a:gateway! a:fetch a:correlate": 0,
		five + "a:authorize a:fetch":                 0,
		five + "* a:scrub a:validate":                0,
		"- a:correlate a:scrub a:validate":           0,
	} {
		if r := run(t, script); !r.OK || r.Unfinished != unfinished || r.Uncovered != r.Events {
			t.Errorf("%s: got %+v, %v", script, r, r.Problem)
		}
	}
}

func TestFirstBadEventIsNamed(t *testing.T) {
	for script, want := range map[string]Problem{
		"a:fetch":                                {Kind: StageOrder},
		"a:authorize a:fetch a:scrub a:validate": {Kind: StageOrder, Index: 2},
		"a:authorize! a:fetch":                   {Kind: StageOrder, Index: 1},
		"- b:authorize later a:fetch":            {Kind: StageOrder, Index: 2},
		"+2 a:authorize":                         {Kind: WriterGap},
		"a:authorize +2 a:fetch":                 {Kind: WriterGap, Index: 1},
		"a:authorize again a:authorize":          {Kind: WriterGap, Index: 1},
		"- a:authorize +2 a:fetch":               {Kind: WriterGap, Index: 2},
	} {
		if r := run(t, script); r.OK || r.Problem.Kind != want.Kind || r.Problem.Index != want.Index {
			t.Errorf("%s: got %#v, want %+v", script, r.Problem, want)
		}
	}
}
