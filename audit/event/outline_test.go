package event_test

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/audit/audittest"
	"scrim/audit/event"
	"scrim/test/testbed/must"
)

func TestOutlineAgreesWithTheDecodedEvent(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 6))
	events := []*event.Event{event.NewAction(`","code":"x`, event.Lost, map[string]string{"a": `}"`}), event.NewAction("", event.Lost, nil)}
	for range 300 {
		events = append(events, audittest.Call(random)...)
	}
	var outliner event.Outliner
	for _, e := range events {
		e.Call, e.Writer, e.N, e.Time = "C", "W", 1, time.Unix(1.8e9, 0)
		line := must.Get(e.Line())
		e = must.Get(event.Decode(line))
		want := event.Outline{Head: must.Get(event.ParseHead(line)), Code: e.Code, Count: e.Count, Release: e.Release}
		all := []any{e.Request, e.Read, e.Agreement, e.Treatment, e.Release}
		if e.Action != nil {
			want.Action, all = e.Action.Name, append(all, e.Action.Details)
		}
		for _, facts := range all {
			if !reflect.ValueOf(facts).IsNil() {
				want.Facts = must.Get(json.Marshal(facts, json.Deterministic(true)))
			}
		}
		if got := must.Get(outliner.Read(line)); !reflect.DeepEqual(got, want) {
			t.Fatalf("%s\ngives %+v, want %+v", line, got, want)
		}
		// Whatever is still read after a byte is gone must be JSON that can go into an export.
		at := random.IntN(len(line))
		if got, err := outliner.Read(bytes.Join([][]byte{line[:at], line[at+1:]}, nil)); err == nil && got.Facts != nil && !got.Facts.IsValid() {
			t.Fatalf("without byte %d, %s gives the facts %s", at, line, got.Facts)
		}
	}
}
