// Package tree is the audit log's Merkle tree (RFC 6962), its signed
// checkpoints (c2sp.org/tlog-checkpoint) and its proofs (c2sp.org/tlog-proof).
// It does no I/O.
package tree

import (
	"crypto/sha256"
	"errors"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// Hash is the hash of a leaf or of a subtree.
type Hash = tlog.Hash

// LeafHash returns the hash of a stored line, given without its newline.
func LeafHash(line []byte) Hash { return tlog.RecordHash(line) }

// A Node names the perfect subtree of 1<<Level leaves that ends before leaf End.
type Node struct {
	Level int
	End   int64
}

// Start returns the index of the node's first leaf.
func (n Node) Start() int64 { return n.End - 1<<n.Level }

// Cover returns the fewest nodes that span the leaves from index from up to to.
func Cover(from, to int64) []Node {
	var nodes []Node
	for from < to {
		level := min(bits.TrailingZeros64(uint64(from)), bits.Len64(uint64(to-from))-1)
		from += 1 << level
		nodes = append(nodes, Node{level, from})
	}
	return nodes
}

// Nodes looks up the hash of a node.
type Nodes func(Node) (Hash, error)

// A Frontier is a tree reduced to what it takes to extend it and to compute its
// root: the hashes of Cover(0, Size). The zero value is the empty tree.
type Frontier struct {
	size   int64
	hashes []Hash
}

// ErrShape reports hashes that do not fit the tree that they are meant for.
var ErrShape = errors.New("the hashes do not fit the shape of the tree")

// NewFrontier returns the frontier of the given size with those hashes.
func NewFrontier(size int64, hashes []Hash) (Frontier, error) {
	if size < 0 || len(hashes) != bits.OnesCount64(uint64(size)) {
		return Frontier{}, ErrShape
	}
	return Frontier{size, slices.Clone(hashes)}, nil
}

// FrontierAt looks up the frontier of the first size leaves.
func FrontierAt(size int64, nodes Nodes) (Frontier, error) {
	f := Frontier{size: size}
	for _, n := range Cover(0, size) {
		h, err := nodes(n)
		if err != nil {
			return Frontier{}, err
		}
		f.hashes = append(f.hashes, h)
	}
	return f, nil
}

// Size returns the number of leaves.
func (f *Frontier) Size() int64 { return f.size }

// Hashes returns the hashes of Cover(0, Size).
func (f *Frontier) Hashes() []Hash { return slices.Clone(f.hashes) }

// Clone returns a frontier that grows apart from f.
func (f *Frontier) Clone() Frontier { return Frontier{f.size, f.Hashes()} }

// Lookup returns the hash of n, or ErrShape if it is not on the frontier.
func (f *Frontier) Lookup(n Node) (Hash, error) {
	if i := slices.Index(Cover(0, f.size), n); i >= 0 {
		return f.hashes[i], nil
	}
	return Hash{}, ErrShape
}

// Append adds a leaf. Unless completed is nil, it is told of each node that the
// leaf completes, lowest first.
func (f *Frontier) Append(leaf Hash, completed func(Node, Hash)) { f.add(0, leaf, completed) }

// Graft adds 1<<level leaves, of which only the hash is known.
func (f *Frontier) Graft(level int, h Hash) error {
	if level < 0 || level > 61 || f.size&(1<<level-1) != 0 || f.size+1<<level > 1<<62 {
		return ErrShape
	}
	f.add(level, h, nil)
	return nil
}

func (f *Frontier) add(level int, h Hash, completed func(Node, Hash)) {
	f.size += 1 << level
	for ; ; level++ {
		if completed != nil {
			completed(Node{level, f.size}, h)
		}
		if f.size>>level&1 == 1 {
			break
		}
		last := len(f.hashes) - 1
		h, f.hashes = tlog.NodeHash(f.hashes[last], h), f.hashes[:last]
	}
	f.hashes = append(f.hashes, h)
}

// Root returns the tree's root hash.
func (f *Frontier) Root() Hash {
	if f.size == 0 {
		return sha256.Sum256(nil)
	}
	root := f.hashes[len(f.hashes)-1]
	for _, h := range slices.Backward(f.hashes[:len(f.hashes)-1]) {
		root = tlog.NodeHash(h, root)
	}
	return root
}
