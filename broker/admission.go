package broker

import "time"

const (
	lowerFor     = 10 * time.Second
	lowerDivisor = 4
	lowestLimit  = 256 // enough to keep the sources and the processor busy
)

// admission decides which calls are let in. The whole limit is for bursts: under a lasting overload it
// would only be a queue in which every call waits. So once it is reached, a lower
// limit holds for a while, and then the whole limit is tried again.
type admission struct{ lowerUntil time.Time }

func (a *admission) admits(inFlight, limit int, now func() time.Time) bool {
	switch {
	case inFlight < min(limit, max(limit/lowerDivisor, lowestLimit)):
		return true
	case now().Before(a.lowerUntil):
		return false
	case inFlight >= limit:
		a.lowerUntil = now().Add(lowerFor)
		return false
	}
	return true
}
