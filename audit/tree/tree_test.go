package tree_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/transparency-dev/merkle/proof"
	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"

	"scrim/audit/audittest"
	"scrim/audit/tree"
)

const leaves = 70

func leaf(i int64) []byte { return fmt.Append(nil, "leaf ", i) }

// grow returns the checkpoint of every size up to leaves, and all the nodes.
func grow(t *testing.T, signer *tree.Signer) ([]tree.Checkpoint, tree.Nodes) {
	var f tree.Frontier
	var checkpoints []tree.Checkpoint
	nodes := map[tree.Node]tree.Hash{}
	for i := range int64(leaves + 1) {
		c, err := signer.Sign(&f, 0)
		if err != nil {
			t.Fatal(err)
		}
		checkpoints = append(checkpoints, c)
		f.Append(tree.LeafHash(leaf(i)), func(n tree.Node, h tree.Hash) { nodes[n] = h })
	}
	return checkpoints, func(n tree.Node) (tree.Hash, error) { return nodes[n], nil }
}

func raw(path []tree.Hash) (hashes [][]byte) {
	for _, h := range path {
		hashes = append(hashes, h[:])
	}
	return hashes
}

// corruptions yields the path with each hash changed, with one more, and with one fewer.
func corruptions(path []tree.Hash) (bad [][]tree.Hash) {
	for i := range path {
		changed := slices.Clone(path)
		changed[i][0] ^= 1
		bad = append(bad, changed, slices.Delete(slices.Clone(path), i, i+1))
	}
	return append(bad, append(slices.Clone(path), tree.Hash{}))
}

func TestAgreesWithTransparencyDev(t *testing.T) {
	checkpoints, nodes := grow(t, audittest.Signer(t, 1))
	theirs := testonly.New(rfc6962.DefaultHasher)
	for size, c := range checkpoints {
		if !bytes.Equal(c.Root[:], theirs.Hash()) {
			t.Fatalf("the roots of size %d differ", size)
		}
		theirs.AppendData(leaf(c.Size))
		for i := range c.Size {
			p, err := tree.Prove(leaf(i), i, c, nodes)
			if err == nil {
				err = proof.VerifyInclusion(rfc6962.DefaultHasher, uint64(i), uint64(size), theirs.LeafHash(uint64(i)), raw(p.Path), c.Root[:])
			}
			if err != nil {
				t.Fatalf("leaf %d of %d: %v", i, size, err)
			}
			for _, bad := range corruptions(p.Path) {
				if tree.CheckInclusion(bad, c.Size, c.Root, i, tree.LeafHash(leaf(i))) == nil {
					t.Fatalf("leaf %d of %d: a corrupt proof passes", i, size)
				}
			}
		}
		for _, earlier := range checkpoints[1 : size+1] {
			path, err := tree.ProveConsistency(earlier.Size, c.Size, nodes)
			err = errors.Join(err, tree.CheckConsistency(path, earlier, c),
				proof.VerifyConsistency(rfc6962.DefaultHasher, uint64(earlier.Size), uint64(size), raw(path), earlier.Root[:], c.Root[:]))
			if err != nil {
				t.Fatalf("from %d to %d: %v", earlier.Size, size, err)
			}
			for _, bad := range corruptions(path) {
				if tree.CheckConsistency(bad, earlier, c) == nil {
					t.Fatalf("from %d to %d: a corrupt proof passes", earlier.Size, size)
				}
			}
		}
	}
}

func TestGraftingAnyCoverGivesTheSameRoot(t *testing.T) {
	checkpoints, nodes := grow(t, audittest.Signer(t, 1))
	for from := range int64(leaves) {
		f, _ := tree.FrontierAt(from, nodes)
		for _, n := range tree.Cover(from, leaves) {
			if h, _ := nodes(n); f.Graft(n.Level, h) != nil {
				t.Fatalf("from %d: %+v does not fit", from, n)
			}
		}
		if f.Root() != checkpoints[leaves].Root || f.Graft(2, tree.Hash{}) == nil {
			t.Fatalf("from %d: the root differs, or a node out of line was taken", from)
		}
	}
}

func TestEveryChangeToAProofIsRefused(t *testing.T) {
	signer := audittest.Signer(t, 1)
	checkpoints, nodes := grow(t, signer)
	p, err := tree.Prove(leaf(5), 5, checkpoints[13], nodes)
	if err != nil {
		t.Fatal(err)
	}
	text := p.String()
	if got, err := signer.OpenProofs(text + text); err != nil || len(got) != 2 || got[1].String() != text {
		t.Fatalf("got %v, %v", got, err)
	}
	for i := range len(text) {
		changed := []byte(text)
		changed[i] ^= 0x10
		if _, err := signer.OpenProofs(string(changed)); err == nil {
			t.Errorf("a change at byte %d passes:\n%s", i, changed)
		}
	}
	if _, err := audittest.Signer(t, 2).OpenProofs(text); !errors.Is(err, tree.ErrUnknownKey) {
		t.Errorf("another log's key: got %v", err)
	}
}

func TestOnlyCheckpointsOpenAsCheckpoints(t *testing.T) {
	signer := audittest.Signer(t, 1)
	c, _ := signer.Sign(new(tree.Frontier), 2)
	if got, err := signer.Open(c.Note); err != nil || got != c {
		t.Errorf("got %+v, %v", got, err)
	}
	text, _ := signer.OpenNote([]byte(c.Note))
	for _, other := range []string{"scrim bundle v1\n{}\n", "x" + text, strings.Replace(text, "\n0\n", "\n00\n", 1), text + "more\n"} {
		signed, _ := signer.SignNote(other)
		if _, err := signer.Open(string(signed)); !errors.Is(err, tree.ErrMalformed) {
			t.Errorf("%q: got %v", other, err)
		}
	}
}

func TestFirstKeyOutlastsManyRotations(t *testing.T) {
	var public []ed25519.PublicKey
	var private []ed25519.PrivateKey
	for range 120 {
		pub, key, _ := ed25519.GenerateKey(nil)
		public, private = append(public, pub), append(private, key)
	}
	keys, _ := tree.NewKeys(public...)
	signer, err := keys.Signer(private...)
	if err != nil {
		t.Fatal(err)
	}
	c, _ := signer.Sign(new(tree.Frontier), 0)
	for _, text := range []string{keys.List()[0], keys.List()[119], keys.String()} {
		held, _ := tree.ParseKeys(text)
		if _, err := held.Open(c.Note); err != nil {
			t.Error(err)
		}
	}
}
