package main

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"scrim/audit/progress"
)

const (
	// showAfter is how long a command has printed nothing before it shows its progress.
	showAfter = 400 * time.Millisecond
	drawEvery = 100 * time.Millisecond
)

func isTerminal(w io.Writer) bool {
	if shared, ok := w.(sharedTerminal); ok {
		w = shared.Writer
	}
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// A display shows the latest status on the last line of a terminal.
type display struct {
	to io.Writer

	mu      sync.Mutex
	status  progress.Status
	printed time.Time
	midLine bool                     // what was printed last has no newline yet
	bar     *progressbar.ProgressBar // nil while nothing is shown
	timer   *time.Timer              // nil while there is nothing to show
}

func newDisplay(to io.Writer) *display { return &display{to: to, printed: time.Now()} }

// show takes a new status. A step that has reached its total is not shown, since it may be waiting for more.
func (d *display) show(s progress.Status) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s.Total > 0 && s.Done >= s.Total {
		s = progress.Status{}
	}
	if old := d.status; s.Step != old.Step || s.Bytes != old.Bytes || (s.Total == 0) != (old.Total == 0) {
		d.clear()
	}
	if d.status = s; s.Step != "" && d.timer == nil {
		d.timer = time.AfterFunc(drawEvery, func() { d.draw(time.Now()) })
	}
}

func (d *display) draw(now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.status
	if s.Step == "" {
		d.timer = nil
		return
	}
	if d.timer.Reset(drawEvery); d.midLine || now.Sub(d.printed) < showAfter {
		return
	}
	if d.bar == nil {
		d.bar = d.newBar(s)
	}
	if s.Total > 0 && s.Total != d.bar.GetMax64() {
		d.bar.ChangeMax64(s.Total)
	}
	// A bar that cannot be drawn stops nothing.
	if s.Done == 0 {
		_ = d.bar.RenderBlank()
	} else {
		_ = d.bar.Set64(s.Done)
	}
}

func (d *display) newBar(s progress.Status) *progressbar.ProgressBar {
	options := []progressbar.Option{
		progressbar.OptionSetWriter(d.to), progressbar.OptionSetDescription(s.Step), progressbar.OptionSetWidth(20),
		progressbar.OptionShowBytes(s.Bytes), progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSetPredictTime(false),
	}
	if s.Total > 0 || s.Done > 0 || s.Bytes {
		options = append(options, progressbar.OptionShowCount())
	}
	if s.Total == 0 {
		s.Total = -1 // a spinner
	}
	return progressbar.NewOptions64(s.Total, options...)
}

func (d *display) clear() {
	if d.bar != nil {
		_ = d.bar.Clear()
		d.bar = nil
	}
}

// A sharedTerminal takes the display's line away before anything else is written.
type sharedTerminal struct {
	io.Writer
	display *display
}

func (t sharedTerminal) Write(p []byte) (int, error) {
	t.display.mu.Lock()
	defer t.display.mu.Unlock()
	t.display.clear()
	if len(p) > 0 {
		t.display.printed, t.display.midLine = time.Now(), p[len(p)-1] != '\n'
	}
	return t.Writer.Write(p)
}
