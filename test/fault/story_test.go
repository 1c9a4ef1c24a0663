//go:build linux

package fault

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

const storyTime = "2006-01-02 15:04:05.000"

var (
	logTime = regexp.MustCompile(`(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d\d:\d\d:\d\d\.\d{3})`)
	// particulars are what differs between two lines that say the same.
	particulars = regexp.MustCompile(`^\[\d+\] \S+ \S+ |,"(time|call)":"[^"]*"`)
	telling     = regexp.MustCompile(`^\{|leader|\[(ERR|FTL)\] RAFT|\[WRN\] (Catchup|JetStream)`)
)

// A story is what the brokers and the processes have logged since the latest fault,
// in the order of time. Each says a thing once.
type story struct{ *site }

func (s story) String() string {
	since := s.struck.Format(storyTime)
	lines := []string{since + " the fault\n"}
	tell := func(who, log string) {
		first := map[string]string{}
		for _, line := range slices.Backward(slices.Collect(strings.Lines(log))) {
			at := logTime.ReplaceAllString(logTime.FindString(line), "$1-$2-$3 $4")
			if at != "" && at < since {
				break
			}
			if at == "" || telling.MatchString(line) {
				first[particulars.ReplaceAllString(line, "")] = at
			}
		}
		for what, at := range first {
			lines = append(lines, at+" "+who+": "+what)
		}
	}
	for _, server := range s.cluster.Servers {
		tell(server.Name, server.Log())
	}
	for _, p := range s.processes {
		tell(p.stages, p.Log())
	}
	slices.Sort(lines)
	return strings.Join(append(lines, time.Now().Format(storyTime)+" now"), "")
}
