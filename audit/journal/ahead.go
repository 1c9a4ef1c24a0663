package journal

import (
	"iter"
	"sync"
)

const (
	// A scan reads one page further ahead for every pagesPerStep that it has used, so a short one wastes little.
	pagesPerStep = 3
	// maxAhead pages last while the broker unpacks its next block of 8 MiB.
	maxAhead = 32
)

// readAhead yields the pages that next returns, up to a nil one or an error, and calls it on another goroutine.
// When the caller has had enough, it calls abort, which must end a call of next that is under way.
func readAhead(next func() ([]message, error), abort func()) iter.Seq2[[]message, error] {
	type result struct {
		page []message
		err  error
	}
	return func(yield func([]message, error) bool) {
		wanted, results := make(chan struct{}, maxAhead+1), make(chan result, maxAhead+1)
		var reading sync.WaitGroup
		reading.Go(func() {
			for range wanted {
				page, err := next()
				if results <- (result{page, err}); page == nil || err != nil {
					return
				}
			}
		})
		defer func() { close(wanted); abort(); reading.Wait() }()
		for used, asked := 0, 0; ; used++ {
			for ; asked <= used+min(used/pagesPerStep, maxAhead); asked++ {
				wanted <- struct{}{}
			}
			if r := <-results; r.page == nil && r.err == nil || !yield(r.page, r.err) || r.err != nil {
				return
			}
		}
	}
}
