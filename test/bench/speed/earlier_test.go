//go:build unix

package speed

import (
	"flag"
	"slices"
	"strings"
	"syscall"
	"testing"

	"scrim/test/testbed/must"
)

var earlier = flag.String("earlier", "", "the `path` of an earlier build of Scrim")

// BenchmarkEarlier compares this build with another. A machine's speed drifts within seconds, so it takes many
// short rounds, and compares each only with its neighbour. The build that is not being timed is suspended.
func BenchmarkEarlier(b *testing.B) {
	if *earlier == "" {
		b.Skip("name the other build with -earlier")
	}
	s := newSuite(b)
	for _, work := range s.workloads {
		if strings.HasSuffix(work.name, "table") { // which the first release lacks
			continue
		}
		b.Run(work.name, func(b *testing.B) {
			_, ours := s.start(b, work, "")
			_, old := s.start(b, work, *earlier)
			timed := func(running, resting endpoint) float64 {
				must.OK(b, syscall.Kill(running.pid, syscall.SIGCONT))
				must.OK(b, syscall.Kill(resting.pid, syscall.SIGSTOP))
				return running.throughput(b, callers, work.ours)
			}
			var ratios []float64
			for range *rounds {
				ratios = append(ratios, timed(ours, old)/timed(old, ours))
			}
			must.OK(b, syscall.Kill(ours.pid, syscall.SIGCONT))
			slices.Sort(ratios)
			report(b, median(ratios), "ratio", ratios[len(ratios)/4], "lower-quartile", ratios[len(ratios)*3/4], "upper-quartile")
		})
	}
}
