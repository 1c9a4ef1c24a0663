package timetext_test

import (
	"testing"
	"time"

	"scrim/audit/timetext"
)

func TestADateEndsWithItsDayAndATimeKeepsItsZone(t *testing.T) {
	zone := time.FixedZone("", 2*3600)
	for text, want := range map[string]string{
		"2031-03-31": "2031-03-31T22:00:00Z", "2031-03-31 17:00": "2031-03-31T15:00:00Z", "2031-03-31t17:00:05z": "2031-03-31T17:00:05Z",
		"2031-03-31T17:00-05:00": "2031-03-31T22:00:00Z", "2031-02-30": "", "31/03/2031": "", "2031-03-31_17:00": "", "2031-03-31T": "",
		"31 Mar 2031, 17:00:05": "2031-03-31T15:00:05Z", "1 march 2031": "2031-03-01T22:00:00Z", "31 Mar 2031 17:00": "2031-03-31T15:00:00Z", "31 Feb 2031": "",
	} {
		if got, ok := timetext.End(text, zone); ok != (want != "") || ok && got.UTC().Format(time.RFC3339) != want {
			t.Errorf("%q is %v (%v), want %q", text, got, ok, want)
		}
	}
}
