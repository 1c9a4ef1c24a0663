//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"scrim/adapters/config"
	"scrim/adapters/demo"
	"scrim/adapters/node"
	"scrim/audit/audittest"
	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/tool"
)

// fill makes real calls on the demo's data, and then a long log of their events
// under other callers and cases, which is far quicker than making them all.
func fill(ctx context.Context, dir string, events int, span time.Duration) error {
	path, err := demo.Write(ctx, dir)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, bytes.Replace(text, []byte(":8080"), []byte(":0"), 1), 0o600)
	}
	if err != nil {
		return err
	}
	cfg, err := config.Load(path)
	if err != nil {
		return err
	}
	calls, err := realCalls(ctx, *cfg)
	if err != nil {
		return err
	}
	b, err := node.Connect(ctx, cfg, node.Options{})
	if err != nil {
		return err
	}
	defer b.Close()
	document, err := cfg.Document(b.Keys().Digest)
	if err != nil {
		return err
	}
	start := time.Now()
	err = audittest.Fill(ctx, b, audittest.Options{Events: events, Span: span, Policy: document, Call: func(random *rand.Rand) (copies []*event.Event) {
		for _, e := range calls[random.IntN(len(calls))] {
			copies = append(copies, &e)
		}
		copies[0].Policy, copies[0].Case = "", fmt.Sprint("CASE-", random.IntN(500))
		copies[0].Principal = []string{"support-agent", "fraud-agent", "billing-agent", "quality-bot"}[random.IntN(4)]
		return copies
	}})
	fmt.Printf("appended %d events in %.1f s\n\n", events, time.Since(start).Seconds())
	return err
}

// realCalls returns the events of 400 calls, made in a state folder of their own.
// Some are refused: one in eight for its arguments, and a few as not found.
func realCalls(ctx context.Context, cfg config.Config) (calls [][]event.Event, err error) {
	cfg.State += "-sample"
	defer os.RemoveAll(cfg.State)
	caller, err := cfg.Caller()
	if err != nil {
		return nil, err
	}
	const subject = `{"entityType": "CUSTOMER", "subjectId": %d}`
	kinds := [][2]string{
		{"get_entity_context", subject}, {"get_entity_context", subject}, {"get_entity_context", subject}, {"compare_entity_sources", subject},
		{"getRecord", `{"entity": "CUSTOMER", "id": %d}`}, {"getRecord", `{"entity": "INVOICE", "id": %d}`}, {"getRecord", subject},
		{"findRecords", `{"entity": "INVOICE", "filter": {"field": "customer_id", "operator": "EQ", "value": %d}}`},
	}
	err = node.Run(ctx, &cfg, node.Options{}, "bench", event.Stages[:], func(s *node.Service) error {
		for i := range 400 {
			kind := kinds[i%len(kinds)]
			s.Call(ctx, pipeline.ClientCall{Caller: caller, Method: tool.CallTool, Name: kind[0], Arguments: fmt.Appendf(nil, kind[1], i%311)})
		}
		for batch, err := range s.Node.Journal.Batches(ctx) {
			if err != nil {
				return err
			}
			for _, line := range batch.Lines {
				switch e, err := event.Decode(line); {
				case err != nil:
					return err
				case e.Stage == event.Authorize:
					calls = append(calls, []event.Event{*e})
				case e.Stage != event.Operator:
					calls[len(calls)-1] = append(calls[len(calls)-1], *e)
				}
			}
		}
		return nil
	})
	return calls, err
}
