package batch

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
)

func TestCallersThatArriveMeanwhileShareBatchesInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ran [][]int
		proceed, errFive := make(chan struct{}), errors.New("five")
		q := Queue[[]int]{Run: func(work *[]int) error {
			<-proceed
			ran = append(ran, *work)
			if slices.Contains(*work, 5) {
				return errFive
			}
			return nil
		}}
		join := func(n int) *Batch[[]int] {
			defer synctest.Wait()
			return q.Join(func(work *[]int) bool {
				if len(*work) == 3 {
					return false
				}
				*work = append(*work, n)
				return true
			})
		}
		var joined []*Batch[[]int]
		for n := range 6 {
			joined = append(joined, join(n))
		}
		close(proceed)
		q.Close()
		if fmt.Sprint(ran) != "[[0] [1 2 3] [4 5]]" {
			t.Errorf("ran %v", ran)
		}
		for n, b := range joined {
			if err := b.Wait(t.Context()); errors.Is(err, errFive) != (n >= 4) {
				t.Errorf("caller %d got %v", n, err)
			}
		}
		if join(6) != nil {
			t.Error("a closed queue was joined")
		}
	})
}
