package fetch

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/tool"
)

// newCall returns the reader of a call about E, which has one field.
func newCall(t *testing.T) (*reader, *policy.Entity) {
	t.Helper()
	_, p, err := policy.ReadDocument([]byte(`{"v": 1, "entities": {"E": {"records": {"s": {"key": ["k"], "fields": {"text": {"class": "PUBLIC"}}}}}},
		"security-policy": {"purposes": ["p"], "roles": {"r": {"capabilities": ["FIND_RECORDS"]}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	stage := &Stage{Shared: &pipeline.Shared{Policy: p}}
	r := stage.newReader(&pipeline.Call{Access: p.Access([]string{"r"}, "p", policy.FindRecords)})
	r.ctx = t.Context()
	return r, p.Entities[0]
}

func wantCode(t *testing.T, r *reader, when string, want event.Code) {
	t.Helper()
	if code, _ := Decide(r.finish()); code != want {
		t.Errorf("%s, the call gets %q, want %q", when, code, want)
	}
}

func TestBytesOfAReplyAtTheLimitAndOneOver(t *testing.T) {
	const quotes = len(`""`)
	text := strings.Repeat("x", 1<<20)
	for over, want := range []event.Code{"", event.ResultTooLarge} {
		r, e := newCall(t)
		for i := range 24 {
			size := len(text) - quotes
			if i == 23 {
				size += over
			}
			s := newSubject(e, strconv.Itoa(i))
			s.attach(e.Records[0], record.ObjectValue([]string{"k", "text"}, []record.Value{s.ID, record.StringValue(text[:size])}))
			r.release(e, s)
		}
		wantCode(t, r, "at 24 MiB and "+strconv.Itoa(over), want)
	}
}

// The end-to-end tests show that a HYBRID search whose reads are cancelled becomes a job.
func TestOnlyAHybridSearchIsCancelledAtTwoSeconds(t *testing.T) {
	for mode, want := range map[tool.Mode]error{tool.Hybrid: context.Canceled, tool.Sync: nil} {
		synctest.Test(t, func(t *testing.T) {
			r, _ := newCall(t)
			r.call.Parsed.Mode = mode
			reads, stop := r.readContext(t.Context())
			defer stop()
			after := func(d time.Duration) error {
				time.Sleep(d) // on synctest's clock
				synctest.Wait()
				return reads.Err()
			}
			if err := after(2*time.Second - 1); err != nil {
				t.Errorf("%s, just before two seconds: %v", mode, err)
			}
			if err := after(1); !errors.Is(err, want) {
				t.Errorf("%s, at two seconds: %v, want %v", mode, err, want)
			}
		})
	}
}
