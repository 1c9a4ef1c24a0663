package cases

import (
	"fmt"
	"hash/maphash"

	"scrim/pipeline/model/wire"
	"scrim/pipeline/privacy/pseudonym"
)

// The index is a stream with one subject for each case. A message is a batch of
// entries, sealed under the case's key:
//
//	version | count | for each entry: handle, kind, scope, value, about
//
// The count is a varint, and each text is preceded by its length as one. In version 1,
// each entry was released as it is. In version 2, an entry whose handle an earlier
// one has for something else is a claim that failed, and stands for nothing.
const (
	indexStream  = "SCRIM_INDEX"
	indexPrefix  = "scrim.index."
	batchVersion = 2
)

func sizeOf(e *pseudonym.Entry) int {
	const lengths = 5 * 3
	return lengths + len(e.Handle) + len(e.Kind) + len(e.Scope) + len(e.Value) + len(e.About)
}

// seed makes hashes that nobody can aim at a collision.
var seed = maphash.MakeSeed()

// identityOf hashes the thing that an entry stands for.
func identityOf(e *pseudonym.Entry) uint64 {
	return maphash.Comparable(seed, [4]string{e.Kind, e.Scope, e.Value, e.About})
}

type indexBatch struct {
	version int
	entries []pseudonym.Entry
}

func (b *indexBatch) carry(c *wire.Codec) {
	wire.Int(c, &b.version)
	if b.version < 1 || b.version > batchVersion {
		c.Fail()
	}
	wire.List(c, &b.entries, func(c *wire.Codec, e *pseudonym.Entry) {
		wire.String(c, &e.Handle)
		wire.String(c, &e.Kind)
		wire.String(c, &e.Scope)
		wire.String(c, &e.Value)
		wire.String(c, &e.About)
	})
}

func (c *Case) sealBatch(entries []pseudonym.Entry) ([]byte, error) {
	b := indexBatch{batchVersion, entries}
	return c.seal(indexLabel, nil, wire.Encode(nil, b.carry))
}

func (c *Case) openBatch(sealed []byte) (b indexBatch, err error) {
	plain, err := c.unseal(indexLabel, nil, sealed)
	if err == nil {
		err = wire.Decode(plain, b.carry)
	}
	if err != nil {
		return indexBatch{}, fmt.Errorf("read the pseudonym index: %w", err)
	}
	return b, nil
}
