package event_test

import (
	"errors"
	"iter"
	"slices"
	"testing"

	"scrim/audit/event"
)

// batchesOf yields batches of those sizes, and then the error if there is one.
func batchesOf(failure error, sizes ...int) iter.Seq2[event.Batch, error] {
	return func(yield func(event.Batch, error) bool) {
		var batch event.Batch
		for _, size := range sizes {
			if batch = (event.Batch{First: batch.End(), Lines: make([][]byte, size)}); !yield(batch, nil) {
				return
			}
		}
		if failure != nil {
			yield(event.Batch{}, failure)
		}
	}
}

func TestResultsComeInOrderAndBeforeTheReadersError(t *testing.T) {
	broken, second := errors.New("broken"), make(chan struct{})
	plan := func(part event.Batch) func() (event.Batch, error) {
		return func() (event.Batch, error) {
			switch part.First {
			case 0:
				<-second
			case 1:
				close(second)
			}
			return part, nil
		}
	}
	var next int64
	var last error
	for part, err := range event.InParallel(batchesOf(broken, 1, 5000, 512, 3), 2, plan) {
		if last = err; err == nil {
			if part.First != next {
				t.Fatalf("got a part at %d, want %d", part.First, next)
			}
			next = part.End()
		}
	}
	if next != 5516 || !errors.Is(last, broken) {
		t.Errorf("ended at %d with %v", next, last)
	}
}

func TestFewPartsAreHeldAndNoneAfterAnEmptyBatch(t *testing.T) {
	held, caughtUp := 0, false
	plan := func(part event.Batch) func() (int, error) {
		if held++; held > 8 || caughtUp && held > 1 {
			t.Errorf("%d parts are held at event %d", held, part.First)
		}
		caughtUp = len(part.Lines) == 0
		return func() (int, error) { return len(part.Lines), nil }
	}
	lines := 0
	for n, err := range event.InParallel(batchesOf(nil, 100_000, 0, 7, 0, 0, 1), 2, plan) {
		if err != nil {
			t.Fatal(err)
		}
		held, lines = held-1, lines+n
	}
	if lines != 100_008 {
		t.Errorf("got %d lines", lines)
	}
}

func TestNothingFollowsFailedWork(t *testing.T) {
	broken := errors.New("broken")
	plan := func(part event.Batch) func() (int64, error) {
		return func() (int64, error) {
			if part.First == 1 {
				return 0, broken
			}
			return part.First, nil
		}
	}
	var got []error
	for _, err := range event.InParallel(batchesOf(nil, 1, 1, 1, 1), 4, plan) {
		got = append(got, err)
	}
	if !slices.Equal(got, []error{nil, broken}) {
		t.Errorf("got %v", got)
	}
}
