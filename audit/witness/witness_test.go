package witness_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"
	"golang.org/x/mod/sumdb/note"

	"scrim/audit/audittest"
	"scrim/audit/tree"
	"scrim/audit/witness"
	"scrim/test/testbed/must"
)

// A history is a log of 64 leaves, which differ from those of every other history from an index on.
type history struct {
	signer *tree.Signer
	nodes  map[tree.Node]tree.Hash
}

func newHistory(t *testing.T, forkAt int) history {
	h := history{audittest.Signer(t, 1), map[tree.Node]tree.Hash{}}
	var f tree.Frontier
	for i := range 64 {
		f.Append(tree.LeafHash(fmt.Append(nil, i, i >= forkAt)), func(n tree.Node, hash tree.Hash) { h.nodes[n] = hash })
	}
	return h
}

func (h history) lookup(n tree.Node) (tree.Hash, error) { return h.nodes[n], nil }

func (h history) at(size int64) tree.Checkpoint {
	return must.Get(h.signer.Sign(new(must.Get(tree.FrontierAt(size, h.lookup))), 0))
}

func (h history) request(old, size int64) string {
	text := fmt.Sprintln("old", old)
	if old > 0 && old < size {
		for _, hash := range must.Get(tree.ProveConsistency(old, size, h.lookup)) {
			text += hash.String() + "\n"
		}
	}
	return text + "\n" + h.at(size).Note
}

func (h history) submit(t *testing.T, c witness.Client, old, size int64) (tree.Checkpoint, error) {
	return c.Submit(t.Context(), h.at(size), old, func(old int64) ([]tree.Hash, error) { return tree.ProveConsistency(old, size, h.lookup) })
}

func open(t *testing.T, dir string) (*witness.Server, witness.Key) {
	folder := must.Get(witness.OpenFolder(dir, ""))
	s := must.Get(witness.NewServer(folder, audittest.Signer(t, 1).Keys, zerolog.Nop()))
	t.Cleanup(func() { _ = s.Close() })
	return s, folder.Key
}

func clientOf(t *testing.T, h http.Handler, key witness.Key) witness.Client {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return must.Get(witness.NewClient(witness.Config{URL: server.URL + "/", Key: key.String()}))
}

func post(s http.Handler, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/add-checkpoint", strings.NewReader(body)))
	return w
}

func TestServerAnswersAsTheProtocolSays(t *testing.T) {
	t.Parallel()
	s, _ := open(t, t.TempDir())
	log, fork := newHistory(t, 64), newHistory(t, 3)
	stranger := history{audittest.Signer(t, 2), log.nodes}
	hash := log.at(1).Root.String() + "\n"
	for _, step := range []struct {
		name, body string
		status     int
	}{
		{"an empty tree with a root", "old 0\n\n" + string(must.Get(log.signer.SignNote(log.signer.Origin()+"\n0\n"+hash))), 422},
		{"the empty tree", log.request(0, 0), 200},
		{"a proof from nothing", "old 0\n" + hash + "\n" + log.at(5).Note, 422},
		{"an old size that it never cosigned", log.request(2, 5), 409},
		{"the first", log.request(0, 5), 200},
		{"the same again", log.request(5, 5), 200},
		{"the same size with a proof", "old 5\n" + hash + "\n" + log.at(5).Note, 422},
		{"the same size with another root", fork.request(5, 5), 422},
		{"a fork", fork.request(5, 9), 422},
		{"no proof", "old 5\n\n" + log.at(9).Note, 422},
		{"a stale old size", log.request(0, 9), 409},
		{"a smaller tree", log.request(5, 4), 400},
		{"another log", stranger.request(5, 9), 404},
		{"a changed size", strings.Replace(log.request(5, 9), "\n9\n", "\n8\n", 1), 403},
		{"a leading zero", strings.Replace(log.request(5, 9), "old 5", "old 05", 1), 400},
		{"a negative size", "old -1\n\n" + log.at(9).Note, 400},
		{"64 hashes", "old 5\n" + strings.Repeat(hash, 64) + "\n" + log.at(9).Note, 400},
		{"a megabyte", log.request(5, 9) + strings.Repeat("x", 1<<20), 400},
		{"nothing", "", 400},
		{"a later one, with a stranger's signature too", log.request(5, 9) + "— other AAAAAAAAAAAA\n", 200},
	} {
		w := post(s, step.body)
		if w.Code != step.status || (w.Code == 200) != strings.HasPrefix(w.Body.String(), "— ") {
			t.Errorf("%s: got %d %q, want %d", step.name, w.Code, w.Body, step.status)
		}
	}
	if w := post(s, log.request(0, 20)); w.Body.String() != "9\n" || w.Header().Get("Content-Type") != "text/x.tlog.size" {
		t.Errorf("a conflict gives %q as %s", w.Body, w.Header().Get("Content-Type"))
	}
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(http.MethodGet, fmt.Sprintf("/%x/checkpoint", sha256.Sum256([]byte(log.signer.Origin()))), nil))
	if added, ok := strings.CutPrefix(w.Body.String(), log.at(9).Note); !ok || strings.Count(added, "\n") != 1 || !strings.HasPrefix(added, "— witness/") {
		t.Errorf("a monitor gets %q", w.Body)
	}
}

