package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"

	"scrim/broker/files"
	"scrim/broker/mend"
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
	state       string
	log         zerolog.Logger
	keeper      keeper

	serving     atomic.Bool
	writeFailed atomic.Bool
	why         atomic.Pointer[error] // it is being restarted
	cutOff      chan struct{}         // closed once no client can get an answer
	stopping    sync.Once
}

// startHost mends the store, reading all of it if thorough, and starts the server on it.
func startHost(options Options, thorough bool) (*host, error) {
	state, log := options.State, options.Log
	h := &host{
		state: state, log: log, cutOff: make(chan struct{}),
		address:     Address{Version: addressVersion, Token: rand.Text(), PID: os.Getpid()},
		addressPath: filepath.Join(state, AddressFile),
	}
	// A killed holder leaves its address, and that port is anybody's now.
	err := os.Remove(h.addressPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("remove the last broker's address: %w", err)
	}
	killed := err == nil
	guard, err := mend.Open(context.Background(), mend.Options{
		State: state, Copy: options.Copy, Whole: options.Whole, Log: log, Thorough: thorough || killed,
	})
	if err != nil {
		return nil, fmt.Errorf("check the store in %s: %w", state, err)
	}
	h.keeper.host, h.keeper.guard = h, guard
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
		err = h.run()
	}
	if why := h.why.Load(); err == nil && thorough && why != nil && !h.serving.Load() { // another try would end the same way
		h.stop()
		err = *why
	}
	if err != nil {
		return nil, fmt.Errorf("start the embedded broker in %s: %w", state, err)
	}
	return h, nil
}

func (h *host) run() (err error) {
	logger := &serverLog{host: h}
	h.server.SetLogger(logger, false, false)
	h.server.Start() // returns once the store is read and the port is open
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
	if err := h.keeper.start(); err != nil || h.why.Load() != nil { // it has met damage, so nobody is let in
		return err
	}
	if err := files.Replace(h.addressPath, append(data, '\n')); err != nil {
		return err
	}
	h.serving.Store(true)
	go h.keeper.watch()
	return nil
}

// stop turns newcomers away, who then wait for the lock, lets short commands
// finish, and cuts off the other guests before JetStream stops, so that they see
// a lost connection and never a server without its streams.
func (h *host) stop() {
	h.stopping.Do(func() {
		os.Remove(h.addressPath)
		recent := func(guest *server.ConnInfo) bool { return h.why.Load() == nil && time.Since(guest.Start) < shortStay }
		for end := time.Now().Add(shortStay); time.Now().Before(end) && slices.ContainsFunc(h.guests(), recent); {
			time.Sleep(pollInterval)
		}
		for _, client := range h.clients() {
			_ = h.server.DisconnectClientByID(client.Cid) // fails only for one that has left
		}
		close(h.cutOff)
		h.keeper.stop()
		h.server.Shutdown()
		h.server.WaitForShutdown()
		if err := h.keeper.guard.Close(); err != nil {
			h.log.Warn().Err(err).Msg("cannot save the positions of the broker's streams")
		}
	})
}

// clients returns every connection but the keeper's.
func (h *host) clients() []*server.ConnInfo {
	connections, err := h.server.Connz(nil)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(connections.Conns, func(c *server.ConnInfo) bool { return c.Port == 0 && c.Name == keeperName })
}

func (h *host) guests() []*server.ConnInfo {
	// The holder's own connection is a pipe, and has no port.
	return slices.DeleteFunc(h.clients(), func(c *server.ConnInfo) bool { return c.Port == 0 })
}

// serverLog passes on the server's warnings and errors. Its debug and trace
// lines, which can quote messages, are never asked for.
type serverLog struct {
	*host
	fatal atomic.Pointer[string]
}

func (l *serverLog) Noticef(string, ...any) {}
func (l *serverLog) Debugf(string, ...any)  {}
func (l *serverLog) Tracef(string, ...any)  {}

func (l *serverLog) Warnf(format string, v ...any) {
	l.write(l.log.Warn(), fmt.Sprintf(format, v...))
}

func (l *serverLog) Errorf(format string, v ...any) {
	l.write(l.log.Error(), fmt.Sprintf(format, v...))
}

func (l *serverLog) write(entry *zerolog.Event, line string) {
	entry.Str("from", "nats").Msg(line)
	l.heed(line)
}

func (l *serverLog) Fatalf(format string, v ...any) {
	text := fmt.Sprintf(format, v...)
	l.fatal.CompareAndSwap(nil, &text)
	l.Errorf("%s", text)
}
