package task

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"scrim/pipeline/model/record"
)

// decided reads decisions such as "ab ca-d": each letter is a record, and one after a dash is apart.
func decided(text string) Merges {
	var decisions []Decision
	for word := range strings.FieldsSeq(text) {
		same, apart, _ := strings.Cut(word, "-")
		var d Decision
		for _, id := range same + apart {
			ruling := map[bool]Ruling{true: Same, false: Apart}[strings.ContainsRune(same, id)]
			d.Members = append(d.Members, Member{ID: record.StringValue(string(id)), Ruling: ruling})
		}
		decisions = append(decisions, d)
	}
	return NewMerges(decisions)
}

func TestWhoIsKeptAndWhatIsStillOpen(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ decisions, kept, open string }{
		{"", "abcd", "[[0 1 2 3]]"},
		{"ba", "bbcd", "[[1 2 3]]"},
		{"ab bc", "aaad", "[[0 3]]"},
		{"ab cb", "cccd", "[[2 3]]"},
		{"ab ba", "bbcd", "[[1 2 3]]"},
		{"ab bc ca", "cccd", "[[2 3]]"},
		{"-abcd", "abcd", "[]"},
		{"-ab -cd", "abcd", "[[0 2] [1 3]]"},
		{"abc-d", "aaad", "[]"},
		{"ab cd -bd", "aacc", "[]"},
		{"-ab ab", "aacd", "[[0 2 3]]"},
		{"xa xb", "xxcd", "[[0 2 3]]"},
	} {
		m, kept := decided(c.decisions), ""
		var group []Standing
		for _, id := range strings.Split("abcd", "") {
			kept, group = kept+m.Kept(id), append(group, Standing{ID: id, Kept: m.Kept(id), decisions: m.About(id)})
		}
		if open := fmt.Sprint(StillOpen(group)); kept != c.kept || open != c.open {
			t.Errorf("after %q, kept are %s and open %s; want %s and %s", c.decisions, kept, open, c.kept, c.open)
		}
	}
}

func TestApprovedMergesAlwaysEndAtOneRecord(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(20, 1))
	for range 500 {
		var merges []string
		for range 1 + random.IntN(6) {
			ids := ""
			for _, i := range random.Perm(8)[:2+random.IntN(2)] {
				ids += string(rune('a' + i))
			}
			merges = append(merges, ids)
		}
		m := decided(strings.Join(merges, " "))
		for _, ids := range merges {
			for _, id := range strings.Split(ids, "") {
				if m.Kept(id) != m.Kept(ids[:1]) {
					t.Fatalf("after %v, the records of %s are not one", merges, ids)
				}
			}
		}
	}
}
