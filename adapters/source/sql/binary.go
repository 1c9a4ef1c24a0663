package sql

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"

	"scrim/pipeline/model/query"
)

// Bytes that are text are released as text, so that they are scanned. Others may
// be text in another encoding, or compressed, which an agent could decode and no
// scan can. They become a digest, which keeps equal values equal, except in a
// key, whose id must lead back to the bytes.
const (
	hexPrefix    = `\x`
	digestPrefix = "binary:"
	digestBytes  = 16
)

// holdsText reports whether bytes in c can be text. In SQLite's columns of
// numbers and dates they are not, or no index could serve a range.
func (c *column) holdsText() bool { return c.affinity != affinityNumeric || c.kind == query.TypeString }

// isText is false of UTF-16 and most binary ids, which have control characters.
func isText(data []byte) bool {
	return utf8.Valid(data) && !bytes.HasPrefix(data, []byte(hexPrefix)) &&
		!bytes.ContainsFunc(data, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
}

// appendBytes appends the released form of binary data.
func (c *column) appendBytes(dst, data []byte) []byte {
	text := data
	if unpadded := bytes.TrimRight(data, "\x00"); c.width > 0 && len(unpadded) > 0 {
		text = unpadded
	}
	switch {
	case len(data) == 0 || c.holdsText() && isText(text):
		if c.kind == query.TypeDateTime || c.kind == query.TypeDate {
			return c.appendTime(dst, text)
		}
		return append(dst, text...)
	case c.keys:
		return hex.AppendEncode(append(dst, hexPrefix...), data)
	}
	sum := sha256.Sum256(data)
	return hex.AppendEncode(append(dst, digestPrefix...), sum[:digestBytes])
}

// blobs returns the binary values that are released as one of texts, digests aside.
func (c *column) blobs(texts []string) (values []cell) {
	for _, text := range texts {
		data := append([]byte(text), make([]byte, max(c.width-len(text), 0))...)
		if digits, ok := strings.CutPrefix(text, hexPrefix); ok {
			data, _ = hex.DecodeString(digits) // checked below
		}
		if string(c.appendBytes(nil, data)) == text {
			values = append(values, cell{storedBytes, data})
		}
	}
	return values
}

// digests reports whether text may be the digest of a value of c, which no database can look up.
func (c *column) digests(text string) bool {
	return !c.keys && (c.class == classBinary || c.class == classDynamic) && strings.HasPrefix(text, digestPrefix)
}
