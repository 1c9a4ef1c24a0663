package embedded

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"scrim/broker/mend"
)

// NATS neither mends a damaged file nor writes to a stream again after a write has
// failed. Both take a new server, which to the clients is like a change of holder.

const (
	// probeEvery is how often a disk that has failed a write is tried.
	probeEvery = time.Second
	// probeSize is enough for the server to start, and for a prune to be recorded.
	probeSize = 1 << 20
	probeFile = "broker.probe"
	// cutOffTimeout bounds how long the server is held up while its clients are cut off.
	cutOffTimeout = 5 * time.Second
)

// ErrWriteFailed means that the server has failed to write to its store, and waits for the disk to take writes again.
var ErrWriteFailed = errors.New("the embedded broker could not write to its disk; it starts again by itself once the disk takes writes")

// WriteFailure returns ErrWriteFailed while that holds of the server in this process.
func (m *Member) WriteFailure() error {
	if h := m.hosting.Load(); h != nil && h.writeFailed.Load() {
		return ErrWriteFailed
	}
	return nil
}

// What NATS logs just before it gives up a block or cuts it, and when a write has failed.
var (
	missingBlock = regexp.MustCompile(`^Filestore \[[^]]+] loadBlock error`)
	corruptBlock = regexp.MustCompile(`^Filestore \[([^]]+)] indexCacheBuf corrupt .*?state in (.*\.blk): `)
	failedWrite  = regexp.MustCompile(`[Cc]ritical write error|JetStream failed to store a msg|will be DISABLED`)
)

// heed acts on a line of the server's log. The server waits for it.
func (h *host) heed(line string) {
	if corrupt := corruptBlock.FindStringSubmatch(line); corrupt != nil {
		if err := mend.SetAside(h.state, corrupt[1], corrupt[2]); err != nil {
			h.log.Error().Err(err).Msg("cannot set the damaged block aside")
		}
		h.halt(line)
	} else if missingBlock.MatchString(line) {
		h.halt(line)
	} else if failedWrite.MatchString(line) && h.serving.Load() && !h.writeFailed.Swap(true) {
		go h.awaitDisk()
	}
}

// halt returns once the clients are cut off, so that nobody is told that a damaged message does not exist.
func (h *host) halt(line string) {
	why := fmt.Errorf("%w: %s", mend.ErrDamaged, line)
	if !h.serving.Load() {
		h.why.CompareAndSwap(nil, &why)
		return
	}
	h.restart(why)
	select {
	case <-h.cutOff:
	case <-time.After(cutOffTimeout):
	}
}

// awaitDisk has the server restarted once the disk takes a write. Until then, it still serves reads.
func (h *host) awaitDisk() {
	ticker := time.NewTicker(probeEvery)
	defer ticker.Stop()
	for {
		select {
		case <-h.cutOff:
			return
		case <-ticker.C:
		}
		if h.probe() == nil {
			h.restart(errors.New("the disk takes writes again"))
			return
		}
	}
}

func (h *host) probe() error {
	file, err := os.OpenFile(filepath.Join(h.state, probeFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, probeSize))
	return errors.Join(err, file.Sync(), file.Close(), os.Remove(file.Name()))
}

// restart cuts off every client and stops the server. The holder's connection then starts another.
func (h *host) restart(why error) {
	if !h.why.CompareAndSwap(nil, &why) {
		return
	}
	h.log.Warn().Str("because", why.Error()).Msg("restarting the embedded broker")
	go h.stop()
}

// retire waits for a server that is restarting to stop, and reports whether it had met damage.
func (m *Member) retire() (damaged bool) {
	h := m.hosting.Load()
	if h == nil || h.why.Load() == nil {
		return false
	}
	h.stop()
	m.hosting.Store(nil)
	return errors.Is(*h.why.Load(), mend.ErrDamaged)
}
