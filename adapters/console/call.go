package console

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"scrim/audit/event"
	"scrim/audit/index"
	"scrim/audit/receipt"
	"scrim/replay"
)

var errNoCall = &problem{http.StatusNotFound, "There is no such call", sentence(receipt.ErrNoCall.Error())}

type callPage struct {
	index.Call
	Steps []step
	Reply replyFields
	Lines []string
	// Faults say why authorize refused it.
	Faults []string

	Evidence *receipt.Evidence
	Unproven error

	Replay     replay.Report
	Unreplayed error
	// Today is what would differ under the policy in force, if that is another.
	Today *replay.Report
}

// A step is an event on the timeline, or a stage that the call never reached.
type step struct {
	Stage event.Stage
	Event *event.Event
	Took  time.Duration // since the event before
}

func (v *visit) call() error {
	ctx, id := v.r.Context(), strings.ToUpper(v.r.PathValue("id"))
	var page callPage
	entries, err := v.prove(&page, id)
	if err != nil {
		return err
	}
	if page.Call, err = v.summary(entries); err != nil {
		return err
	}
	first := entries[0].Event
	page.describe(entries)
	page.Reply = v.replyFields(entries)
	if first.Stage == event.Authorize {
		page.Faults = v.faults(first)
		page.Replay, page.Unreplayed = v.replay(ctx, entries, "")
		if page.Unreplayed == nil && first.Policy != v.Digest {
			page.Today = new(replay.Report)
			*page.Today, page.Unreplayed = v.replay(ctx, entries, v.Digest)
		}
	}
	title := "Call " + id
	if first.Stage == event.Operator {
		title = "Action " + id
	}
	return v.render("call", title, &page)
}

func (v *visit) faults(authorized *event.Event) []string {
	if authorized.Outcome != event.Refused {
		return nil
	}
	p, err := v.version(authorized.Policy)
	if err != nil {
		return nil // the page's replay says why
	}
	return replay.WhyRefused(p.Policy, authorized)
}

// prove returns the events that it proved or, failing that, those that the log has.
func (v *visit) prove(page *callPage, id string) ([]index.Entry, error) {
	if page.Evidence, page.Unproven = receipt.FromLog(v.r.Context(), v.journal, v.index, id); page.Unproven == nil {
		return page.Evidence.Entries, nil
	} else if errors.Is(page.Unproven, receipt.ErrNoCall) {
		return nil, errNoCall
	}
	entries, err := v.index.Events(v.r.Context(), id)
	if err == nil && len(entries) == 0 {
		err = errNoCall
	}
	return entries, err
}

// summary returns a call's row of the list. Its times spare the index a search of the whole log.
func (v *visit) summary(entries []index.Entry) (index.Call, error) {
	first, byTime := entries[0].Event, func(a, b index.Entry) int { return a.Event.Time.Compare(b.Event.Time) }
	filter := index.Filter{Call: first.Call, Since: slices.MinFunc(entries, byTime).Event.Time, Until: slices.MaxFunc(entries, byTime).Event.Time.Add(1)}
	found, err := v.index.Calls(v.r.Context(), index.Search{Filter: filter, Actions: first.Stage == event.Operator, Limit: 1})
	if len(found.Calls) == 0 {
		return index.Call{}, cmp.Or[error](err, errNoCall)
	}
	return found.Calls[0], nil
}

func (p *callPage) describe(entries []index.Entry) {
	last := entries[0].Event.Time
	for _, entry := range entries {
		e := entry.Event
		p.Steps, last = append(p.Steps, step{e.Stage, e, max(0, e.Time.Sub(last))}), e.Time
		line := jsontext.Value(slices.Clone(entry.Line))
		_ = line.Indent(jsontext.WithIndent("  ")) // it was decoded before
		p.Lines = append(p.Lines, string(line))
	}
	if p.Steps[0].Stage != event.Authorize {
		return
	}
	for _, stage := range event.Stages {
		if !slices.ContainsFunc(p.Steps, func(s step) bool { return s.Stage == stage }) {
			p.Steps = append(p.Steps, step{Stage: stage})
		}
	}
}

// replay derives a call's decisions again, under its own policy or the one with that digest.
func (v *visit) replay(ctx context.Context, entries []index.Entry, digest string) (report replay.Report, err error) {
	var proposed []byte
	if digest != "" {
		if proposed, err = v.journal.Policy(ctx, digest); err != nil {
			return report, err
		}
	}
	replayer, err := replay.New(v.journal, proposed)
	if err != nil {
		return report, err
	}
	for _, entry := range entries {
		if err := replayer.Add(ctx, entry.Event); err != nil {
			return report, err
		}
	}
	return replayer.Report(), nil
}

func (v *visit) proof() error {
	id := strings.ToUpper(v.r.PathValue("id"))
	evidence, err := receipt.FromLog(v.r.Context(), v.journal, v.index, id)
	if errors.Is(err, receipt.ErrNoCall) {
		return errNoCall
	} else if err != nil {
		return err
	}
	out := v.attachment("scrim-"+id+".tlog-proof", "text/plain; charset=utf-8")
	for _, proof := range evidence.Proofs {
		_, _ = io.WriteString(out, proof.String()) // a browser that has gone cannot be told
	}
	return nil
}
