package read

import (
	"context"

	"scrim/pipeline/engine"
	"scrim/pipeline/model/wire"
)

// Runs keeps the latest run of each search for a while, apart for each caller, case and policy.
type Runs interface {
	// KeepRun stores a whole run in place of the search's last one.
	KeepRun(ctx context.Context, call *engine.Call, search []byte, run *engine.Run) error
	// RunPage returns a search's run with only the results of one page, or nil if none is kept.
	RunPage(ctx context.Context, call *engine.Call, search []byte, page engine.Paging) (*engine.Run, error)
}

// runLayout is part of each search's name. Change it with the encoding of any run, and the earlier ones are never found.
const runLayout = 1

// searchName encodes all that a run depends on, besides the caller and the sources. A filter must not be resolved yet.
func (r *Session) searchName(kind string, asked ...any) []byte {
	return wire.Encode(nil, fields(append([]any{new(runLayout), &kind, &r.Target}, asked...)...))
}

func fields(pointers ...any) func(*wire.Codec) {
	return func(c *wire.Codec) { wire.Fields(c, pointers...) }
}

// pageOfRun returns one page of a search. A first page always comes from a new run, and the others from the last run while that is kept.
// run returns nil if it could not finish, and so does pageOfRun. A search with no name is not kept.
func (r *Session) pageOfRun(search []byte, paging engine.Paging, run func() *engine.Run) (page *engine.Run, err error) {
	if search != nil && paging.Offset > 0 {
		if page, err = r.from.Runs.RunPage(r.Ctx, r.Call, search, paging); err != nil {
			return nil, err
		}
	}
	if page != nil {
		r.Facts.Continues = page.Call
	} else {
		r.memory.AllowRun()
		if page = run(); page == nil || r.stopped() {
			return nil, nil
		}
		if page.Call, page.Total = r.ID, len(page.Results); search != nil {
			err = r.from.Runs.KeepRun(r.Ctx, r.Call, search, page)
		}
		page.Results = page.Results[min(paging.Offset, page.Total):min(paging.End(), page.Total)]
	}
	paging.Total = true
	paging.Counted(&r.Set, page.Total)
	return page, err
}

// scan visits all subjects that a finder matches, and reports whether it saw them all.
func (r *Session) scan(f *finder, visit func(*Subject)) bool {
	whole := f.each(func(batch []*Subject) bool {
		for _, s := range batch {
			visit(s)
		}
		r.scanned += len(batch)
		r.progress(engine.Progress{Step: engine.Reading, Done: r.scanned})
		return true
	})
	r.refuseIfDown()
	return whole
}

// refuseIfDown refuses a result that lacks a source's rows or values, since it would still look whole.
func (r *Session) refuseIfDown() { r.Facts.Undecided = r.Facts.Undecided || r.anyDown() }

// stillMatching reads some subjects again, and returns those that the finder matches now.
func (r *Session) stillMatching(f *finder, ids []string) []*Subject {
	subjects := f.again(newSubjects(f.entity, ids))
	r.refuseIfDown()
	return subjects
}

func (r *Session) progress(p engine.Progress) {
	if r.Progress != nil {
		r.Progress(p)
	}
}

// bytesPerResult is what a result of a run takes besides its own bytes.
const bytesPerResult = 40
