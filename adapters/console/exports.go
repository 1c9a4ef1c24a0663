package console

import (
	"errors"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"time"

	"scrim/adapters/operator"
	"scrim/audit/bundle"
	"scrim/audit/export"
	"scrim/audit/index"
	"scrim/audit/journal"
	"scrim/audit/tree"
)

type format struct {
	Format          export.Format
	Name, Use       string
	suffix, content string
}

var formats = []format{
	{export.HTML, "Report", "One page with charts and the verification result, to read or hand in.", ".html", "text/html; charset=utf-8"},
	{export.Bundle, "Verifiable bundle", "Events, checkpoints and policies in a zip file. An auditor checks it with the public key alone.",
		".zip", "application/zip"},
	{export.CSV, "Spreadsheet", "One row for each event, as CSV that is safe to open.", ".csv", "text/csv; charset=utf-8"},
	{export.JSONL, "JSON lines", "The events exactly as they are stored.", ".jsonl", "application/jsonl"},
	{export.OCSF, "OCSF", "API Activity records, for a SIEM.", ".ocsf.jsonl", "application/jsonl"},
}

func (v *visit) exports() error {
	keys, err := v.journal.Keys()
	if err != nil {
		return err
	}
	if v.journal.Healthy() != nil { // so that the page knows of any gap before an export leaves it out
		if _, err := v.index.Policies(v.r.Context()); err != nil {
			return err
		}
	}
	return v.render("exports", "Exports", struct {
		Formats []format
		Keys    []string
	}{formats, keys.List()})
}

func (v *visit) export() error {
	if err := v.sendExport(); err != nil {
		return v.conclude(err, outcome{}, v.exports)
	}
	return nil
}

func (v *visit) sendExport() (err error) {
	now := time.Now()
	request := export.Spec{Principal: v.who.Principal, Case: v.field("case")}
	if request.Format, err = export.ParseFormat(v.field("format")); err != nil {
		return badInput(err)
	}
	if request.Since, request.Until, err = index.ParsePeriod(v.field("since"), v.field("until"), now); err != nil {
		return badInput(err)
	}
	if request.Earlier, err = v.auditorsCheckpoint(request.Format); err != nil {
		return err
	}
	f := formats[slices.IndexFunc(formats, func(f format) bool { return f.Format == request.Format })]
	if v.archived() > 0 {
		f.suffix = "-without-archived-calls" + f.suffix
	}
	if v.index.Gaps() != nil {
		f.suffix = "-with-gaps" + f.suffix
	}
	out := v.attachment("scrim-audit-"+now.UTC().Format("2006-01-02-150405")+f.suffix, f.content)
	result, err := operator.Exporter(v.journal, v.index).Write(v.r.Context(), out, request)
	if result.Unrecorded != "" {
		v.log.Warn().Str("error", result.Unrecorded).Msg("an export was not recorded")
	}
	switch {
	case err == nil && !out.begun:
		return badInput(errors.New("the log has no event in that period; choose a longer one"))
	case errors.Is(err, export.ErrNoSuchCase):
		return badInput(errors.New("the log has no event of that case in that period; check its spelling under Cases"))
	case errors.Is(err, journal.ErrPruned) && request.Earlier.Note != "" && !out.begun:
		return badInput(errors.New("that checkpoint ends among archived events; check it against the archive, and paste the archive's last checkpoint here"))
	case err != nil && out.begun:
		v.log.Warn().Err(err).Msg("an export broke off")
		panic(http.ErrAbortHandler) // so that the browser does not take a part for the whole
	}
	return err
}

// auditorsCheckpoint returns the checkpoint that was pasted, if any.
func (v *visit) auditorsCheckpoint(format export.Format) (c tree.Checkpoint, err error) {
	if v.field("checkpoint") == "" {
		return c, nil
	}
	if format != export.Bundle {
		return c, badInput(errors.New("only a bundle can be checked against a checkpoint; choose that format, or clear the checkpoint"))
	}
	keys, err := v.journal.Keys()
	if err != nil {
		return c, err
	}
	if c, err = bundle.ParseCheckpoint(v.field("checkpoint"), keys); err != nil {
		return c, badInput(fmt.Errorf("that is not a checkpoint of this log, as `scrim audit checkpoint` prints it: %w", err))
	}
	return c, nil
}

// stalledAfter is how long a download may stand still. One that moves has no time limit.
const stalledAfter = time.Minute

// A download becomes the response with its first byte. Until then, a page can take its place.
type download struct {
	w             http.ResponseWriter
	name, content string
	begun         bool
}

func (v *visit) attachment(name, content string) *download {
	d := &download{w: v.w, name: name, content: content}
	d.allow(time.Time{})
	return d
}

func (d *download) allow(until time.Time) {
	_ = http.NewResponseController(d.w).SetWriteDeadline(until) // otherwise the server's own limit holds
}

func (d *download) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	if !d.begun {
		d.begun = true
		d.w.Header().Set("Content-Type", d.content)
		d.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.name}))
	}
	d.allow(time.Now().Add(stalledAfter))
	defer d.allow(time.Time{})
	return d.w.Write(p)
}
