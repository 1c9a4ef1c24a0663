package main

import (
	"strings"
	"testing"

	"scrim/audit/tree"
	"scrim/audit/verify"
)

func TestAVerdictShowsEachLossOnce(t *testing.T) {
	for _, checked := range [][]verify.Loss{nil, {{Index: 7}}} {
		got := verdict(&verify.Report{OK: true, Losses: checked, Checkpoint: tree.Checkpoint{Losses: 1}}, "log")
		if strings.Count(got, "LOSS") != 1 {
			t.Errorf("with %d losses among the events checked:\n%s", len(checked), got)
		}
	}
}
