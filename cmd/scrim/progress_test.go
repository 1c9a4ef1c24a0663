package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"scrim/audit/progress"
)

// lastLine returns what a terminal shows after the last carriage return that is followed by something.
func lastLine(text string) string {
	text = strings.TrimRight(text, "\r")
	return strings.TrimSpace(text[strings.LastIndexAny(text, "\r\n")+1:])
}

func TestProgressShowsOnlyWhileACommandIsSilentAndBusy(t *testing.T) {
	var screen strings.Builder
	d := newDisplay(&screen)
	d.timer = time.NewTimer(time.Hour) // so that only the test draws
	out, step := sharedTerminal{&screen, d}, progress.Begin(progress.With(t.Context(), d.show), "Verifying")
	shows := func(after time.Duration, want string) {
		t.Helper()
		d.draw(d.printed.Add(after))
		d.timer = time.NewTimer(time.Hour)
		if got := lastLine(screen.String()); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("the terminal shows %q, want %q", got, want)
		}
	}
	shows(0, "")
	shows(showAfter, "Verifying")
	step.Set(25, 100)
	shows(showAfter, "25/100")
	fmt.Fprint(out, "half a line")
	shows(showAfter, "half a line")
	fmt.Fprintln(out)
	step.Set(50, 200)
	shows(showAfter, "50/200")
	step.Set(200, 200)
	shows(showAfter, "")
	step.Set(200, 300)
	shows(showAfter, "200/300")
	step.End()
	shows(showAfter, "")
}
