package witness

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"scrim/audit/tree"
)

const (
	submitPath = "/add-checkpoint"
	// sizeType marks the answer that gives the size of the witness's last checkpoint.
	sizeType = "text/x.tlog.size"
	// maxBody bounds a request or an answer. A checkpoint with 32 signatures and the longest proof take 7 kB.
	maxBody  = 128 << 10
	maxProof = 63
)

// A request asks for a cosignature on a checkpoint, and proves that it extends the tree of the old size.
type request struct {
	old   int64
	proof []tree.Hash
	note  string
}

func (r request) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "old %d\n", r.old)
	for _, h := range r.proof {
		fmt.Fprintln(&b, h)
	}
	return b.String() + "\n" + r.note
}

func parseRequest(body string) (r request, ok bool) {
	head, signed, _ := strings.Cut(body, "\n\n")
	lines := strings.Split(head, "\n")
	// A part that does not parse stays zero, and then the text does not come out the same.
	r.old, _ = strconv.ParseInt(strings.TrimPrefix(lines[0], "old "), 10, 64)
	for _, line := range lines[1:] {
		h, _ := tlog.ParseHash(line)
		r.proof = append(r.proof, h)
	}
	r.note = signed
	return r, r.old >= 0 && len(r.proof) <= maxProof && r.note != "" && r.String() == body
}
