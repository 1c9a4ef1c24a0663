package speed

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"scrim/adapters/identity"
	"scrim/broker"
	"scrim/broker/keyring"
	"scrim/pipeline/model/policy"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

var firstPseudonym = regexp.MustCompile(`SUBJ-\w+`)

// firstCall starts a server several times, and returns the median time of its first call and its peak memory.
func firstCall(b *testing.B, h *product.Home, caseName, id string) (ms, miB float64) {
	token := h.Token("bench", "agent", "work", caseName)
	var times, peaks []float64
	for range *rounds {
		server := h.Serve("--log-level", "info")
		scrim := endpoint{url: server.URL, token: token, pid: server.Process.Pid}
		c, start := scrim.dial(b), time.Now()
		must.OK(b, c.order(id))
		times, peaks = append(times, time.Since(start).Seconds()*1000), append(peaks, scrim.peakMiB(b))
		server.Stop()
	}
	return median(times), median(peaks)
}

// BenchmarkLargeCase gives one case a million subjects. It times each new process's first look-up there, against
// one in a case of a single subject, and measures what reading 200,000 of them again stores outside the log.
func BenchmarkLargeCase(b *testing.B) {
	h := ordersHome(b, 1_000_000)
	read := func(pages int) (pseudonym string) {
		server := h.Serve("--log-level", "info")
		defer server.Stop()
		scrim := endpoint{url: server.URL, token: h.Token("bench", "agent", "work", "CASE-1")}
		scrim.repeat(b, 2, pages, (*caller).orders)
		c := scrim.dial(b)
		must.OK(b, c.order(123_456))
		return firstPseudonym.FindString(c.reply.String())
	}
	pseudonym := read(1000)
	index := func() float64 { return stateBytes(h, "jetstream/$G/streams/SCRIM_INDEX/msgs", "pseudonyms") }
	before := index()
	read(200)
	report(b, before/(1<<20), "index-MiB", index()-before, "index-B-added")
	for _, look := range [][3]string{{"pseudonym", "CASE-1", pseudonym}, {"id", "CASE-1", "123456"}, {"id-in-small-case", "CASE-2", "123456"}} {
		ms, miB := firstCall(b, h, look[1], look[2])
		report(b, ms, "ms-"+look[0], miB, "MiB-"+look[0])
	}
}

// BenchmarkManyCases times the commands that open every case, with 10,000 cases of a call each.
func BenchmarkManyCases(b *testing.B) {
	h := ordersHome(b, 1000)
	server := h.Serve("--log-level", "info")
	keys := must.Get(keyring.Open(h.Path("state/" + broker.KeyringFile)))
	var pseudonym string
	endpoint{url: server.URL}.repeat(b, 16, 10_000, func(c *caller, n int) error {
		who := policy.Caller{Principal: "bench", Roles: []string{"agent"}, Purpose: "work", Case: fmt.Sprint("CASE-", n)}
		c.head, _, _ = strings.Cut(c.head, "Authorization")
		c.head += "Authorization: Bearer " + must.Get(identity.Issue(identity.Config{}, keys, who, time.Hour)) + "\r\n"
		err := c.order(n % 1000)
		if n == 5000 {
			pseudonym = firstPseudonym.FindString(c.reply.String())
		}
		return err
	})
	server.Stop()
	if listed := strings.Count(h.Must("case", "list", "--json"), "CASE-"); listed != 10_000 {
		b.Fatalf("there are %d cases", listed)
	}
	erased := 0
	for name, command := range map[string]func() []string{
		"reidentify": func() []string { return []string{"reidentify", pseudonym, "--reason", "a benchmark"} },
		"erase":      func() []string { erased++; return []string{"case", "erase", fmt.Sprint("CASE-", erased), "--yes"} },
		"rotate":     func() []string { return []string{"keys", "rotate"} },
	} {
		report(b, latency(b, func() error { h.Must(command()...); return nil }), "ms-"+name)
	}
}
