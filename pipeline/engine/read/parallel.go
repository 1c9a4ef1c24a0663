package read

import (
	"sync"
	"sync/atomic"
)

// inParallel runs work for each index below n, and waits. A panic in any of them is raised again
// on the caller's goroutine, where the runner catches it.
func inParallel(n int, work func(i int)) {
	var running sync.WaitGroup
	var panicked atomic.Pointer[any]
	for i := 1; i < n; i++ {
		running.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					panicked.Store(&cause)
				}
			}()
			work(i)
		})
	}
	defer func() {
		running.Wait()
		if cause := panicked.Load(); cause != nil {
			panic(*cause)
		}
	}()
	if n > 0 {
		work(0)
	}
}
