package export

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/broker/files"
)

const (
	cursorVersion = 1
	// grace is how long after its deadline a call that has ended can still get an event.
	grace = time.Minute
)

// A cursor says which export of lines it belongs to, and how far that has got.
type cursor struct {
	V      int       `json:"v"`
	Format Format    `json:"format"`
	Case   string    `json:"case,omitzero"`
	Since  time.Time `json:"since,omitzero"`
	// Output is relative to the cursor's folder, so that the two can move together. It is empty for a stream.
	Output string `json:"output,omitzero"`

	Next int64 `json:"next"`
	// Leaf is the hash of the event before Next, which shows that this is still the same log.
	Leaf tree.Hash `json:"leaf"`
	// From is where the next run starts to read, to learn who began the calls that may go on after Next.
	From int64 `json:"from"`
	// Open has the index of the authorize event of each call that has not ended by Next.
	Open map[string]int64 `json:"open,omitempty"`

	Written mark `json:"written,omitzero"`
}

// readCursor returns the request's cursor, or a new one. It refuses that of another export.
func readCursor(r *Spec, output string) (*cursor, error) {
	want := &cursor{V: cursorVersion, Format: r.Format, Case: r.Case, Since: r.Since.UTC()}
	if r.Cursor == "" {
		return want, nil
	}
	folder, err := filepath.Abs(filepath.Dir(r.Cursor))
	if err != nil {
		return nil, err
	}
	if output != "" {
		if want.Output, err = filepath.Abs(output); err != nil {
			return nil, err
		}
		if relative, err := filepath.Rel(folder, want.Output); err == nil { // there is none to another drive
			want.Output = relative
		}
	}
	text, err := os.ReadFile(r.Cursor)
	c := new(cursor)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return want, nil
	case err != nil:
		return nil, err
	case json.Unmarshal(text, c) != nil || c.V != cursorVersion:
		return nil, fmt.Errorf("%s is not a version %d cursor; name another, or delete it to start again", r.Cursor, cursorVersion)
	}
	if flag, value := c.differs(want, folder); flag != "" {
		with := "without " + flag
		if value != "" {
			with = "with " + flag + " " + value
		}
		return nil, fmt.Errorf("%s is the cursor of an export %s; run it that way again, or give this export its own --cursor", r.Cursor, with)
	}
	return c, nil
}

// differs returns the first flag in which the exports of two cursors differ, and its value for c.
func (c *cursor) differs(other *cursor, folder string) (flag, value string) {
	switch {
	case c.Format != other.Format:
		return "--format", string(c.Format)
	case c.Case != other.Case:
		return "--case", c.Case
	case !c.Since.Equal(other.Since):
		if !c.Since.IsZero() {
			value = c.Since.Format(time.RFC3339Nano)
		}
		return "--since", value
	case c.Output != other.Output:
		if value = c.Output; value != "" && !filepath.IsAbs(value) {
			value = filepath.Join(folder, value)
		}
		return "--output", value
	}
	return "", ""
}

func (c *cursor) write(path string) error {
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return files.Replace(path, text)
}

// A horizon knows where the oldest call began that can still get an event. That
// is one which is open, or one which has ended but is not long past its deadline:
// a stage can be delivered again, or finish after its call was abandoned.
type horizon struct {
	resumed int64 // open already reflects the events before this one
	open    map[string]int64
	calls   *verify.Calls
	holds   []hold // oldest first
}

// A hold keeps the horizon at an index until the log has an event from after a time.
type hold struct {
	index int64
	until time.Time
}

func newHorizon(c *cursor, retained int64) *horizon {
	h := &horizon{resumed: c.Next, open: map[string]int64{}, calls: verify.NewCalls()}
	for call, index := range c.Open {
		if index >= retained {
			h.open[call] = index
		}
	}
	return h
}

func (h *horizon) observe(batch event.Batch) error {
	var head event.Head
	var deadline time.Time
	for i, line := range batch.Lines {
		var err error
		if head, err = event.ParseHead(line); err != nil {
			return err
		}
		if head.Stage == event.Authorize {
			if d := cmp.Or(head.Deadline(), head.Time()); d.After(deadline) {
				deadline = d
			}
		}
		known, _ := h.calls.Observe(&head)
		switch index := batch.First + int64(i); {
		case index < h.resumed:
		case head.Final():
			delete(h.open, string(head.Call))
		case head.Stage == event.Authorize && !known:
			h.open[string(head.Call)] = index
		}
	}
	if !deadline.IsZero() {
		h.holds = append(h.holds, hold{batch.First, deadline.Add(grace)})
	}
	now := head.Time()
	if live := slices.IndexFunc(h.holds, func(held hold) bool { return !now.After(held.until) }); live >= 0 {
		h.holds = h.holds[live:]
	} else {
		h.holds = nil
	}
	return nil
}

// oldest returns the horizon, or limit if that is earlier.
func (h *horizon) oldest(limit int64) int64 {
	if len(h.holds) > 0 {
		limit = min(limit, h.holds[0].index)
	}
	for _, index := range h.open {
		limit = min(limit, index)
	}
	return limit
}
