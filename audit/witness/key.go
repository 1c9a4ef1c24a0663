// Package witness is both sides of c2sp.org/tlog-witness, by which a log has its checkpoints cosigned
// (c2sp.org/tlog-cosignature), and the auditor's rule for whose cosignatures are enough (c2sp.org/tlog-policy).
//
// A witness remembers the last checkpoint that it cosigned, and cosigns another only with a proof that the log
// has merely grown since. The holder of the log's key therefore cannot get a rewritten log cosigned.
package witness

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"scrim/audit/tree"
)

// A Key is a witness's public key.
type Key struct {
	verifier note.Verifier
	text     string
}

// ParseKey reads a key written as NAME+HASH+KEY.
func ParseKey(text string) (Key, error) {
	v, err := cosignature.NewVerifierForCosignatureV1(text)
	if err != nil {
		return Key{}, errors.New("it is not a witness's public key, NAME+HASH+KEY, as `scrim witness key` prints it")
	}
	// Some witnesses publish their key in the form that a log's has, with that form's hash.
	_, asLog := note.NewVerifier(text)
	if asLog == nil && strings.HasPrefix(text, "scrim/") {
		return Key{}, errors.New("it is a log's key; a witness's is what `scrim witness key` prints")
	}
	if asLog != nil && !strings.HasPrefix(text, fmt.Sprintf("%s+%08x+", v.Name(), v.KeyHash())) {
		return Key{}, errors.New("its name, hash and key do not belong together; copy it again")
	}
	return Key{v, text}, nil
}

// Name returns the name by which the witness signs.
func (k Key) Name() string { return k.verifier.Name() }

// ID tells apart the keys of one name.
func (k Key) ID() string { return fmt.Sprintf("%s+%08x", k.Name(), k.verifier.KeyHash()) }

func (k Key) String() string { return k.text }

// material returns what two texts of one public key have in common, whatever their names and forms.
func material(text string) string {
	encoded := strings.SplitN(text, "+", 3)[2]
	raw, _ := base64.StdEncoding.DecodeString(encoded) // the key was parsed before
	return string(raw[1:])
}

// A Cosignature is a witness's statement that, at some time, a checkpoint was the largest that it had seen of the
// log, and extended all that it had seen before.
type Cosignature struct {
	Witness string    `json:"witness"`
	Size    int64     `json:"size"`
	Time    time.Time `json:"time"`
	// Checked is false when the witness's key was not at hand, so that anyone could have written this.
	Checked bool `json:"checked"`
}

// ErrForged reports a cosignature that names a known key, and that this key did not make.
var ErrForged = errors.New("a cosignature does not match its checkpoint")

// Cosignature returns the key's cosignature on a checkpoint, or the zero value if it has none.
func (k Key) Cosignature(c tree.Checkpoint) (Cosignature, error) {
	n, err := note.Open([]byte(c.Note), note.VerifierList(k.verifier))
	if _, forged := errors.AsType[*note.InvalidSignatureError](err); forged {
		return Cosignature{}, fmt.Errorf("%w: that of %s", ErrForged, k.Name())
	}
	if err != nil {
		return Cosignature{}, nil //nolint:nilerr // the note has no signature by this key
	}
	at, err := cosignature.CoSigV1Timestamp(n.Sigs[0])
	return Cosignature{k.Name(), c.Size, at.UTC(), true}, err
}

// unchecked returns the cosignatures that a checkpoint claims to have from others than the given keys.
func unchecked(c tree.Checkpoint, known []Key) (claimed []Cosignature) {
	_, err := note.Open([]byte(c.Note), note.VerifierList())
	unverified, ok := errors.AsType[*note.UnverifiedNoteError](err)
	if !ok {
		return nil
	}
	for _, s := range unverified.Note.UnverifiedSigs {
		isKnown := func(k Key) bool { return k.Name() == s.Name && k.verifier.KeyHash() == s.Hash }
		// The log's own signatures are too short to have a time.
		if at, err := cosignature.CoSigV1Timestamp(s); err == nil && !slices.ContainsFunc(known, isKnown) {
			claimed = append(claimed, Cosignature{Witness: s.Name, Size: c.Size, Time: at.UTC()})
		}
	}
	return claimed
}

// Merge returns one checkpoint of each tree, with the signatures of all its copies, smallest first.
func Merge(cosigned []tree.Checkpoint) (merged []tree.Checkpoint) {
	for _, c := range cosigned {
		i := slices.IndexFunc(merged, func(m tree.Checkpoint) bool { return m.Compare(c) == 0 && m.Root == c.Root })
		if i < 0 {
			merged = append(merged, c)
			continue
		}
		for line := range strings.Lines(c.Note) {
			if !strings.Contains(merged[i].Note, line) {
				merged[i].Note += line
			}
		}
	}
	slices.SortFunc(merged, func(a, b tree.Checkpoint) int { return cmp.Compare(a.Size, b.Size) })
	return merged
}
