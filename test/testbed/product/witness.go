package product

import (
	"bufio"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"scrim/test/testbed/must"
)

// A Witness is a running witness.
type Witness struct{ URL, Key string }

// Config returns the witness as an entry of audit.witnesses.
func (w Witness) Config() string { return fmt.Sprintf("{url: %q, key: %q}", w.URL, w.Key) }

// Witness starts scrim witness serve on the folder "witness", for the log whose key is in a file.
func (h *Home) Witness(logKeyFile string) Witness {
	h.T.Helper()
	key := strings.TrimSpace(h.Must("witness", "key", "--dir", "witness"))
	return Witness{h.start("witness", "serve", "--dir", "witness", "--listen", "127.0.0.1:0", "--log-key", logKeyFile).URL, key}
}

// OutsideWitness builds and starts transparency-dev/witness, for the log with that key.
func (h *Home) OutsideWitness(logKey string) (w Witness) {
	h.T.Helper()
	must.HaveTime(h.T, "the outside witness")
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		h.T.Fatal(err)
	}
	program := h.Path("outsidewitness")
	source := filepath.Join(filepath.Dir(string(module)), "test", "testbed", "outsidewitness")
	if output, err := exec.Command("go", "build", "-C", source, "-ldflags=-s -w", "-o", program).CombinedOutput(); err != nil {
		h.T.Fatalf("building the outside witness: %v\n%s", err, output)
	}
	cmd := exec.Command(program, strings.TrimSpace(logKey))
	cmd.Stderr = h.log
	input, errInput := cmd.StdinPipe()
	output, errOutput := cmd.StdoutPipe()
	if err := errors.Join(errInput, errOutput, cmd.Start()); err != nil {
		h.T.Fatal(err)
	}
	h.T.Cleanup(func() { _, _ = input.Close(), cmd.Wait() })
	if _, err := fmt.Fscanln(bufio.NewReader(output), &w.URL, &w.Key); err != nil {
		h.T.Fatalf("the outside witness did not start: %v\n%s", err, h.Log())
	}
	return w
}
