package broker

import "time"

const (
	narrowFor   = 10 * time.Second
	narrowShare = 4
	narrowest   = 256 // enough to keep the sources and the processor busy
)

// A door lets calls in. The whole limit is for bursts: under a lasting overload it
// would only be a queue in which every call waits. So once it is reached, the door
// narrows for a while, and then tries the whole limit again.
type door struct{ narrowUntil time.Time }

func (d *door) admits(inFlight, limit int, now func() time.Time) bool {
	switch {
	case inFlight < min(limit, max(limit/narrowShare, narrowest)):
		return true
	case now().Before(d.narrowUntil):
		return false
	case inFlight >= limit:
		d.narrowUntil = now().Add(narrowFor)
		return false
	}
	return true
}
