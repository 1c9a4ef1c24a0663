package job

import (
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"

	"scrim/broker"
	"scrim/pipeline/engine"
)

// resultsPerPart is how many results of a run are stored together. A page reads only its own parts.
const resultsPerPart = 5000

// A keptRun leads to the blobs of a run. It is written last, so it never names one that is still being stored.
type keptRun struct {
	V       int    `json:"v"`
	Call    string `json:"call"`
	Total   int    `json:"total"`
	Summary blob   `json:"summary,omitzero"`
	Parts   []blob `json:"parts"`
}

// runKey is another for anyone who might be shown something else.
func (s *Store) runKey(call *engine.Call, search []byte) string {
	who, _ := json.Marshal([]any{call.Caller.Principal, call.Caller.Scope(), authority(call.PolicyDigest, &call.Caller), search})
	return "run." + s.key(string(who))
}

// KeepRun implements read.Runs.
func (s *Store) KeepRun(ctx context.Context, call *engine.Call, search []byte, run *engine.Run) (err error) {
	kept := keptRun{V: version, Call: run.Call, Total: run.Total}
	if run.Summary != nil {
		if kept.Summary, err = s.blobs.put(ctx, call.Case, run.Summary); err != nil {
			return err
		}
	}
	for results := range slices.Chunk(run.Results, resultsPerPart) {
		part, err := s.blobs.put(ctx, call.Case, results)
		if err != nil {
			return err
		}
		kept.Parts = append(kept.Parts, part)
	}
	value, err := json.Marshal(kept)
	if err == nil {
		_, err = s.blobs.bucket.Put(ctx, s.runKey(call, search), value)
	}
	return err
}

// RunPage implements read.Runs.
func (s *Store) RunPage(ctx context.Context, call *engine.Call, search []byte, page engine.Paging) (*engine.Run, error) {
	run, err := s.runPage(ctx, call, search, page)
	if errors.Is(err, broker.ErrNotFound) { // its parts expire one by one
		return nil, nil
	}
	return run, err
}

func (s *Store) runPage(ctx context.Context, call *engine.Call, search []byte, page engine.Paging) (*engine.Run, error) {
	entry, err := s.blobs.bucket.Get(ctx, s.runKey(call, search))
	if err != nil {
		return nil, err
	}
	var kept keptRun
	if json.Unmarshal(entry.Value, &kept) != nil || kept.V != version {
		return nil, broker.ErrNotFound // so the search is run again, which replaces it
	}
	run := &engine.Run{Call: kept.Call, Total: kept.Total}
	if kept.Summary.Chunks > 0 {
		if err := s.blobs.get(ctx, call.Case, kept.Summary, &run.Summary); err != nil {
			return nil, err
		}
	}
	for at, end := page.Offset, min(page.End(), kept.Total); at < end; at = page.Offset + len(run.Results) {
		var part [][]byte
		if err := s.blobs.get(ctx, call.Case, kept.Parts[at/resultsPerPart], &part); err != nil {
			return nil, err
		}
		part = part[at%resultsPerPart:]
		run.Results = append(run.Results, part[:min(len(part), end-at)]...)
	}
	return run, nil
}
