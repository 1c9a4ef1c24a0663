package journal_test

import (
	"testing"

	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/audit/verify"
	"scrim/broker/brokertest"
)

func TestSmoke(t *testing.T) {
	b := brokertest.Open(t)
	for range 3 {
		j, err := journal.Open(t.Context(), b, journal.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if err := j.EnsurePolicy(t.Context(), "x", []byte(`{"a":1}`)); err != nil {
			t.Fatal(err)
		}
		for range 1500 {
			if err := j.Append(t.Context(), event.NewAction("a", "x", nil)); err != nil {
				t.Fatal(err)
			}
		}
		if err := j.Close(); err != nil {
			t.Fatal(err)
		}
		r, err := j.Verify(t.Context(), verify.Options{})
		if err != nil || !r.OK {
			t.Fatal(r, err)
		}
		t.Logf("%+v", r)
	}
}
