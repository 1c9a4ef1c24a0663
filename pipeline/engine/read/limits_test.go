package read

import (
	"strconv"
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/pipeline/decide"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
)

// newCall returns the session of a call about E, which has one field.
func newCall(t *testing.T) (*Session, *policy.Entity) {
	t.Helper()
	_, p, err := policy.ReadDocument([]byte(`{"v": 1, "entities": {"E": {"records": {"s": {"key": ["k"], "fields": {"text": {"class": "PUBLIC"}}}}}},
		"security-policy": {"purposes": ["p"], "roles": {"r": {"capabilities": ["FIND_RECORDS"]}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	call := &engine.Call{Setting: engine.Setting{Policy: p, Access: p.Access([]string{"r"}, "p", policy.FindRecords)}}
	r := new(Session)
	r.tables = new(Sources).tables(t.Context(), call)
	return r, p.Entities[0]
}

func wantCode(t *testing.T, r *Session, when string, want event.Code) {
	t.Helper()
	if code, _ := decide.Fetch(r.Finish()); code != want {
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
			r.Release(s)
		}
		wantCode(t, r, "at 24 MiB and "+strconv.Itoa(over), want)
	}
}
