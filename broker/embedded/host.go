package embedded

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"

	"scrim/broker/secretfile"
)

const (
	// maxMemory is above what the limits on calls in flight allow.
	maxMemory = 4 << 30
	// maxBuffered lets every call in flight be a full message at the same moment.
	maxBuffered = 1 << 30
	// maxStore turns off the server's own limit, a share of the space that was
	// free when it started. The free-space floor guards the disk instead.
	maxStore = 1 << 60
	// shortStay is how long after joining a guest is taken for a short command,
	// which a departing holder lets finish.
	shortStay = 2 * time.Second
)

// A host is the running server. Its process holds the folder's lock.
type host struct {
	server      *server.Server
	address     Address
	addressPath string
}

func startHost(state string, log zerolog.Logger) (*host, error) {
	h := &host{
		address:     Address{Version: addressVersion, Token: rand.Text(), PID: os.Getpid()},
		addressPath: filepath.Join(state, AddressFile),
	}
	// A killed holder leaves its address, and that port is anybody's now.
	if err := os.Remove(h.addressPath); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("remove the last broker's address: %w", err)
	}
	var err error
	h.server, err = server.NewServer(&server.Options{
		ServerName:             "scrim",
		Host:                   "127.0.0.1",
		Port:                   server.RANDOM_PORT,
		Authorization:          h.address.Token,
		AuthTimeout:            10, // seconds; a busy laptop can miss the default
		NoSigs:                 true,
		JetStream:              true,
		StoreDir:               state,
		SyncAlways:             true,
		JetStreamMaxMemory:     maxMemory,
		MaxPending:             maxBuffered,
		StreamMaxBufferedSize:  maxBuffered,
		JetStreamMaxStore:      maxStore,
		DisableJetStreamBanner: true,
	})
	if err == nil {
		err = h.run(log)
	}
	if err != nil {
		return nil, fmt.Errorf("start the embedded broker in %s: %w", state, err)
	}
	return h, nil
}

// recoverStore starts the server, which returns once the store is read and the port
// is open. A damaged sequence number makes it loop instead, so it is given only
// the time that reading every byte from a slow disk would take.
func (h *host) recoverStore() bool {
	started := make(chan struct{})
	go func() {
		defer close(started)
		h.server.Start()
	}()
	const grace, slowestBytesPerSecond = 20 * time.Second, 20 << 20
	wait := func(limit time.Duration) bool {
		select {
		case <-started:
			return true
		case <-time.After(limit):
			return false
		}
	}
	return wait(grace) || wait(time.Duration(folderBytes(filepath.Dir(h.addressPath))/slowestBytesPerSecond)*time.Second)
}

func folderBytes(dir string) (total int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error { // what cannot be listed adds nothing
		if err == nil {
			total += info.Size()
		}
		return nil
	})
	return total
}

func (h *host) run(log zerolog.Logger) (err error) {
	logger := &serverLog{log: log}
	h.server.SetLogger(logger, false, false)
	if !h.recoverStore() { // and Shutdown would wait for it
		return errors.New("it is stuck reading its store, which is probably damaged; see \"When the log cannot be written\" in the manual")
	}
	defer func() {
		if err != nil {
			h.server.Shutdown()
		}
	}()
	if fatal := logger.fatal.Load(); fatal != nil {
		return errors.New(*fatal)
	}
	if !h.server.ReadyForConnections(joinTimeout) {
		return errors.New("it did not become ready")
	}
	h.address.URL = h.server.ClientURL()
	data, err := json.Marshal(h.address)
	if err != nil {
		return err
	}
	return secretfile.Write(h.addressPath, append(data, '\n'))
}

// stop turns newcomers away, who then wait for the lock, lets short commands
// finish, and cuts off the other guests before JetStream stops, so that they see
// a lost connection and never a server without its streams.
func (h *host) stop() {
	os.Remove(h.addressPath)
	recent := func(guest *server.ConnInfo) bool { return time.Since(guest.Start) < shortStay }
	for end := time.Now().Add(shortStay); time.Now().Before(end) && slices.ContainsFunc(h.guests(), recent); {
		time.Sleep(pollInterval)
	}
	for _, guest := range h.guests() {
		_ = h.server.DisconnectClientByID(guest.Cid) // fails only for one that has left
	}
	h.server.Shutdown()
	h.server.WaitForShutdown()
}

func (h *host) guests() []*server.ConnInfo {
	connections, err := h.server.Connz(nil)
	if err != nil {
		return nil
	}
	// The holder's own connection is a pipe, and has no port.
	return slices.DeleteFunc(connections.Conns, func(c *server.ConnInfo) bool { return c.Port == 0 })
}

// serverLog passes on the server's warnings and errors. Its debug and trace
// lines, which can quote messages, are never asked for.
type serverLog struct {
	log   zerolog.Logger
	fatal atomic.Pointer[string]
}

func (l *serverLog) Noticef(string, ...any) {}
func (l *serverLog) Debugf(string, ...any)  {}
func (l *serverLog) Tracef(string, ...any)  {}

func (l *serverLog) Warnf(format string, v ...any) {
	l.log.Warn().Str("from", "nats").Msgf(format, v...)
}

func (l *serverLog) Errorf(format string, v ...any) {
	l.log.Error().Str("from", "nats").Msgf(format, v...)
}

func (l *serverLog) Fatalf(format string, v ...any) {
	text := fmt.Sprintf(format, v...)
	l.fatal.CompareAndSwap(nil, &text)
	l.Errorf("%s", text)
}
