package read

import (
	"sync"
	"sync/atomic"
)

// inParallel runs work for each index below n, and waits.
func inParallel(n int, work func(i int)) {
	if n <= 1 {
		for i := range n {
			work(i)
		}
		return
	}
	p := &parallel{work: work}
	p.running.Add(n)
	for i := range n - 1 {
		select {
		case spare <- share{p, i}:
		default:
			go assist(share{p, i})
		}
	}
	share{p, n - 1}.run()
	p.running.Wait()
	if cause := p.panicked.Load(); cause != nil {
		panic(*cause) // to the runner, which logs it without its value
	}
}

type parallel struct {
	work     func(i int)
	running  sync.WaitGroup
	panicked atomic.Pointer[any]
}

// A share is one index of some parallel work.
type share struct {
	*parallel
	index int
}

func (s share) run() {
	defer s.running.Done()
	defer func() {
		if cause := recover(); cause != nil {
			s.panicked.Store(new(cause))
		}
	}()
	s.work(s.index)
}

// Goroutines that have done a share wait for another, because growing a new
// one's stack costs as much as parsing a small reply.
const maxSpare = 256

var (
	spare  = make(chan share)
	spares atomic.Int32
)

func assist(s share) {
	for s.run(); spares.Add(1) <= maxSpare; s.run() {
		s = share{} // it holds a call's values
		s = <-spare
		spares.Add(-1)
	}
	spares.Add(-1)
}
