package main

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"scrim/audit/tree"
)

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

func checkRoots(dir string) error {
	var data struct {
		Leaves []string `json:"leaf_inputs_hex"`
		Roots  []string `json:"root_hex_by_size"`
	}
	if err := readJSON(filepath.Join(dir, "tree.json"), &data); err != nil {
		return err
	}
	var f tree.Frontier
	for size, want := range data.Roots {
		if size > 0 {
			leaf, err := hex.DecodeString(data.Leaves[size-1])
			if err != nil {
				return err
			}
			f.Append(tree.LeafHash(leaf), nil)
		}
		if root := f.Root(); hex.EncodeToString(root[:]) != want {
			return fmt.Errorf("the root of size %d differs", size)
		}
	}
	fmt.Printf("roots: all %d agree\n", len(data.Roots))
	return nil
}

type probe struct {
	File     string   `json:"file"`
	Index    uint64   `json:"leafIdx"`
	Size     uint64   `json:"treeSize"`
	Root     []byte   `json:"root"`
	Leaf     []byte   `json:"leafHash"`
	Size1    uint64   `json:"size1"`
	Size2    uint64   `json:"size2"`
	Root1    []byte   `json:"root1"`
	Root2    []byte   `json:"root2"`
	Proof    [][]byte `json:"proof"`
	WantsErr bool     `json:"wantErr"`
}

// hash stands another hash in for bytes of the wrong length, which Scrim's
// formats cannot hold, so that the verdict is the checker's own.
func hash(b []byte) tree.Hash {
	if len(b) != len(tree.Hash{}) {
		return tree.LeafHash(b)
	}
	return tree.Hash(b)
}

func (p *probe) check(inclusion bool) error {
	var path []tree.Hash
	for _, h := range p.Proof {
		path = append(path, hash(h))
	}
	if inclusion {
		if len(p.Leaf) != len(tree.Hash{}) {
			return tree.ErrMalformed // Scrim computes a leaf's hash itself, so it never has one of these
		}
		return tree.CheckInclusion(path, int64(p.Size), hash(p.Root), int64(p.Index), hash(p.Leaf))
	}
	return tree.CheckConsistency(path, tree.Checkpoint{Size: int64(p.Size1), Root: hash(p.Root1)}, tree.Checkpoint{Size: int64(p.Size2), Root: hash(p.Root2)})
}

func checkProofs(dir string) (failures error) {
	for _, kind := range []string{"inclusion", "consistency"} {
		text, err := os.ReadFile(filepath.Join(dir, kind+".jsonl"))
		if err != nil {
			return err
		}
		total, agree := 0, 0
		for line := range bytes.Lines(text) {
			var p probe
			if err := json.Unmarshal(line, &p); err != nil {
				return err
			}
			total++
			if err := p.check(kind == "inclusion"); (err != nil) == p.WantsErr {
				agree++
			} else {
				failures = errors.Join(failures, fmt.Errorf("%s: should fail: %t; failed: %t", p.File, p.WantsErr, err != nil))
			}
		}
		fmt.Printf("%s: %d of %d agree\n", kind, agree, total)
	}
	return failures
}
