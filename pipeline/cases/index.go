package cases

import (
	"fmt"
	"hash/maphash"

	"scrim/pipeline/wire"
)

// The index is a stream with one subject for each case. A message is a batch of
// entries, sealed under the case's key:
//
//	version (1) | count | for each entry: handle, kind, scope, value, about
//
// The count is a varint, and each text is preceded by its length as one.
const (
	indexStream  = "SCRIM_INDEX"
	indexPrefix  = "scrim.index."
	batchVersion = 1
)

// An Entry says what a released handle stands for. Two entries are the same
// thing when their kind, scope and value are equal.
type Entry struct {
	Handle string // such as a discriminator or a token
	Kind   string // what sort of thing it is, in the caller's terms
	Scope  string // an entity or a namespace
	Value  string // the canonical id or the normalised value
	About  string // an optional label; the last one stored is kept
}

// Format hides the entry from fmt, and so from logs and errors.
func (Entry) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte("cases.Entry")) }

func (e *Entry) size() int {
	const lengths = 5 * 3
	return lengths + len(e.Handle) + len(e.Kind) + len(e.Scope) + len(e.Value) + len(e.About)
}

// seed makes hashes that nobody can aim at a collision.
var seed = maphash.MakeSeed()

// identity hashes the thing that an entry stands for.
func (e *Entry) identity() uint64 {
	return maphash.Comparable(seed, [3]string{e.Kind, e.Scope, e.Value})
}

func batchLayout(entries *[]Entry) func(*wire.Codec) {
	return func(c *wire.Codec) {
		version := batchVersion
		if wire.Int(c, &version); version != batchVersion {
			c.Fail()
		}
		wire.List(c, entries, func(c *wire.Codec, e *Entry) {
			wire.String(c, &e.Handle)
			wire.String(c, &e.Kind)
			wire.String(c, &e.Scope)
			wire.String(c, &e.Value)
			wire.String(c, &e.About)
		})
	}
}

func (c *Case) sealBatch(entries []Entry) ([]byte, error) {
	return c.seal(indexLabel, nil, wire.Encode(nil, batchLayout(&entries)))
}

func (c *Case) openBatch(sealed []byte) (entries []Entry, err error) {
	plain, err := c.unseal(indexLabel, nil, sealed)
	if err == nil {
		err = wire.Decode(plain, batchLayout(&entries))
	}
	if err != nil {
		return nil, fmt.Errorf("read the pseudonym index: %w", err)
	}
	return entries, nil
}
