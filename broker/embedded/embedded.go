// Package embedded shares one NATS server among the processes of a state folder.
//
// Two servers on one store would corrupt it. So the process that holds the
// folder's lock runs the server and writes its address down, and the others are
// its guests, over loopback. The system frees the lock when the holder ends,
// however it ends, and the first guest to notice takes over.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"scrim/broker/mend"
)

// Names in the state folder.
const (
	AddressFile = "broker.json" // an Address, while a server runs
	lockFile    = "broker.lock"
)

const (
	addressVersion = 1
	pollInterval   = 10 * time.Millisecond
	dialTimeout    = 2 * time.Second
	// joinTimeout allows for a holder that is recovering a large store.
	joinTimeout = time.Minute
)

// An Address is what any NATS client needs to reach the running server. It
// changes when another process takes over.
type Address struct {
	Version int    `json:"version"`
	URL     string `json:"url"`
	Token   string `json:"token"`
	PID     int    `json:"pid"` // of the holder
}

// ReadAddress returns the address of the server that runs on a state folder.
func ReadAddress(state string) (Address, error) {
	var address Address
	data, err := os.ReadFile(filepath.Join(state, AddressFile))
	if err != nil {
		return address, err
	}
	if json.Unmarshal(data, &address) != nil || address.Version != addressVersion {
		return Address{}, fmt.Errorf("%s was not written by this version of Scrim", AddressFile)
	}
	return address, nil
}

// HasStore reports whether a server has ever run on a state folder.
func HasStore(state string) (bool, error) {
	_, err := os.Stat(filepath.Join(state, mend.StoreDir))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Options say where the server's files are.
type Options struct {
	State string
	Copy  string // the folder of the store's second copy
	Whole bool   // see mend.Options
	Log   zerolog.Logger
	// Connecting is called before each connection to a server, which may have mended the store.
	Connecting func()
}

// A Member is one process's share in the server, as its holder or as a guest.
type Member struct {
	options Options
	state   string
	log     zerolog.Logger

	hosting atomic.Pointer[host]    // nil for a guest
	dialled atomic.Pointer[Address] // the last

	mu   sync.Mutex // held while taking over or leaving
	lock *flock.Flock
	left bool
}

// Join connects to the state folder's server, and starts it if nobody has. The
// connection comes back by itself after a change of holder. Close the
// connection before calling Leave.
func Join(ctx context.Context, o Options, options ...nats.Option) (*Member, *nats.Conn, error) {
	state := o.State
	if err := os.MkdirAll(state, 0o700); err != nil {
		return nil, nil, fmt.Errorf("make the state folder: %w", err)
	}
	m := &Member{options: o, state: state, log: o.Log, lock: flock.New(filepath.Join(state, lockFile))}
	options = append(options,
		nats.InProcessServer(dialer{m}),
		nats.TokenHandler(func() string { return m.dialled.Load().Token }),
		nats.IgnoreAuthErrorAbort(), // a stale address may lead to another folder's server
		nats.CustomReconnectDelay(m.beforeReconnect),
	)
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	for {
		if err := m.takeOver(); err != nil {
			return nil, nil, err
		}
		conn, err := nats.Connect("", options...)
		if err == nil {
			go m.watchHolder(conn)
			return m, conn, nil
		}
		suspended, ok := errors.AsType[suspendedError](err)
		if ok {
			m.Leave()
			return nil, nil, suspended
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			m.Leave()
			return nil, nil, fmt.Errorf("another process holds %s and does not answer; resume or stop it: %w", state, errors.Join(ctx.Err(), err))
		}
	}
}

// takeOver starts the server if the folder is free.
func (m *Member) takeOver() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	damaged := m.retire()
	if m.left || m.Holds() {
		return nil
	}
	free, err := m.lock.TryLock()
	if err != nil {
		return fmt.Errorf("lock the state folder: %w", err)
	}
	if !free {
		return nil
	}
	h, err := startHost(m.options, damaged)
	if err != nil {
		return errors.Join(err, m.lock.Unlock())
	}
	m.hosting.Store(h)
	return nil
}

// beforeReconnect is where a guest takes over, because the client calls it with
// no lock held: publishers fail fast while the server starts.
func (m *Member) beforeReconnect(attempt int) time.Duration {
	if err := m.takeOver(); err != nil {
		m.log.Error().Err(err).Msg("cannot take over the embedded broker")
		return time.Second
	}
	if attempt == 1 {
		return 0
	}
	return pollInterval
}

// Holds reports whether this process runs the server.
func (m *Member) Holds() bool { return m.hosting.Load() != nil }

// Leave stops the server if this process runs it, and frees the folder.
func (m *Member) Leave() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.left = true
	if h := m.hosting.Swap(nil); h != nil {
		h.stop()
	}
	m.lock.Close()
}

// dialer finds the server anew for each connection attempt.
type dialer struct{ *Member }

func (d dialer) InProcessConn() (net.Conn, error) {
	if h := d.hosting.Load(); h != nil {
		if h.why.Load() != nil {
			return nil, ErrRestarting
		}
		d.options.Connecting()
		d.dialled.Store(&h.address)
		return h.server.InProcessConn()
	}
	address, err := ReadAddress(d.state)
	if err != nil {
		return nil, err
	}
	d.dialled.Store(&address)
	if err := d.checkHolder(&address); err != nil {
		return nil, err
	}
	d.options.Connecting()
	return net.DialTimeout("tcp", strings.TrimPrefix(address.URL, "nats://"), dialTimeout)
}
