package event

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
)

// ReceiptKey is the member of a result's _meta that holds its Receipt.
const ReceiptKey = "scrim/receipt"

// A Receipt ties a result to its call. The salt is nowhere else, so the log
// alone cannot be used to test a guess at a reply.
type Receipt struct {
	Call string `json:"call"`
	Salt string `json:"salt,omitzero"` // absent from a refusal
}

// ReplyDigest is SHA-256 over the salt, a newline and the exact text of the
// reply, in unpadded URL-safe base64.
func ReplyDigest(salt string, reply []byte) string {
	h := sha256.New()
	h.Write([]byte(salt + "\n"))
	h.Write(reply)
	return base64.RawURLEncoding.EncodeToString(h.Sum(nil))
}

// PolicyDigest names a policy document: the first 128 bits of its SHA-256, in hex.
func PolicyDigest(document []byte) string {
	sum := sha256.Sum256(document)
	return hex.EncodeToString(sum[:16])
}
