package node

import (
	"os"
	"runtime/debug"
)

// A call makes garbage and keeps nothing. Go's default, to collect when the heap has doubled, then collects
// far too often while little is live, and too late when much is. This much garbage may gather instead.
const (
	garbageBytes   = 56 << 20
	garbagePercent = 30 // of what is live, besides
)

// ballast is never touched, so it takes addresses and no memory. The collector counts it as live.
// It is in pieces, because the runtime clears all of a piece that begins in memory that was used before.
var ballast [garbageBytes * 100 / garbagePercent / pieceBytes][]byte

const pieceBytes = 4 << 20

// PaceCollector sets how much garbage may gather, unless GOGC or GOMEMLIMIT does. Call it once, as a process starts.
func PaceCollector() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(-1)
	for i := range ballast {
		ballast[i] = make([]byte, pieceBytes)
	}
	debug.SetGCPercent(garbagePercent)
}
