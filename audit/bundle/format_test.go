package bundle_test

import (
	"encoding/hex"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"scrim/audit/audittest"
	"scrim/audit/event"
	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/test/testbed/must"
)

// TestVectors holds the test vectors of docs/audit-format.md against the code.
func TestVectors(t *testing.T) {
	page := must.Get(os.ReadFile("../../docs/audit-format.md"))
	vectors := map[string]string{}
	for _, m := range regexp.MustCompile("(?s)<!-- vector (\\S+) -->\n```\\w*\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		vectors[m[1]] = m[2]
	}
	expect := func(name, got string) {
		t.Helper()
		if vectors[name] != got {
			t.Errorf("vector %s should be\n%s", name, got)
		}
	}

	signer, lines := audittest.Signer(t, 1), event.SplitLines(nil, []byte(vectors["events"]))
	var f tree.Frontier
	var hashes strings.Builder
	nodes := map[tree.Node]tree.Hash{}
	for i, line := range lines {
		if again := must.Get(must.Get(event.Decode(line)).Line()); string(again) != string(line) {
			t.Errorf("event %d would be written as %s", i, again)
		}
		f.Append(tree.LeafHash(line), func(n tree.Node, h tree.Hash) { nodes[n] = h })
		fmt.Fprintf(&hashes, "leaf %d  %s\nroot %d  %s\n", i, tree.LeafHash(line), i+1, f.Root())
	}
	checkpoint := must.Get(signer.Sign(&f, 0))
	expect("key", signer.String())
	expect("hashes", hashes.String())
	expect("checkpoint", checkpoint.Note)
	expect("proof", must.Get(tree.Prove(lines[2], 2, checkpoint, func(n tree.Node) (tree.Hash, error) { return nodes[n], nil })).String())
	expect("digests", fmt.Sprintf("reply   %s\npolicy  %s\n", event.ReplyDigest("SALT", []byte(`{"id":"SUBJ-1"}`)), event.PolicyDigest([]byte(`{"v":1}`))))

	// The bundle is as an earlier version wrote it, so it is verified and not written again.
	stored := files{
		"manifest.txt": []byte(vectors["manifest"]), "checkpoints.txt": []byte(checkpoint.Note + "\n"), "events.jsonl": joined(lines[2:]),
		"hashes.bin": must.Get(hex.DecodeString(strings.Join(strings.Fields(vectors["hashes.bin"]), ""))),
	}
	if r := stored.verify(t, verify.Options{}); !r.OK || r.From != 2 || r.Events != 1 {
		t.Errorf("the bundle: %+v, %v", r, r.Problem)
	}
}
