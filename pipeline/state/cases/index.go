package cases

import (
	"encoding/binary"
	"fmt"

	"github.com/minio/highwayhash"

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

// A hasher makes the hashes of a case's table. They are the same in every process, and nobody can aim them at a collision.
type hasher struct {
	secret *secret
	text   [128]byte // room for most entries
}

func (c *Case) hasher() hasher { return hasher{secret: c.secret.Load()} }

func (h *hasher) key(handle string) uint64 {
	return highwayhash.Sum64(append(h.text[:0], handle...), h.secret.hashing[:])
}

// identity hashes the thing that an entry stands for.
func (h *hasher) identity(e *pseudonym.Entry) uint32 {
	text := h.text[:0]
	for _, part := range [...]string{e.Kind, e.Scope, e.Value, e.About} {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	return uint32(highwayhash.Sum64(text, h.secret.hashing[:]))
}

// An entryHash tells an entry from any other, of any case.
type entryHash struct {
	key      uint64
	identity uint32
}

func (h *hasher) entry(e *pseudonym.Entry) entryHash {
	return entryHash{h.key(e.Handle), h.identity(e)}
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
