package tree

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

// Errors in opening a signed note.
var (
	ErrUnknownKey   = errors.New("it is not signed by any of the given keys")
	ErrBadSignature = errors.New("its signature does not match its text")
	ErrMalformed    = errors.New("it is not in the expected format")
)

// ErrCannotSign reports that no private key is at hand.
var ErrCannotSign = errors.New("the keyring has no checkpoint key; run this where checkpoints are signed")

// maxCosigners keeps a note well under the 100 signatures that verifiers accept.
const maxCosigners = 32

// Keys are the public keys of one log. Each is named after the log's origin.
type Keys struct {
	origin    string
	texts     []string
	verifiers []note.Verifier
}

// NewKeys returns the keys of the log whose first key ever is public[0].
func NewKeys(public ...ed25519.PublicKey) (*Keys, error) {
	var text strings.Builder
	for _, key := range public {
		sum := sha256.Sum256(public[0])
		line, err := note.NewEd25519VerifierKey("scrim/"+hex.EncodeToString(sum[:8]), key)
		if err != nil {
			return nil, err
		}
		text.WriteString(line + "\n")
	}
	return ParseKeys(text.String())
}

// ParseKeys reads keys as String writes them.
func ParseKeys(text string) (*Keys, error) {
	k := new(Keys)
	for _, line := range strings.Fields(text) {
		if slices.Contains(k.texts, line) {
			continue
		}
		v, err := note.NewVerifier(line)
		if err != nil {
			return nil, fmt.Errorf("key %d is not a public key as `scrim audit key` prints it", len(k.texts)+1)
		}
		if k.origin != "" && k.origin != v.Name() {
			return nil, errors.New("the keys belong to different logs; give those of one")
		}
		k.origin, k.texts, k.verifiers = v.Name(), append(k.texts, line), append(k.verifiers, v)
	}
	if k.origin == "" {
		return nil, errors.New("there is no public key; `scrim audit key` prints it")
	}
	return k, nil
}

// Renamed returns the same public keys as those of a log with another origin.
func (k *Keys) Renamed(origin string) (*Keys, error) {
	var lines []string
	for _, text := range k.texts {
		raw, _ := base64.StdEncoding.DecodeString(strings.SplitN(text, "+", 3)[2]) // it was parsed before
		line, err := note.NewEd25519VerifierKey(origin, raw[1:])
		if err != nil {
			return nil, err
		}
		lines = append(lines, line)
	}
	return ParseKeys(strings.Join(lines, "\n"))
}

// Origin returns the name of the log.
func (k *Keys) Origin() string { return k.origin }

// List returns each key as a signed-note verifier key, oldest first.
func (k *Keys) List() []string { return slices.Clone(k.texts) }

// String returns one key a line.
func (k *Keys) String() string { return strings.Join(k.texts, "\n") + "\n" }

// OpenNote returns the text of a note that at least one of the keys signed.
func (k *Keys) OpenNote(signed []byte) (string, error) {
	n, err := note.Open(signed, note.VerifierList(k.verifiers...))
	if _, ok := errors.AsType[*note.UnverifiedNoteError](err); ok {
		return "", ErrUnknownKey
	}
	if _, ok := errors.AsType[*note.InvalidSignatureError](err); ok {
		return "", ErrBadSignature
	}
	if err != nil {
		return "", ErrMalformed
	}
	return n.Text, nil
}

// OwnSignatures returns a note without the signatures of other keys.
func (k *Keys) OwnSignatures(signed string) (string, error) {
	n, err := note.Open([]byte(signed), note.VerifierList(k.verifiers...))
	if err != nil {
		return "", err
	}
	own, err := note.Sign(&note.Note{Text: n.Text, Sigs: n.Sigs})
	return string(own), err
}

// A Signer signs with a log's old keys as well as its newest, so that an
// auditor who took the key before a rotation need not take it again.
type Signer struct {
	*Keys
	private []ed25519.PrivateKey
	signers []note.Signer
}

// Signer returns a signer for the private halves of some of the keys, oldest first.
func (k *Keys) Signer(private ...ed25519.PrivateKey) (*Signer, error) {
	s := &Signer{Keys: k, private: private}
	for i, key := range private {
		text, err := note.NewEd25519VerifierKey(k.origin, ed25519.PublicKey(key[ed25519.SeedSize:]))
		at := slices.Index(k.texts, text)
		if err != nil || at < 0 {
			return nil, errors.New("a signing key is not one of the log's")
		}
		if i == 0 || i > len(private)-maxCosigners {
			s.signers = append(s.signers, noteSigner{k.verifiers[at], key})
		}
	}
	if s.signers == nil {
		return nil, ErrCannotSign
	}
	return s, nil
}

// SignNote signs text, which must end in a newline.
func (s *Signer) SignNote(text string) ([]byte, error) {
	return note.Sign(&note.Note{Text: text}, s.signers...)
}

type noteSigner struct {
	note.Verifier
	key ed25519.PrivateKey
}

func (s noteSigner) Sign(text []byte) ([]byte, error) { return ed25519.Sign(s.key, text), nil }
