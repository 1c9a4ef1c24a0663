// Package mend guards the files of an embedded NATS server, which by itself cuts
// a damaged block short and says nothing.
//
// For each stream it keeps a position, which has the length and CRC of every
// block, and either a compressed copy of the block or a parity of its group.
// Before the server starts, it holds the files against the positions, sets
// damaged ones aside and writes them again from those.
// While the server runs, it follows what the server writes and
// only reports damage. It works on files, and so serves every stream alike.
package mend

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"
)

// Folders in the state folder.
const (
	StoreDir     = "jetstream" // named by the server
	PositionsDir = "positions"
	DamagedDir   = "damaged"
)

// LogStream has the audit log, which can be too long to read at every start.
const LogStream = "SCRIM_AUDIT"

// maxCopiesAtStart leaves the rest of a large store that has no copy yet to the background pass.
const maxCopiesAtStart = 32

// Options say where a store and its copy are.
type Options struct {
	State string
	Copy  string // a folder of this store's alone
	Log   zerolog.Logger
	// Whole keeps a copy of every block and no parity, so that the copy outlives the store's disk.
	Whole bool
	// Thorough has all of the audit log read, as the server itself does after a crash.
	Thorough bool
}

// A Server is the running NATS server.
type Server interface {
	// Holds reports whether a stream has a message from first to last.
	Holds(ctx context.Context, stream string, first, last uint64) (bool, error)
	// Has reports whether a stream exists.
	Has(ctx context.Context, stream string) (bool, error)
}

// A Guard looks after one store, in the process that holds its lock. It is safe for concurrent use.
type Guard struct {
	options    Options
	streamsDir string
	server     Server // nil until Start

	found         int // damaged blocks, before Start
	copiesAtStart atomic.Int32
	complaint     rate.Sometimes

	mu      sync.Mutex
	streams map[string]*stream
}

// Open checks and mends a store on which no server runs. What it cannot mend is left out of the store, and is in Losses.
func Open(ctx context.Context, options Options) (*Guard, error) {
	g := &Guard{
		options: options, streamsDir: filepath.Join(options.State, StoreDir, "$G", "streams"),
		complaint: rate.Sometimes{Interval: time.Minute}, streams: map[string]*stream{},
	}
	for _, dir := range []string{g.streamsDir, filepath.Join(options.State, PositionsDir), options.Copy} {
		g.discover(dir)
	}
	return g, g.each(func(s *stream) error {
		err := s.open(ctx)
		if err == nil {
			err = s.unpackLast(ctx)
		}
		if err != nil {
			return fmt.Errorf("check stream %s: %w", s.name, err)
		}
		s.changed, s.position.Purging = s.changed || s.position.Purging, false
		s.copyFailed(s.save())
		return nil
	})
}

// Start tells the guard that the server runs. Call it before any other method.
func (g *Guard) Start(server Server) { g.server = server }

// discover adds the streams that a folder names. One that cannot be listed names none.
func (g *Guard) discover(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.Contains(entry.Name(), ".") { // a draft, or a stream that is being deleted
			g.stream(entry.Name())
		}
	}
}

func (g *Guard) stream(name string) *stream {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.streams[name] == nil {
		g.streams[name] = &stream{Guard: g, name: name, position: newPosition()}
	}
	return g.streams[name]
}

func (g *Guard) all() []*stream {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.SortedFunc(maps.Values(g.streams), func(a, b *stream) int { return strings.Compare(a.name, b.name) })
}

// each calls do with each stream locked.
func (g *Guard) each(do func(*stream) error) (err error) {
	for _, s := range g.all() {
		err = errors.Join(err, s.locked(func() error { return do(s) }))
	}
	return err
}

func (s *stream) locked(do func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return do()
}

// copyFailed logs a failure of the copy's disk, at most once a minute.
func (g *Guard) copyFailed(err error) {
	if err != nil {
		g.complaint.Do(func() {
			g.options.Log.Error().Err(err).Msg("cannot keep the second copy; until it can, damage is refused and not mended")
		})
	}
}

// open checks and mends a stream before the server starts.
func (s *stream) open(ctx context.Context) error {
	if err := s.load(); err != nil {
		return err
	}
	sound, err := s.followMeta()
	if err == nil && !sound {
		err = s.mendMeta()
	}
	if err != nil || s.Meta == "" {
		return err
	}
	copies, err := numbered(filepath.Dir(s.copyPath(0)), copySuffix)
	s.copyFailed(err)
	newest := s.newest()
	for _, n := range copies {
		if n > newest { // it was begun after the position was saved
			s.Blocks[n] = new(block)
		} else if s.Blocks[n] == nil {
			s.copyFailed(os.Remove(s.copyPath(n)))
		}
	}
	for group := range s.Parities {
		s.checkParity(group, glance)
	}
	found, thorough := s.found, s.options.Thorough || !s.indexed()
	if err := s.openBlocks(ctx, thorough); err != nil || s.found == found || thorough {
		return err
	}
	return s.openBlocks(ctx, true) // the server has lost its index, and will read them all
}

func (s *stream) openBlocks(ctx context.Context, thorough bool) error {
	numbers, _, err := s.list()
	for i := 0; i < len(numbers) && err == nil; i++ {
		n, how := numbers[i], s.usualDepth(i == len(numbers)-1)
		if thorough {
			how = readBlock
		}
		if s.copyDiffers(n) {
			how = readBoth
		}
		err = s.inspect(ctx, n, how)
	}
	return err
}

// copyDiffers reports whether a block's copy is not as its position says, or should be made now.
func (s *stream) copyDiffers(n uint32) bool {
	b := s.Blocks[n]
	if b == nil || s.inParity(n) {
		return false
	}
	info, err := os.Stat(s.copyPath(n))
	if err != nil {
		return b.Size > 0 && s.copiesAtStart.Load() < maxCopiesAtStart
	}
	return info.Size() != b.Copy
}

// usualDepth is how closely a block is looked at before a process relies on it.
func (s *stream) usualDepth(last bool) depth {
	if s.name == LogStream && !last {
		return glance
	}
	return readBlock
}
