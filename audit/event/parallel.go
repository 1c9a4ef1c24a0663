package event

import (
	"iter"
	"slices"
	"sync"
)

// partLines is the most lines that one core is given at a time.
const partLines = 512

// InParallel works on batches with several cores, and yields the results in the
// order of the log, up to the first error. It holds a few parts for each core.
//
// It cuts the batches into parts and calls plan for each, in order, on the caller's
// goroutine. The work that plan returns runs on another. An empty batch, by which
// a reader says that it has caught up, is a part too, and nothing is held back after it.
func InParallel[T any](batches iter.Seq2[Batch, error], cores int, plan func(Batch) (work func() (T, error))) iter.Seq2[T, error] {
	type task struct {
		running sync.WaitGroup
		result  T
		err     error
	}
	return func(yield func(T, error) bool) {
		var begun []*task
		defer func() {
			for _, t := range begun {
				t.running.Wait()
			}
		}()
		// deliver yields results until only keep are to come.
		deliver := func(keep int) bool {
			for len(begun) > keep {
				t := begun[0]
				begun = slices.Delete(begun, 0, 1)
				if t.running.Wait(); !yield(t.result, t.err) || t.err != nil {
					return false
				}
			}
			return true
		}
		for batch, err := range batches {
			if err != nil {
				begun = append(begun, &task{err: err})
				break
			}
			ahead := 4 * (cores - 1)
			if len(batch.Lines) == 0 {
				ahead = 0
			}
			for from := 0; from == 0 || from < len(batch.Lines); from += partLines {
				t, work := new(task), plan(Batch{batch.First + int64(from), batch.Lines[from:min(from+partLines, len(batch.Lines))]})
				t.running.Go(func() { t.result, t.err = work() })
				if begun = append(begun, t); !deliver(ahead) {
					return
				}
			}
		}
		deliver(0)
	}
}

// Decoded is a batch with its events. An event is nil where the line is none.
type Decoded struct {
	Batch
	Events []*Event
}

// DecodeAll decodes batches as InParallel does any work.
func DecodeAll(batches iter.Seq2[Batch, error], cores int) iter.Seq2[Decoded, error] {
	return InParallel(batches, cores, func(part Batch) func() (Decoded, error) {
		return func() (Decoded, error) {
			events := make([]*Event, len(part.Lines))
			for i, line := range part.Lines {
				events[i], _ = Decode(line)
			}
			return Decoded{part, events}, nil
		}
	})
}
