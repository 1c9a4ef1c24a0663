package driver

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"slices"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// rowIDVersion is part of every row's id. Pseudonyms are made from these ids, so their derivation may not change.
const rowIDVersion = "1"

type rowDigest [12]byte

// RowIDs gives ids to the rows of one reading of a table that has no key. An id is
// a keyed digest of the row's declared values, so it lasts while they do, and
// nobody can test a guess at them against it or against the order of the rows.
//
// Identical rows are numbered as they come, so a reading must hold all of them or
// none, as any test of their values does.
type RowIDs struct {
	columns []string
	mac     hash.Hash
	buffer  []byte
	seen    map[rowDigest]uint32
}

// NewRowIDs starts a reading.
func NewRowIDs(layout query.Layout) *RowIDs {
	ids := &RowIDs{mac: hmac.New(sha256.New, layout.RowSecret), seen: map[rowDigest]uint32{}}
	for _, c := range layout.Columns {
		ids.columns = append(ids.columns, c.Name)
	}
	slices.Sort(ids.columns) // the order of the declarations means nothing
	return ids
}

// Next returns the id of a row.
func (ids *RowIDs) Next(row record.Value) string {
	ids.buffer = append(ids.buffer[:0], rowIDVersion...)
	for _, name := range ids.columns {
		v := row.At(name)
		if v.Held() {
			ids.buffer = record.AppendJSON(record.AppendJSON(ids.buffer, record.StringValue(name)), v)
		}
	}
	digest := ids.digest()
	earlier := ids.seen[digest]
	ids.seen[digest]++
	if earlier > 0 { // digested again, since copies that lay side by side would show that their hidden values are equal
		ids.buffer = append(binary.BigEndian.AppendUint32(ids.buffer[:0], earlier), digest[:]...)
		digest = ids.digest()
	}
	return "row-" + hex.EncodeToString(digest[:])
}

func (ids *RowIDs) digest() rowDigest {
	ids.mac.Reset()
	ids.mac.Write(ids.buffer)
	return rowDigest(ids.mac.Sum(ids.buffer[:0]))
}

// WithRowID returns a row with its id as the member query.RowID, in place of any that it had.
func WithRowID(row record.Value, id string) record.Value {
	keys, items := append(slices.Clip(row.Keys()), query.RowID), append(slices.Clip(row.Items()), record.StringValue(id))
	if i := slices.Index(row.Keys(), query.RowID); i >= 0 {
		keys, items = slices.Delete(keys, i, i+1), slices.Delete(items, i, i+1)
	}
	return record.ObjectValue(keys, items)
}
