package duplicates

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"scrim/test/testbed/must"
)

var python = flag.String("python", "", "the `path` of a Python that has Splink 4")

// BenchmarkSplink matches one file with Scrim and with Splink in turns, and reports the medians.
// Scrim's time is that of its whole command. Splink's leaves out starting Python and loading its modules.
func BenchmarkSplink(b *testing.B) {
	if *data == "" || *python == "" {
		b.Skip("give -data and -python")
	}
	const rounds = 5
	path := filepath.Join(*data, "people", "historical-25k.csv")
	h, _ := home(b, path)
	h.Must("check")
	var ours, theirs []float64
	var theirF1 float64
	for range rounds {
		began := time.Now()
		h.Must("duplicates", "PERSON")
		ours = append(ours, time.Since(began).Seconds())

		printed, err := exec.Command(*python, filepath.Join("testdata", "match.py"), path).Output()
		must.OK(b, err)
		var seconds float64
		must.Get(fmt.Sscan(string(printed), &seconds, &theirF1))
		theirs = append(theirs, seconds)
	}
	slices.Sort(ours)
	slices.Sort(theirs)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours[rounds/2], "s")
	b.ReportMetric(theirs[rounds/2], "s-Splink")
	b.ReportMetric(theirs[rounds/2]/ours[rounds/2], "times-as-fast")
	b.ReportMetric(theirF1, "F1-Splink")
}
