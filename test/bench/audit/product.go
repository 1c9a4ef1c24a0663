//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// A product is the binary, run in the folder with the log.
type product struct{ binary, dir string }

type cost struct {
	wall, cpu time.Duration
	peakBytes int64
}

func costOf(state *os.ProcessState, wall time.Duration) cost {
	peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // it has 32 bits on some systems
	if runtime.GOOS != "darwin" {
		peak <<= 10
	}
	return cost{wall, state.UserTime() + state.SystemTime(), peak}
}

func (c cost) print(name, rate string) {
	fmt.Printf("%-52s %8.2f %8.2f %10s %9d\n", name, c.wall.Seconds(), c.cpu.Seconds(), rate, c.peakBytes>>20)
}

// run runs a command that must succeed, and keeps its output in a file if one is named.
func (p product) run(args, output string) (cost, error) {
	cmd := exec.Command(p.binary, strings.Fields(args)...)
	cmd.Dir, cmd.Stderr = p.dir, os.Stderr
	if output != "" {
		f, err := os.Create(filepath.Join(p.dir, output))
		if err != nil {
			return cost{}, err
		}
		defer f.Close()
		cmd.Stdout = f
	}
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return cost{}, err
	}
	return costOf(cmd.ProcessState, time.Since(start)), nil
}

// start times scrim serve until it says that it is serving.
func (p product) start() (cost, error) {
	cmd := exec.Command(p.binary, "serve")
	cmd.Dir = p.dir
	log, err := cmd.StderrPipe()
	if err != nil {
		return cost{}, err
	}
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return cost{}, err
	}
	lines := bufio.NewScanner(log)
	for lines.Scan() && !strings.Contains(lines.Text(), `"serving"`) {
		fmt.Fprintln(os.Stderr, lines.Text())
	}
	wall := time.Since(start)
	err = cmd.Process.Signal(os.Interrupt)
	_, _ = io.Copy(io.Discard, log) // Wait reports how it ended
	if err = errors.Join(err, cmd.Wait()); err != nil {
		return cost{}, err
	}
	return costOf(cmd.ProcessState, wall), nil
}
