// Package export copies the audit log out: as lines for other systems, as a
// report for people, or as a bundle that can be verified. Each export is itself
// an event, stored before anything is written.
package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"scrim/audit/event"
	"scrim/audit/index"
	"scrim/audit/journal"
	"scrim/audit/tree"
	"scrim/audit/witness"
)

// Format is the form of an export.
type Format string

// The formats.
const (
	JSONL  Format = "jsonl"
	CSV    Format = "csv"
	OCSF   Format = "ocsf"
	HTML   Format = "html"
	Bundle Format = "bundle"
)

// ParseFormat reads a format's name in any letter case.
func ParseFormat(name string) (Format, error) {
	if f := Format(strings.ToLower(name)); slices.Contains([]Format{JSONL, CSV, OCSF, HTML, Bundle}, f) {
		return f, nil
	}
	return "", errors.New("the format must be jsonl, csv, ocsf, html or bundle")
}

// ErrNoSuchCase reports a case that no retained event names.
var ErrNoSuchCase = errors.New("the log has no event of that case in that period; check its spelling with `scrim audit log`")

// A Spec says what to export.
type Spec struct {
	Format Format
	// Principal is who asks, for the record.
	Principal string

	Since, Until time.Time
	Case         string

	// Earlier is a checkpoint that the reader of a bundle holds. A bundle that
	// leaves events out can be checked against it only if it is given here.
	Earlier tree.Checkpoint
	// Follow goes on adding events until the context ends.
	Follow bool
	// Cursor names a file that remembers how far an export of lines has got, so
	// that the next run goes on from there. Following into a file implies one beside it.
	// It serves only the format, filter and output that it was made for.
	Cursor string
}

func (r *Spec) filter() index.Filter {
	return index.Filter{Since: r.Since, Until: r.Until, Case: r.Case}
}

func (r *Spec) whole() bool { return r.filter() == index.Filter{} }

func (r *Spec) validate() error {
	switch {
	case (r.Follow || r.Cursor != "") && r.Format == HTML:
		return errors.New("a report cannot be followed or resumed")
	case r.Cursor != "" && r.Format == Bundle:
		return errors.New("a bundle needs no cursor: following into the same folder resumes it")
	case r.Follow && r.Format == Bundle && !r.whole():
		return errors.New("only a bundle of the whole log can be followed")
	case (r.Follow || r.Cursor != "") && !r.Until.IsZero():
		return errors.New("an export that follows or keeps a cursor has no end; leave out --until")
	case r.Earlier.Note != "" && r.Format != Bundle:
		return errors.New("an earlier checkpoint is only of use in a bundle")
	}
	_, err := ParseFormat(string(r.Format))
	return err
}

// A Result is what an export wrote.
type Result struct {
	Format Format `json:"format"`
	Events int64  `json:"events"` // 0 for a report
	// Unrecorded says why the export could not be recorded. It goes ahead, since
	// a log that cannot be written is when a copy is needed most.
	Unrecorded string `json:"unrecorded,omitzero"`
	// Archived counts the events that a prune had taken out of the log. An export that resumes leaves it at 0.
	Archived int64 `json:"archived,omitzero"`
	// Gaps are the damaged events that the export met. It leaves them out, and a bundle ends before the first.
	Gaps journal.Gaps `json:"gaps,omitzero"`
	// Witnesses says how far each configured witness has cosigned a bundle.
	Witnesses []witness.Standing `json:"witnesses,omitempty"`
}

// An Exporter exports one log.
type Exporter struct {
	Journal *journal.Journal
	Index   *index.Index
	// Repeats, unless nil, is given the documents of a report's policies. It says
	// which names' findings repeat those of a comparison, for the report to leave out.
	Repeats func(policies [][]byte) map[string]bool

	log *journal.Log // from which the events are read
}

// tolerating returns an exporter that passes over gaps. One that resumes does not, or it would
// never come back to the events when they are mended.
func (x Exporter) tolerating(r *Spec) Exporter {
	if x.log = x.Journal.Log; !r.Follow && r.Cursor == "" {
		x.log, x.Index = x.log.Tolerant(), x.Index.Tolerant()
	}
	return x
}

// begin checks a request and records it.
func (x Exporter) begin(ctx context.Context, r *Spec) (Result, error) {
	result := Result{Format: r.Format}
	if err := r.validate(); err != nil {
		return result, err
	}
	if extent, err := x.log.Extent(ctx); err == nil && r.Cursor == "" { // the export itself reports a log that cannot be read
		result.Archived = extent.First
	}
	e := event.NewAction(r.Principal, event.Exported, map[string]string{"format": string(r.Format)})
	if r.Case != "" {
		// What was typed is recorded only once the log shows that it names a case.
		calls, errCalls := x.Index.Calls(ctx, index.Search{Filter: r.filter(), Limit: 1})
		actions, errActions := x.Index.Calls(ctx, index.Search{Filter: r.filter(), Limit: 1, Actions: true})
		if err := cmp.Or(errCalls, errActions); err != nil {
			return result, err
		}
		if len(calls.Calls)+len(actions.Calls) == 0 {
			return result, ErrNoSuchCase
		}
		e.Case = r.Case
	}
	for name, t := range map[string]time.Time{"since": r.Since, "until": r.Until} {
		if !t.IsZero() {
			e.Action.Details[name] = string(event.Stamp(t))
		}
	}
	if r.Follow {
		e.Action.Details["follow"] = "true"
	}
	err := x.Journal.Append(ctx, e)
	if errors.Is(err, journal.ErrUnavailable) {
		result.Unrecorded, err = err.Error(), nil
	}
	return result, err
}

// Write exports to a stream. A bundle goes out as a zip archive of its folder.
func (x Exporter) Write(ctx context.Context, w io.Writer, r Spec) (Result, error) {
	if r.Format == Bundle && r.Follow {
		return Result{}, errors.New("following a bundle needs a folder")
	}
	x = x.tolerating(&r)
	result, err := x.begin(ctx, &r)
	if err != nil {
		return result, err
	}
	switch r.Format {
	case Bundle:
		err = x.zipped(ctx, w, &r, &result)
	case HTML:
		err = x.report(ctx, w, &r)
	default:
		result.Events, err = x.lines(ctx, &r, w, "")
	}
	result.Gaps = x.log.Gaps()
	return result, err
}

// Save exports to a file, or to a folder for a bundle.
func (x Exporter) Save(ctx context.Context, path string, r Spec) (Result, error) {
	if r.Follow && r.Format != Bundle {
		r.Cursor = cmp.Or(r.Cursor, path+".cursor")
	}
	x = x.tolerating(&r)
	result, err := x.begin(ctx, &r)
	if err != nil {
		return result, err
	}
	switch r.Format {
	case Bundle:
		err = x.bundle(ctx, path, &r, &result)
	case HTML:
		var s sink
		if s, err = createSink(path); err == nil {
			err = errors.Join(x.report(ctx, s, &r), s.close())
		}
	default:
		result.Events, err = x.lines(ctx, &r, nil, path)
	}
	if result.Gaps = x.log.Gaps(); err != nil {
		err = fmt.Errorf("export to %s: %w", path, err)
	}
	return result, err
}
