package index

import (
	"context"
	"slices"
	"time"

	"scrim/audit/event"
	"scrim/audit/journal"
)

// A Term is a stretch of time in which one policy was in force. It lasts until the next begins.
type Term struct {
	Digest string
	// Since is when it was loaded or, if a process started with a policy that the log had already, its first call.
	Since     time.Time
	ByCall    bool
	Principal string // who loaded it

	// Writer recorded its start, and had the policy Replaced until then.
	Writer, Replaced string
}

// Terms returns the policies of the retained log in the order in which they came into force. One that came back is there again.
func (x *Index) Terms(ctx context.Context) ([]Term, error) {
	return query(ctx, x, func(blocks []*block) ([]Term, error) {
		var all terms
		for _, b := range blocks {
			for _, term := range b.Terms {
				all.add(term)
			}
		}
		return all, nil
	})
}

type terms []Term

func (t *terms) observe(e *event.Event) {
	term := Term{Digest: e.Policy, Since: e.Time, Writer: e.Writer}
	switch {
	case e.Stage == event.Authorize && e.Policy != "":
		term.ByCall = true
	case e.Action == nil || e.Outcome != event.OK:
		return
	case e.Action.Name == event.Reloaded:
		term.Digest, term.Replaced, term.Principal = e.Action.Details["to"], e.Action.Details["from"], e.Principal
	case e.Action.Name == event.PolicyLoaded && e.Action.Details[journal.FirstLoaded] == "": // and not only stored again, as by a prune
		term.Principal = e.Principal
	default:
		return
	}
	t.add(term)
}

func (t *terms) add(next Term) {
	had := func(term Term) bool {
		return term.Writer == next.Writer && (term.Digest == next.Digest || term.Replaced == next.Digest)
	}
	switch last := len(*t) - 1; {
	case last >= 0 && (*t)[last].Digest == next.Digest:
		if next.Replaced != "" {
			(*t)[last].Writer, (*t)[last].Replaced = next.Writer, next.Replaced
		}
	case next.ByCall && slices.ContainsFunc(*t, had): // a call that was under way at a reload
	default:
		*t = append(*t, next)
	}
}
