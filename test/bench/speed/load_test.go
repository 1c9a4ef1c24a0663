// Package speed times the built binary through the interfaces that users call.
// It has only benchmarks; docs/performance.md gives the commands.
package speed

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"scrim/test/testbed/product"
)

var (
	roundTime = flag.Duration("round", 4*time.Second, "how long each round of load lasts")
	rounds    = flag.Int("rounds", 5, "how many rounds each median is taken of")
)

func TestMain(m *testing.M) { product.Main(m) }

// An endpoint is an MCP server on loopback.
type endpoint struct {
	url, token string
	pid        int
	tokens     []string // one for each caller under load, in place of token
}

// serve starts Scrim with its default settings.
func serve(h *product.Home) endpoint {
	server := h.Serve("--log-level", "info")
	return endpoint{url: server.URL, token: h.Token("bench", "agent", "work", "CASE-1"), pid: server.Process.Pid}
}

const agentPolicy = `
listen: 127.0.0.1:0
local-caller: {roles: [agent], purpose: work, case: CASE-1}
security-policy:
  purposes: [work]
  roles:
    agent: [GET_ENTITY_CONTEXT, COMPARE_ENTITY_SOURCES, READ_METADATA, READ_RECORDS, FIND_RECORDS]
`

// A caller makes one call at a time on its own connection. It shares the cores
// with the server, so it does as little as a client can.
type caller struct {
	*rand.Rand
	in      *bufio.Reader
	out     io.WriteCloser
	head    string // of an HTTP request; empty over stdio
	request []byte
	reply   bytes.Buffer
}

func (e endpoint) dial(b *testing.B) *caller {
	address, _ := url.Parse(e.url)
	conn, err := net.Dial("tcp", address.Host)
	if err != nil {
		b.Fatal(err)
	}
	head := "POST " + address.Path + " HTTP/1.1\r\nHost: " + address.Host + "\r\nContent-Type: application/json\r\n" +
		"Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: 2025-06-18\r\n"
	if e.token != "" {
		head += "Authorization: Bearer " + e.token + "\r\n"
	}
	return &caller{Rand: rand.New(rand.NewPCG(rand.Uint64(), 0)), in: bufio.NewReaderSize(conn, 64<<10), out: conn, head: head}
}

// call calls a tool, and checks that the reply holds some text at least n times.
func (c *caller) call(tool, arguments, want string, n int) error {
	body := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool + `","arguments":` + arguments + `}}`
	if err := c.exchange(body); err != nil {
		return err
	}
	if reply := c.reply.Bytes(); bytes.Count(reply, []byte(want)) < n || bytes.Contains(reply, []byte(`"isError":true`)) {
		return fmt.Errorf("%s %.200s: want %d of %s in %.500s", tool, arguments, n, want, reply)
	}
	return nil
}

func (c *caller) exchange(body string) error {
	if c.reply.Reset(); c.head == "" {
		if _, err := io.WriteString(c.out, body+"\n"); err != nil {
			return err
		}
		line, err := c.in.ReadBytes('\n')
		c.reply.Write(line)
		return err
	}
	c.request = fmt.Appendf(c.request[:0], "%sContent-Length: %d\r\n\r\n%s", c.head, len(body), body)
	if _, err := c.out.Write(c.request); err != nil {
		return err
	}
	response, err := http.ReadResponse(c.in, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = c.reply.ReadFrom(response.Body)
	return err
}

// A task is one unit of work, which may take several calls.
type task func(*caller) error

// throughput returns how many tasks a second some callers finish in one round.
func (e endpoint) throughput(b *testing.B, callers int, work task) float64 {
	var done atomic.Int64
	var running sync.WaitGroup
	start := time.Now()
	for i := range callers {
		if e.tokens != nil {
			e.token = e.tokens[i]
		}
		c := e.dial(b)
		running.Go(func() {
			defer c.out.Close()
			for time.Since(start) < *roundTime {
				if err := work(c); err != nil {
					b.Error(err)
					return
				}
				done.Add(1)
			}
		})
	}
	running.Wait()
	return float64(done.Load()) / time.Since(start).Seconds()
}

// settle waits until the server has done what it put off during a round, such as
// indexing its log, so that this takes no time from the other server's round.
func (e endpoint) settle(b *testing.B) {
	const look, fewTicks = 2500 * time.Millisecond, 10 // longer than the index rests; of 10 ms each
	for before := -fewTicks; ; time.Sleep(look) {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", e.pid))
		if err != nil {
			b.Fatal(err)
		}
		fields := strings.Fields(string(stat))
		user, _ := strconv.Atoi(fields[13])
		system, _ := strconv.Atoi(fields[14])
		if user+system-before < fewTicks {
			return
		}
		before = user + system
	}
}

// latency returns the median time of work, in milliseconds, over a second of doing it alone.
func latency(b *testing.B, work func() error) float64 {
	var times []float64
	for began := time.Now(); len(times) < 5 || time.Since(began) < time.Second; {
		start := time.Now()
		if err := work(); err != nil {
			b.Fatal(err)
		}
		times = append(times, time.Since(start).Seconds()*1000)
	}
	return median(times)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// peakMiB returns the most memory that the server has had, as Linux counts it.
func (e endpoint) peakMiB(b *testing.B) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", e.pid))
	if err != nil {
		b.Fatal(err)
	}
	kiB, _ := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	return kiB / 1024
}

// report prints figures, given as a value and its unit in turn, in place of the time per operation.
func report(b *testing.B, figures ...any) {
	b.ReportMetric(0, "ns/op")
	for i := 0; i < len(figures); i += 2 {
		b.ReportMetric(figures[i].(float64), figures[i+1].(string))
	}
}
