package detect

import _ "embed"

// A network has one hidden layer. Each trait of a word picks a row of weights, and the sums of those rows are the hidden units.
// The even units count for a name and the odd ones against. A weight is stored as a byte, with 128 for zero.
type network string

const (
	rowBits     = 16
	traitRows   = 1 << rowBits
	units       = 16
	weightScale = 1.0 / 64
)

// taggerWeights holds the rows of both of the tagger's passes.
//
//go:embed words/tagger.bin
var taggerWeights network

// rowOf returns the row for the value of the n-th trait.
func rowOf(n int, trait uint64) uint16 {
	return uint16((trait*base ^ trait>>32 + uint64(n+1)*0xD6E8FEB86659FD93) * base >> (64 - rowBits))
}

// odds returns the log-odds that the given rows add up to.
func (w network) odds(rows []uint16) float32 {
	const everyOther = 0x00FF00FF00FF00FF
	var pro, contra [units / 8]uint64 // four sums of 16 bits in each
	for _, row := range rows {
		weights := w[int(row)*units:][:units]
		first, second := eightBytes(weights), eightBytes(weights[8:])
		pro[0], contra[0] = pro[0]+first&everyOther, contra[0]+first>>8&everyOther
		pro[1], contra[1] = pro[1]+second&everyOther, contra[1]+second>>8&everyOther
	}
	sum, zero := 0, 128*len(rows)
	for i := range pro {
		for shift := 0; shift < 64; shift += 16 {
			sum += max(int(uint16(pro[i]>>shift)), zero) - max(int(uint16(contra[i]>>shift)), zero)
		}
	}
	return float32(sum) * weightScale / 2
}

func eightBytes(b network) uint64 {
	_ = b[7]
	return uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
		uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
}
