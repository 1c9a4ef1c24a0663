package embedded

import (
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

// lookEvery is how soon a guest notices that the holder is suspended.
const lookEvery = 250 * time.Millisecond

// A suspendedError names a holder that was stopped, as by Ctrl-Z. It keeps the lock, so nobody can take over.
type suspendedError struct {
	state string
	pid   int
}

func (e suspendedError) Error() string {
	return fmt.Sprintf("process %d runs the broker of %s and is suspended; resume it (fg, or kill -CONT %[1]d) or end it (kill -KILL %[1]d)",
		e.pid, e.state)
}

// checkHolder fails if the process that wrote an address is suspended.
func (m *Member) checkHolder(address *Address) error {
	if address.PID > 0 && isSuspended(address.PID) {
		return suspendedError{m.state, address.PID}
	}
	return nil
}

// watchHolder logs a suspended holder and disconnects from it, so that requests
// are refused and do not wait for their timeouts. It ends with the connection.
func (m *Member) watchHolder(conn *nats.Conn) {
	reported := false
	for !conn.IsClosed() && !m.Holds() {
		err := m.checkHolder(m.dialled.Load())
		if err != nil && !reported {
			m.log.Error().Err(err).Msg("calls are refused")
			_ = conn.ForceReconnect() // fails only if the connection is closed
		}
		reported = err != nil
		time.Sleep(lookEvery)
	}
}
