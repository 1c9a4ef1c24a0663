package tree

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
)

// ErrProof reports a proof that does not lead to the root that it should.
var ErrProof = errors.New("the proof does not lead to the checkpoint")

// ReadHashes lets package tlog look up nodes.
func (nodes Nodes) ReadHashes(indexes []int64) ([]Hash, error) {
	hashes := make([]Hash, len(indexes))
	for i, index := range indexes {
		level, n := tlog.SplitStoredHashIndex(index)
		var err error
		if hashes[i], err = nodes(Node{level, (n + 1) << level}); err != nil {
			return nil, err
		}
	}
	return hashes, nil
}

// CheckInclusion checks that path leads from the leaf at index to the root of a tree of that size.
func CheckInclusion(path []Hash, size int64, root Hash, index int64, leaf Hash) error {
	if size > 1<<62 || tlog.CheckRecord(path, size, root, index, leaf) != nil {
		return ErrProof
	}
	return nil
}

// ProveConsistency returns the proof that the tree of size later extends that of
// size earlier, which must not be empty.
func ProveConsistency(earlier, later int64, nodes Nodes) ([]Hash, error) {
	return tlog.ProveTree(later, earlier, nodes)
}

// CheckConsistency checks a proof from ProveConsistency.
func CheckConsistency(path []Hash, earlier, later Checkpoint) error {
	if later.Size > 1<<62 || tlog.CheckTree(path, later.Size, later.Root, earlier.Size, earlier.Root) != nil {
		return ErrProof
	}
	return nil
}

const proofHeader = "c2sp.org/tlog-proof@v1"

// A Proof shows that one line is in the log. It discloses no other.
type Proof struct {
	Line       []byte
	Index      int64
	Path       []Hash
	Checkpoint Checkpoint
}

// Prove returns the proof for the line at index, having checked it.
func Prove(line []byte, index int64, c Checkpoint, nodes Nodes) (*Proof, error) {
	path, err := tlog.ProveRecord(c.Size, index, nodes)
	if err != nil {
		return nil, err
	}
	return (&Proof{line, index, path, c}).checked()
}

func (p *Proof) checked() (*Proof, error) {
	if err := CheckInclusion(p.Path, p.Checkpoint.Size, p.Checkpoint.Root, p.Index, LeafHash(p.Line)); err != nil {
		return nil, err
	}
	return p, nil
}

// String returns the proof as a tlog-proof whose extra data is the line.
func (p *Proof) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\nextra %s\nindex %d\n", proofHeader, base64.StdEncoding.EncodeToString(p.Line), p.Index)
	for _, h := range p.Path {
		fmt.Fprintln(&b, h)
	}
	return b.String() + "\n" + p.Checkpoint.Note
}

// OpenProofs checks and reads one proof, or several in a row.
func (k *Keys) OpenProofs(text string) ([]*Proof, error) {
	text, ok := strings.CutPrefix(text, proofHeader+"\n")
	if !ok {
		return nil, ErrMalformed
	}
	var proofs []*Proof
	for part := range strings.SplitSeq(text, proofHeader+"\n") {
		p, err := k.openProof(part)
		if err != nil {
			return nil, err
		}
		proofs = append(proofs, p)
	}
	return proofs, nil
}

func (k *Keys) openProof(text string) (*Proof, error) {
	head, signed, _ := strings.Cut(text, "\n\n")
	lines := strings.Split(head, "\n")
	if len(lines) < 2 {
		return nil, ErrMalformed
	}
	extra, hasExtra := strings.CutPrefix(lines[0], "extra ")
	index, hasIndex := strings.CutPrefix(lines[1], "index ")
	p := new(Proof)
	var errLine, errIndex, err error
	p.Line, errLine = base64.StdEncoding.Strict().DecodeString(extra)
	p.Index, errIndex = strconv.ParseInt(index, 10, 64)
	if !hasExtra || !hasIndex || errLine != nil || errIndex != nil {
		return nil, ErrMalformed
	}
	for _, line := range lines[2:] {
		h, err := tlog.ParseHash(line)
		if err != nil {
			return nil, ErrMalformed
		}
		p.Path = append(p.Path, h)
	}
	if p.Checkpoint, err = k.Open(signed); err != nil {
		return nil, err
	}
	return p.checked()
}