// The library that signs also verifies, so this checks a cosignature by the specification's own steps.
func TestCosignatureIsAsSpecified(t *testing.T) {
	t.Parallel()
	s, key := open(t, t.TempDir())
	log := newHistory(t, 64)
	line := strings.Fields(post(s, log.request(0, 5)).Body.String())
	signature := must.Get(base64.StdEncoding.DecodeString(line[2]))
	public := must.Get(base64.StdEncoding.DecodeString(strings.SplitN(key.String(), "+", 3)[2]))
	id := sha256.Sum256(append([]byte(key.Name()+"\n"), public...))
	body, _, _ := strings.Cut(log.at(5).Note, "\n\n")
	message := fmt.Sprintf("cosignature/v1\ntime %d\n%s\n", binary.BigEndian.Uint64(signature[4:]), body)
	if line[1] != key.Name() || public[0] != 4 || string(signature[:4]) != string(id[:4]) || !ed25519.Verify(public[1:], []byte(message), signature[12:]) {
		t.Errorf("%q is no cosignature by %s", line, key)
	}
}

func TestServerCosignsOneOfTwoHistoriesThatRace(t *testing.T) {
	t.Parallel()
	s, _ := open(t, t.TempDir())
	var cosigned atomic.Int32
	var racing sync.WaitGroup
	for i := range 16 {
		body := newHistory(t, i).request(0, 20)
		racing.Go(func() {
			if post(s, body).Code == http.StatusOK {
				cosigned.Add(1)
			}
		})
	}
	if racing.Wait(); cosigned.Load() != 1 {
		t.Errorf("it cosigned %d histories", cosigned.Load())
	}
}

func TestServerRemembersAndBelievesNoDamage(t *testing.T) {
	t.Parallel()
	dir, log := t.TempDir(), newHistory(t, 64)
	s, key := open(t, dir)
	post(s, log.request(0, 5))
	another := func() error {
		_, err := witness.NewServer(must.Get(witness.OpenFolder(dir, "")), log.signer.Keys, zerolog.Nop())
		return err
	}
	if err := another(); err == nil {
		t.Error("two servers run on one folder")
	}
	must.OK(t, s.Close())
	s, again := open(t, dir)
	if again.String() != key.String() || post(s, newHistory(t, 3).request(5, 9)).Code != 422 {
		t.Error("a restart forgot the key or the checkpoint")
	}
	stored := must.Get(filepath.Glob(filepath.Join(dir, "*.checkpoint")))[0]
	must.OK(t, os.Mkdir(stored+".new", 0o700)) // so that it cannot be written
	if w := post(s, log.request(5, 9)); w.Code != 500 || s.Size() != 5 {
		t.Errorf("without storing, it answered %d and holds %d", w.Code, s.Size())
	}
	must.OK(t, s.Close())
	must.OK(t, os.WriteFile(stored, []byte(strings.Replace(string(must.Get(os.ReadFile(stored))), "\n5\n", "\n4\n", 1)), 0o600))
	if err := another(); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("with a changed checkpoint: %v", err)
	}
	for _, name := range []string{"a b", "a+b", "a\x1b"} {
		if _, err := witness.OpenFolder(t.TempDir(), name); err == nil {
			t.Errorf("%q is taken as a name", name)
		}
	}
}

