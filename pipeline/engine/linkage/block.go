package linkage

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// These bound the candidates of each row, so that time grows with the number of rows and no faster.
const (
	mostKeys   = 8  // columns that candidates are found by
	smallBlock = 24 // rows that are all compared with each other
	neighbours = 3  // rows that each one of a larger block is compared with
)

// keys returns the columns whose values best tell rows apart.
func (t *Table) keys() (keys []int) {
	chance := make([]float64, len(t.columns)) // that two rows have the same value
	for i, c := range t.columns {
		pairs := 0
		for _, v := range c.values {
			pairs += int(v.holders) * int(v.holders-1)
		}
		if pairs > 0 {
			keys, chance[i] = append(keys, i), float64(pairs)/float64(c.holders*c.holders)
		}
	}
	slices.SortStableFunc(keys, func(a, b int) int { return cmp.Compare(chance[a], chance[b]) })
	return keys[:min(len(keys), mostKeys)]
}

// candidates visits the pairs of rows that share a rare value or two common ones, the lesser row first.
// A pair may come more than once. It needs the holders of each value to be counted by row, and tells progress of each column that it begins.
func (t *Table) candidates(ctx context.Context, progress func(done, total int), visit func(a, b int32)) {
	keys, all := t.keys(), make([]int32, len(t.rows))
	for i := range all {
		all[i] = int32(i)
	}
	unless := func(seen []int) func(a, b int32) {
		return func(a, b int32) {
			if !t.shareRare(a, b, seen) {
				visit(min(a, b), max(a, b))
			}
		}
	}
	for i, key := range keys {
		progress(i, len(keys))
		byRare, byCommon := unless(keys[:i]), unless(keys)
		t.blocks(ctx, all, key, func(block []int32) {
			if len(block) <= smallBlock {
				t.pairs(block, byRare)
				return
			}
			for _, second := range keys[i+1:] {
				t.blocks(ctx, block, second, func(inner []int32) { t.pairs(inner, byCommon) })
			}
			if len(keys) == 1 {
				t.pairs(block, byRare)
			}
		})
	}
}

func (t *Table) shareRare(a, b int32, keys []int) bool {
	x, y := t.rows[a].cells, t.rows[b].cells
	return slices.ContainsFunc(keys, func(key int) bool {
		return x[key] == y[key] && x[key] != 0 && t.columns[key].values[x[key]].holders <= smallBlock
	})
}

// blocks visits each set of two or more rows that have one value in a column.
func (t *Table) blocks(ctx context.Context, rows []int32, column int, visit func([]int32)) {
	sorted := make([]int64, 0, len(rows))
	for _, r := range rows {
		if place := t.rows[r].cells[column]; place != 0 {
			sorted = append(sorted, int64(place)<<32|int64(r))
		}
	}
	slices.Sort(sorted)
	var block []int32
	for i, entry := range sorted {
		block = append(block, int32(entry))
		if i+1 < len(sorted) && sorted[i+1]>>32 == entry>>32 {
			continue
		}
		if len(block) > 1 && ctx.Err() == nil {
			visit(block)
		}
		block = block[:0]
	}
}

// pairs visits all pairs of a small block, and those of a large one that are neighbours in the order of their texts.
func (t *Table) pairs(block []int32, visit func(a, b int32)) {
	reach := smallBlock
	if len(block) > smallBlock {
		reach = neighbours
		slices.SortFunc(block, t.byTexts)
	}
	for i, a := range block {
		for _, b := range block[i+1 : min(i+1+reach, len(block))] {
			visit(a, b)
		}
	}
}

func (t *Table) byTexts(a, b int32) int {
	x, y := t.rows[a].cells, t.rows[b].cells
	for i, c := range t.columns {
		if x[i] != y[i] {
			return strings.Compare(c.values[x[i]].text, c.values[y[i]].text)
		}
	}
	return cmp.Compare(a, b)
}
