package mend_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker"
	"scrim/broker/mend"
	"scrim/test/testbed/must"
)

// perBlock is how many of a long store's messages fill a block.
const perBlock = 4

// newLongStore fills some blocks of a stream that keeps every message, and begins another.
// Its limit on bytes is there to get small blocks.
func newLongStore(t *testing.T, config broker.Config, compression jetstream.StoreCompression, blocks int) *store {
	s := openStore(t, config, jetstream.StreamConfig{Name: streamName, Subjects: []string{"test.*"}, Compression: compression, MaxBytes: 120_000})
	s.config.MaxBytes = 0
	must.Get(s.JetStream().UpdateStream(t.Context(), s.config))
	for n := range blocks*perBlock + 1 {
		s.put(fmt.Sprint(n%perBlock), append(bytes.Repeat([]byte{byte(n)}, 7000), rand.Text()...))
	}
	s.awaitParities(blocks)
	return s
}

func (s *store) beside(pattern string) []string {
	return must.Get(filepath.Glob(filepath.Join(s.options.State, broker.CopyDir, streamName, pattern)))
}

func (s *store) awaitParities(blocks int) {
	must.Happen(s.t, "only the last block has a copy", func() bool {
		check(s.t, s.CheckStore(s.t.Context()))
		return s.options.Config.Copy != "" || len(s.beside("*.copy")) == 1 && len(s.beside("*.parity")) == (blocks+7)/8
	})
}

func eachCompression(t *testing.T, test func(*testing.T, jetstream.StoreCompression)) {
	t.Parallel()
	for _, compression := range []jetstream.StoreCompression{jetstream.NoCompression, jetstream.S2Compression} {
		t.Run(compression.String(), func(t *testing.T) { t.Parallel(); test(t, compression) })
	}
}

func TestAParityMendsAnyOneOfItsBlocks(t *testing.T) {
	eachCompression(t, func(t *testing.T, compression jetstream.StoreCompression) {
		const blocks = 10
		s, random := newLongStore(t, broker.Config{}, compression, blocks), mathrand.New(mathrand.NewPCG(1, 0))
		contents := s.contents()
		s.Close()
		for round := range 45 {
			path := s.path(fmt.Sprintf("msgs/%d.blk", 1+round%blocks))
			whole := must.Get(os.ReadFile(path))
			at := random.IntN(len(whole))
			switch {
			case round < 20: // in the heads of the file, of its S2 stream and of its first record
				rot(t, path, round)
			case round%3 == 0:
				rot(t, path, at)
			case round%3 == 1:
				check(t, os.Truncate(path, int64(at)))
			default:
				check(t, os.Remove(path))
			}
			check(t, s.reopen())
			notices := must.Get(mend.Unrecorded(s.options.State))
			if !bytes.Equal(must.Get(os.ReadFile(path)), whole) || len(notices) != 1 || notices[0].Lost != 0 {
				t.Fatalf("round %d, at %d of %d: got %+v", round, at, len(whole), notices)
			}
			s.remove(mend.DamagedDir)
		}
		s.start()
		s.want(contents, 0)
	})
}

func TestADamagedParityIsMadeAgainUnderARunningServer(t *testing.T) {
	eachCompression(t, func(t *testing.T, compression jetstream.StoreCompression) {
		s := newLongStore(t, broker.Config{}, compression, 3)
		contents := s.contents()
		rot(t, s.beside("*.parity")[0], 40)
		check(t, s.CheckStore(t.Context()))
		rot(t, s.path("msgs/2.blk"), 40)
		check(t, s.CheckStore(t.Context()))
		s.want(contents, 1)
	})
}

func TestTwoDamagedBlocksOfAGroupAreALoss(t *testing.T) {
	eachCompression(t, func(t *testing.T, compression jetstream.StoreCompression) {
		s := newLongStore(t, broker.Config{}, compression, 3)
		s.Close()
		rot(t, s.path("msgs/1.blk"), -1)
		check(t, os.Remove(s.path("msgs/2.blk")))
		s.start()
		if losses := must.Get(s.Losses()); len(losses) != 2 || losses[0].Lost != 1 || losses[1].Lost != perBlock {
			t.Errorf("got %+v", losses)
		}
	})
}

func TestAPurgeMendsFirstAndLeavesNewParities(t *testing.T) {
	eachCompression(t, func(t *testing.T, compression jetstream.StoreCompression) {
		s := newLongStore(t, broker.Config{}, compression, 5)
		kept := s.contents()[2*perBlock+3:]
		rot(t, s.path("msgs/4.blk"), 40)
		check(t, s.Purge(t.Context(), streamName, jetstream.WithPurgeSequence(2*perBlock+4)))
		s.want(kept, 1)
		s.Close()
		check(t, os.Remove(s.path("msgs/5.blk")))
		s.start()
		s.want(kept, 2)
	})
}

func TestACrashInAPurgeIsNoLoss(t *testing.T) {
	t.Parallel()
	s := newLongStore(t, broker.Config{}, jetstream.NoCompression, 4)
	s.Close()
	guard := must.Get(mend.Open(t.Context(), s.guardOptions()))
	check(t, errors.Join(guard.Purging(t.Context(), streamName, true), os.Remove(s.path("msgs/1.blk")), os.Remove(s.path("msgs/2.blk")), s.reopen()))
	if notices := must.Get(mend.Unrecorded(s.options.State)); notices != nil {
		t.Errorf("got %+v", notices)
	}
	check(t, errors.Join(os.Remove(s.path("msgs/3.blk")), os.Remove(s.path("msgs/4.blk")), s.reopen()))
	if losses := must.Get(mend.Losses(s.options.State)); len(losses) != 2 {
		t.Errorf("once the purge is over, got %+v", losses)
	}
}

func TestACopyOnAnotherDiskHasEveryBlock(t *testing.T) {
	eachCompression(t, func(t *testing.T, compression jetstream.StoreCompression) {
		s := newLongStore(t, broker.Config{Copy: t.TempDir()}, compression, 3)
		contents := s.contents()
		s.Close()
		s.remove(mend.StoreDir)
		s.start()
		s.want(contents, 6) // four blocks, and the settings of the stream and of the marker
	})
}

// A crash can come after the server has packed a full block, and before it has stored anything in the next.
func TestTheServerNeverAppendsToAPackedBlock(t *testing.T) {
	t.Parallel()
	s := newLongStore(t, broker.Config{}, jetstream.S2Compression, 2)
	contents := s.contents()[:2*perBlock]
	s.Close()
	check(t, errors.Join(os.Truncate(s.path("msgs/3.blk"), 0), os.Remove(s.path("msgs/index.db"))))
	s.remove(mend.PositionsDir) // which, like the copy, would not have had that record
	s.remove(broker.CopyDir)

	s.start()
	s.put("late", []byte{1})
	contents = append(contents, s.contents()[len(contents):]...)
	s.Close()
	s.start()
	if s.want(contents, 0); len(contents) != 2*perBlock+1 {
		t.Errorf("the stream has %v", contents)
	}
}
