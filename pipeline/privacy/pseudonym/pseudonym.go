// Package pseudonym makes what stands in for protected values.
//
// Everything is derived by HMAC-SHA256 under a case's key, over length-prefixed
// parts that end in the version of the derivation. All pseudonyms of one person
// come from one digest and show the same eight-character discriminator:
//
//	SUBJ-0VYFHPY9    Corvith Fernholt (0VYFHPY9)    Fernholt (0VYFHPY9)
//
// Someone whose discriminator is taken in a case shows sixteen characters, which begin with those eight.
//
// Agents and audit logs hold these, so no derivation or word list may change.
package pseudonym

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"hash"
	"regexp"
	"slices"
	"strings"
)

// Redacted replaces a value that has no other stand-in.
const Redacted = "[REDACTED]"

// The kinds of entry in a case's index.
const (
	KindSubject = "subject"
	KindToken   = "token"
)

const (
	version       = "1"
	subjectPrefix = "SUBJ-"
	tokenPrefix   = "TOK-"
	aliasPrefix   = "ORGANISATION_IDENTITY-"
	alphabet      = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	handleLength  = 8
	longLength    = 16
	tokenLength   = 16
)

var crockford = base32.NewEncoding(alphabet).WithPadding(base32.NoPadding)

// A Minter derives the stand-ins of one case. It is not safe for concurrent use.
type Minter struct {
	key []byte
	mac hash.Hash
	buf []byte
	// A record's id and names are asked for one after another.
	last     Person
	identity Identity

	lengthened []Person
}

// New returns the Minter of the case that has this key.
func New(key []byte) *Minter {
	return &Minter{key: key, mac: hmac.New(sha256.New, key), buf: make([]byte, 0, 128)}
}

// Has reports whether this is the Minter's key.
func (m *Minter) Has(key []byte) bool { return hmac.Equal(m.key, key) }

// Lengthen gives these people, and no others, their long discriminators.
func (m *Minter) Lengthen(people []Person) { m.lengthened, m.identity = people, Identity{} }

// digest returns a slice that is valid until the next call.
func (m *Minter) digest(parts ...string) []byte {
	m.buf = m.buf[:0]
	for _, part := range parts {
		m.buf = append(binary.AppendUvarint(m.buf, uint64(len(part))), part...)
	}
	m.buf = append(m.buf, version...)
	m.mac.Reset()
	m.mac.Write(m.buf)
	return m.mac.Sum(m.buf[:0])
}

func encode(prefix string, bits []byte) string {
	var text [64]byte
	return string(crockford.AppendEncode(append(text[:0], prefix...), bits))
}

// A Person is whom a value is about. ID is raw data.
type Person struct {
	Entity, ID string
	// About is set for someone who has no id of their own, and tells them apart
	// from the subject whose record mentions them.
	About string
}

// Identity returns a person's pseudonyms.
func (m *Minter) Identity(p Person) Identity {
	if p != m.last || m.identity.id == "" {
		sum := m.digest("subject", p.Entity, p.ID, p.About)
		code := sum[:handleLength*5/8]
		if slices.Contains(m.lengthened, p) {
			code = sum[:longLength*5/8]
		}
		m.last, m.identity = p, Identity{id: encode(subjectPrefix, code), choices: [4]byte(sum[5:])}
	}
	return m.identity
}

// Token returns the token of a normalised value among those of its scope.
func (m *Minter) Token(scope, value string) string {
	return encode(tokenPrefix, m.digest("token", scope, value)[:10])
}

// Alias returns what a source is called in this case.
func (m *Minter) Alias(source string) string {
	return encode(aliasPrefix, m.digest("source", source)[:5])
}

// Handle returns the key under which the pseudonym index knows a whole text that
// is a subject's id, one of their synthetic values, or a token.
func Handle(text string) (handle string, ok bool) {
	if IsToken(text) {
		return text, true
	}
	if handle, ok = strings.CutPrefix(text, subjectPrefix); !ok {
		_, tail, _ := strings.Cut(text, " (")
		handle, ok = strings.CutSuffix(tail, ")")
	}
	return handle, ok && (isCode(handle, handleLength) || isCode(handle, longLength))
}

// IsToken reports whether text has the form of a token.
func IsToken(text string) bool {
	code, ok := strings.CutPrefix(text, tokenPrefix)
	return ok && isCode(code, tokenLength)
}

// IsStandIn reports whether text is, or holds, a pseudonym, a token or Redacted.
func IsStandIn(text string) bool {
	return strings.Contains(text, Redacted) || mention.MatchString(text)
}

func isCode(text string, length int) bool {
	return len(text) == length && strings.Trim(text, alphabet) == ""
}

var mention = regexp.MustCompile(strings.ReplaceAll(
	`\b(TOK-§§)\b|\bSUBJ-(§§?)\b|\((§§?)\)|\.((?i:§§?))@example\.invalid\b`, "§", "(?:["+alphabet+"]{8})"))

// Handles returns the handle of each pseudonym and token in a text, once, in
// order of appearance.
func Handles(text string) []string {
	var handles []string
	seen := map[string]bool{}
	for _, match := range mention.FindAllStringSubmatch(text, -1) {
		if handle := strings.ToUpper(strings.Join(match[1:], "")); !seen[handle] {
			handles, seen[handle] = append(handles, handle), true
		}
	}
	return handles
}
