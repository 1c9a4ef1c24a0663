package product

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"scrim/test/testbed/must"
)

func (s *Server) get(url string) (status int, body string) {
	s.home.T.Helper()
	response, err := http.Get(url)
	if err != nil {
		s.home.T.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		s.home.T.Fatal(err)
	}
	return response.StatusCode, string(text)
}

// Status returns the HTTP status of a path beside /mcp, asked for with no token.
func (s *Server) Status(path string) int {
	status, _ := s.get(strings.TrimSuffix(s.URL, "/mcp") + path)
	return status
}

// AwaitStatus waits until Status gives the one wanted.
func (s *Server) AwaitStatus(path string, want int) {
	s.home.T.Helper()
	must.Eventually(s.home.T, func() error {
		if got := s.Status(path); got != want {
			return fmt.Errorf("%s gives %d, not %d:\n%s", path, got, want, s.home.Log())
		}
		return nil
	})
}

var metricsAddress = regexp.MustCompile(`"address":"([^"]+)".*"message":"metrics are at`)

// Metrics returns the value of each series, by its name and labels as they are
// written. The server must be the last of its folder that was started with metrics.
func (s *Server) Metrics() map[string]float64 {
	s.home.T.Helper()
	found := metricsAddress.FindAllStringSubmatch(s.home.Log(), -1)
	if found == nil {
		s.home.T.Fatal("no server has metrics")
	}
	_, text := s.get("http://" + found[len(found)-1][1] + "/metrics")
	metrics := map[string]float64{}
	for line := range strings.Lines(text) {
		if i := strings.LastIndexByte(line, ' '); line[0] != '#' {
			metrics[line[:i]], _ = strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
		}
	}
	return metrics
}

// AwaitLog waits until the folder's processes have logged some text as often as wanted.
func (h *Home) AwaitLog(text string, times int) {
	h.T.Helper()
	must.Eventually(h.T, func() error {
		if log := h.Log(); strings.Count(log, text) < times {
			return fmt.Errorf("the log does not have %q %d times:\n%s", text, times, log)
		}
		return nil
	})
}
