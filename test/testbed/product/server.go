package product

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"regexp"
)

// A Server is a running scrim serve. Its configuration should listen on port 0.
type Server struct {
	URL     string // of /mcp
	Process *os.Process

	home  *Home
	cmd   *exec.Cmd
	ended chan struct{}
}

var serving = regexp.MustCompile(`"url":"([^"]+)".*"message":"serving"`)

// Serve starts scrim serve at debug level, and returns once it listens. It is
// stopped when the test ends.
func (h *Home) Serve(args ...string) *Server {
	h.T.Helper()
	return h.start(append([]string{"serve", "--log-level", "debug"}, args...)...)
}

func (h *Home) start(args ...string) *Server {
	h.T.Helper()
	s := &Server{home: h, cmd: h.Command(args...), ended: make(chan struct{})}
	s.cmd.Stderr = nil
	stderr, err := s.cmd.StderrPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		h.T.Fatal(err)
	}
	s.Process = s.cmd.Process
	h.T.Cleanup(func() { s.Stop() })

	log := io.TeeReader(stderr, h.log)
	for lines := bufio.NewScanner(log); s.URL == "" && lines.Scan(); {
		if match := serving.FindStringSubmatch(lines.Text()); match != nil {
			s.URL = match[1]
		}
	}
	go func() {
		defer close(s.ended)
		_, _ = io.Copy(io.Discard, log)
		_ = s.cmd.Wait() // Stop reports the status
	}()
	if s.URL == "" {
		h.T.Fatalf("scrim serve did not start:\n%s", h.Log())
	}
	return s
}

// Stop asks the server to shut down, waits, and returns its exit status.
func (s *Server) Stop() int { return s.end(os.Interrupt) }

// Kill ends the server as a crash would.
func (s *Server) Kill() { s.end(os.Kill) }

func (s *Server) end(signal os.Signal) int {
	_ = s.Process.Signal(signal) // it may have ended already
	return s.Wait()
}

// Wait returns the server's exit status once it has ended.
func (s *Server) Wait() int {
	<-s.ended
	return s.cmd.ProcessState.ExitCode()
}
