package broker

import (
	"runtime"
	"sync"
)

// Gather lets the goroutines that are ready to run add to a batch, for as long
// as that makes it grow. On a busy machine it saves whole writes, and on an idle
// one it takes no time. mu is held on entry and return, and while size is called.
func Gather(mu *sync.Mutex, size func() int) {
	for had := 0; size() > had; {
		had = size()
		mu.Unlock()
		runtime.Gosched()
		mu.Lock()
	}
}