func TestClientFindsTheWitnesssSizeAndTellsRefusalsApart(t *testing.T) {
	t.Parallel()
	s, key := open(t, t.TempDir())
	c, log := clientOf(t, s, key), newHistory(t, 64)
	for _, sizes := range [][2]int64{{3, 5}, {0, 9}, {9, 9}, {2, 20}} {
		if got := must.Get(key.Cosignature(must.Get(log.submit(t, c, sizes[0], sizes[1])))); !got.Checked || got.Size != sizes[1] || got.Time.IsZero() {
			t.Errorf("from %d: %+v", sizes[0], got)
		}
	}
	if _, err := log.submit(t, c, 5, 10); !errors.Is(err, witness.AheadError{Size: 20}) {
		t.Errorf("a smaller tree: %v", err)
	}
	if _, err := newHistory(t, 3).submit(t, c, 0, 30); !errors.Is(err, witness.ErrDiverged) {
		t.Errorf("a fork: %v", err)
	}
	_, other := open(t, t.TempDir())
	if _, err := log.submit(t, clientOf(t, s, other), 20, 20); !errors.Is(err, witness.ErrRejected) {
		t.Errorf("with another witness's key: %v", err)
	}
	for status, want := range map[int]witness.State{
		200: witness.Rejected, 307: witness.Rejected, 400: witness.Rejected, 403: witness.Rejected, 404: witness.Rejected,
		409: witness.Diverged, 422: witness.Diverged, 429: witness.Unreachable, 503: witness.Unreachable,
	} {
		_, err := log.submit(t, clientOf(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, "a stranger's text")
		}), key), 5, 9)
		if witness.StateOf(err) != want || strings.Contains(err.Error(), "stranger") {
			t.Errorf("status %d gives %v, want %s", status, err, want)
		}
	}
}

func TestPolicyReachesAsFarAsItsQuorum(t *testing.T) {
	t.Parallel()
	log := newHistory(t, 64)
	var cosigned []tree.Checkpoint
	pairs := []string{"LOG", log.signer.List()[0]}
	for i, size := range []int64{10, 20, 20, 40} {
		s, key := open(t, t.TempDir())
		cosigned = append(cosigned, must.Get(log.submit(t, clientOf(t, s, key), 0, size)))
		pairs = append(pairs, fmt.Sprint("K", i+1), key.String())
	}
	_, silent := open(t, t.TempDir())
	// The first key again, in a log's form and under another name.
	raw := must.Get(base64.StdEncoding.DecodeString(strings.SplitN(pairs[3], "+", 3)[2]))
	keys := strings.NewReplacer(append(pairs, "K5", silent.String(), "ALIAS", must.Get(note.NewEd25519VerifierKey("alias", raw[1:])))...)
	if cosigned = witness.Merge(cosigned); len(cosigned) != 3 {
		t.Fatalf("%d checkpoints after merging", len(cosigned))
	}
	const five = "# five\nlog LOG https://log.example\nwitness a K1\n\twitness  b K2 https://b.example \nwitness c K3\nwitness d K4\nwitness e K5\n"
	for text, want := range map[string]int64{
		"K4": 40, "K2\nK4\n": 20, "K4\nK5": 0, "log LOG\nK3": 20,
		five + "quorum a": 10, five + "quorum none": 0,
		five + "group g any a b e\nquorum g": 20, five + "group g all a b d\nquorum g": 10, five + "group g 3 a b c d e\nquorum g": 20,
		five + "group x 2 a b c\ngroup y any d e\ngroup both all x y\nquorum both": 20,
	} {
		p := must.Get(witness.ParsePolicy(keys.Replace(text)))
		found, reach, err := p.Weigh(cosigned)
		if err = errors.Join(err, p.CheckLog(log.at(40), cosigned)); err != nil || reach != want || len(found) != 4 {
			t.Errorf("%q reaches %d with %d cosignatures (%v), want %d", text, reach, len(found), err, want)
		}
	}
	for text, want := range map[string]string{
		"": "neither", five: "neither", "quorum a": "earlier line", five + "quorum a\nquorum b": "only one", five + "group g 0 a\nquorum g": "threshold",
		five + "group g 3 a b": "threshold", five + "group g 2 a a": "twice", five + "group x any a\ngroup y any a": "twice",
		five + "group g any none": "earlier line", five + "group a any b": "taken", five + "witness f K1": "twice", five + "witness f ALIAS": "twice",
		five + "log LOG": "twice", "LOG": "a log's key",
		"log K1": "log's public key", "witness a K1\nK2": "witness NAME KEY", "witnes a K1": "line 1", "xK1": "copy it again",
	} {
		if _, err := witness.ParsePolicy(keys.Replace(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
	p := must.Get(witness.ParsePolicy(keys.Replace("K1\nlog ") + audittest.Signer(t, 2).List()[0]))
	if p.CheckLog(log.at(40), cosigned) == nil {
		t.Error("a policy for another log accepts this one")
	}
	moved := log.at(40)
	moved.Note += strings.TrimPrefix(cosigned[0].Note, log.at(10).Note)
	if _, _, err := p.Weigh([]tree.Checkpoint{moved}); !errors.Is(err, witness.ErrForged) {
		t.Errorf("a cosignature moved to a later checkpoint: %v", err)
	}
}
