package mend_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"scrim/broker"
	"scrim/broker/brokertest"
	"scrim/broker/mend"
	"scrim/test/testbed/must"
)

const streamName = "SCRIM_TEST"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A store is a real server with one stream, which keeps the last message of each subject.
type store struct {
	t       *testing.T
	options broker.Options
	config  jetstream.StreamConfig
	*broker.Broker
}

func newStore(t *testing.T, config broker.Config) *store {
	return openStore(t, config, jetstream.StreamConfig{Name: streamName, Subjects: []string{"test.*"}, MaxMsgsPerSubject: 1})
}

func openStore(t *testing.T, config broker.Config, stream jetstream.StreamConfig) *store {
	s := &store{t: t, config: stream, options: broker.Options{State: t.TempDir(), Config: config, Log: zerolog.Nop()}}
	s.start()
	must.Get(s.stream())
	return s
}

func (s *store) start() { s.Broker = brokertest.With(s.t, s.options) }

func (s *store) stream() (jetstream.Stream, error) {
	return s.EnsureStream(s.t.Context(), s.config)
}

func (s *store) put(key string, value []byte) {
	must.Get(s.JetStream().Publish(s.t.Context(), "test."+key, value))
}

// fill stores the keys 0, 1, and so on.
func (s *store) fill(keys, size int) {
	for key := range keys {
		s.put(fmt.Sprint(key), bytes.Repeat([]byte(rand.Text()[:1]), size))
	}
}

func (s *store) contents() (all []string) {
	check(s.t, s.Scan(s.t.Context(), must.Get(s.stream()), ">", 0, func(m broker.Message) error {
		all = append(all, fmt.Sprint(m.Sequence, m.Subject, len(m.Data), m.Data[0]))
		return nil
	}))
	return all
}

func (s *store) want(contents []string, repairs int) {
	s.t.Helper()
	if got := s.contents(); fmt.Sprint(got) != fmt.Sprint(contents) {
		s.t.Errorf("the stream has %v, want %v", got, contents)
	}
	if notices := must.Get(mend.Unrecorded(s.options.State)); len(notices) != repairs {
		s.t.Errorf("got notices %+v, want %d", notices, repairs)
	}
}

func (s *store) path(name string) string {
	return filepath.Join(s.options.State, mend.StoreDir, "$G", "streams", streamName, name)
}

func (s *store) remove(name string) { check(s.t, os.RemoveAll(filepath.Join(s.options.State, name))) }

// rot flips a bit and, like a failing disk, leaves the file's time.
func rot(t *testing.T, path string, at int) {
	data, info := must.Get(os.ReadFile(path)), must.Get(os.Stat(path))
	data[(at+len(data))%len(data)] ^= 1
	check(t, errors.Join(os.WriteFile(path, data, 0o600), os.Chtimes(path, info.ModTime(), info.ModTime())))
}

// reopen runs the check that precedes a start.
func (s *store) reopen() error {
	_, err := mend.Open(s.t.Context(), s.guardOptions())
	return err
}

func (s *store) guardOptions() mend.Options {
	return mend.Options{State: s.options.State, Copy: filepath.Join(s.options.State, broker.CopyDir), Log: zerolog.Nop()}
}

func TestAFlipOrCutInAnyPartOfARecordIsMended(t *testing.T) {
	s := newStore(t, broker.Config{})
	s.put("a", []byte("1"))
	must.Get(s.JetStream().Publish(t.Context(), "test.b", []byte("2"), jetstream.WithMsgID("x")))
	s.Close()
	block := s.path("msgs/1.blk")
	whole := must.Get(os.ReadFile(block))
	const second = 37 // where that record starts
	// In turn: its length, the flag of its header, its sequence, the lengths of its subject and header, and its checksum.
	for _, at := range []int{0, second, second + 3, second + 4, second + 20, second + 28, len(whole) - 1} {
		flipped := bytes.Clone(whole)
		flipped[at] ^= 0x80
		for _, damaged := range [][]byte{flipped, whole[:at]} {
			check(t, errors.Join(os.WriteFile(block, damaged, 0o600), s.reopen()))
			notices := must.Get(mend.Unrecorded(s.options.State))
			if !bytes.Equal(must.Get(os.ReadFile(block)), whole) || len(notices) != 1 || notices[0].Lost != 0 {
				t.Fatalf("%d bytes, damaged at %d: got %+v", len(damaged), at, notices)
			}
			if !bytes.Equal(must.Get(os.ReadFile(filepath.Join(s.options.State, mend.DamagedDir, notices[0].ID))), damaged) {
				t.Fatal("other bytes were set aside")
			}
			s.remove(mend.DamagedDir)
		}
	}
}

func TestWhatTheServerRemovesIsNoDamage(t *testing.T) {
	s := newStore(t, broker.Config{})
	s.put("old", []byte("stays"))
	for range 3 { // blocks are compacted and removed
		s.fill(12, 700<<10)
	}
	s.put("purged", []byte("goes"))
	check(t, s.Purge(t.Context(), streamName, jetstream.WithPurgeSubject("test.purged")))
	check(t, s.CheckStore(t.Context()))
	blocks, copies := must.Get(filepath.Glob(s.path("msgs/*.blk"))), must.Get(filepath.Glob(filepath.Join(s.options.State, "copy", streamName, "*.copy")))
	if first := must.Get(os.Stat(s.path("msgs/1.blk"))); first.Size() > 4<<20 || slices.Contains(blocks, s.path("msgs/2.blk")) || len(copies) != len(blocks) {
		t.Errorf("the first block has %d bytes; blocks %v, copies %v", first.Size(), blocks, copies)
	}
	contents := s.contents()
	s.Close()
	s.start()
	s.want(contents, 0)

	s.Close()
	check(t, os.Remove(s.path("msgs/1.blk")))
	s.start()
	s.want(contents, 1)

	check(t, s.JetStream().DeleteStream(t.Context(), streamName))
	s.Close()
	s.start()
	s.want(nil, 1)
}

func TestDamageUnderARunningServer(t *testing.T) {
	for name, harm := range map[string]func(s *store){
		"a flip":          func(s *store) { rot(s.t, s.path("msgs/1.blk"), 40) },
		"an emptied file": func(s *store) { check(s.t, os.Truncate(s.path("msgs/1.blk"), 0)) },
		"a deleted file":  func(s *store) { check(s.t, os.Remove(s.path("msgs/1.blk"))) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t, broker.Config{})
			s.fill(3, 100)
			contents := s.contents()
			harm(s)
			s.start() // a guest
			s.want(contents, 1)
		})
	}
}

func TestAWriteIntoADeletedFileIsNotAcknowledged(t *testing.T) {
	s := newStore(t, broker.Config{})
	k := must.Get(s.Bucket(t.Context(), broker.BucketConfig{Name: "SCRIM_KEYS"}))
	must.Get(k.Create(t.Context(), "a", []byte("1")))
	check(t, os.Remove(s.path("../KV_SCRIM_KEYS/msgs/1.blk")))
	must.Get(k.Create(t.Context(), "b", []byte("2")))
	s.Close()
	s.start()
	k = must.Get(s.Bucket(t.Context(), broker.BucketConfig{Name: "SCRIM_KEYS"}))
	if a, b := must.Get(k.Get(t.Context(), "a")), must.Get(k.Get(t.Context(), "b")); string(a.Value)+string(b.Value) != "12" {
		t.Errorf("got %q and %q", a.Value, b.Value)
	}
}

func TestALossIsRefusedUntilItIsAccepted(t *testing.T) {
	for name, c := range map[string]struct {
		harm func(s *store)
		lost int
	}{
		"a flip":         {func(s *store) { rot(s.t, s.path("msgs/1.blk"), 2) }, 1},
		"a cut":          {func(s *store) { check(s.t, os.Truncate(s.path("msgs/1.blk"), 200)) }, 4},
		"a deleted file": {func(s *store) { check(s.t, os.Remove(s.path("msgs/1.blk"))) }, 5},
		"a flip in the last length of a store that has no positions yet": {func(s *store) {
			s.remove(mend.PositionsDir)
			rot(s.t, s.path("msgs/1.blk"), 4*136+1)
		}, 1},
		"the settings of such a store": {func(s *store) {
			s.remove(mend.PositionsDir)
			rot(s.t, s.path("meta.inf"), 9)
		}, 5},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t, broker.Config{})
			s.fill(5, 100)
			s.Close()
			s.remove(broker.CopyDir)
			c.harm(s)
			for range 2 {
				s.Close()
				s.start()
				_, err := s.stream()
				if says := fmt.Sprint(streamName, " has lost at least ", c.lost); !errors.Is(s.Damage(), broker.ErrDamaged) || !strings.Contains(fmt.Sprint(err), says) {
					t.Fatalf("got %v, want %q", err, says)
				}
			}
			check(t, s.AcceptLosses())
			if left := s.contents(); len(left) != 5-c.lost {
				t.Errorf("what is left is %v", left)
			}
		})
	}
}

func TestAnInterruptedWriteIsNoDamage(t *testing.T) {
	s := newStore(t, broker.Config{})
	s.fill(2, 100)
	contents := s.contents()
	s.Close()
	whole := must.Get(os.ReadFile(s.path("msgs/1.blk")))
	for _, rest := range [][]byte{whole[:9], whole[:90], make([]byte, 300)} {
		check(t, os.WriteFile(s.path("msgs/1.blk"), append(bytes.Clone(whole), rest...), 0o600))
		s.start()
		s.want(contents, 0)
		s.Close()
	}
}

func TestADamagedCopyIsMadeAgain(t *testing.T) {
	s := newStore(t, broker.Config{})
	s.fill(5, 100)
	contents := s.contents()
	rot(t, filepath.Join(s.options.State, broker.CopyDir, streamName, "1.copy"), 40)
	check(t, s.CheckStore(t.Context()))
	rot(t, s.path("msgs/1.blk"), -40)
	check(t, s.CheckStore(t.Context()))
	s.want(contents, 1)
}

func TestACopyOnAnotherDiskBringsBackTheWholeStore(t *testing.T) {
	config := broker.Config{Copy: t.TempDir()}
	s := newStore(t, config)
	s.fill(3, 100)
	contents := s.contents()
	s.Close()
	newStore(t, config).want(nil, 0) // another store shares that disk
	s.remove(mend.StoreDir)
	s.remove(mend.PositionsDir)
	s.start()
	s.want(contents, 3) // the stream's settings and block, and the marker's settings
}

func TestServiceGoesOnWithoutTheCopysDisk(t *testing.T) {
	file := filepath.Join(t.TempDir(), "no folder")
	check(t, os.WriteFile(file, nil, 0o600))
	s := newStore(t, broker.Config{Copy: file})
	s.fill(3, 100)
	s.Close()
	check(t, os.Truncate(s.path("msgs/1.blk"), 136))
	s.start()
	if _, err := s.stream(); !errors.Is(err, broker.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestTheBackgroundPassFindsOldDamage(t *testing.T) {
	s := newStore(t, broker.Config{})
	s.fill(3, 100)
	contents := s.contents()
	s.Close()
	s.start()
	restarted := make(chan struct{})
	defer s.OnReconnect(func(context.Context) { close(restarted) })()
	rot(t, s.path("msgs/1.blk"), 40)
	<-restarted
	s.want(contents, 1)
}

// A start does not read the log's older blocks, so there the server can be the first to meet damage.
func TestDamageIsSetAsideBeforeTheServerCutsIt(t *testing.T) {
	s := newStore(t, broker.Config{})
	config := jetstream.StreamConfig{Name: mend.LogStream, Subjects: []string{"log"}}
	must.Get(s.EnsureStream(t.Context(), config))
	for range 10 {
		must.Get(s.JetStream().Publish(t.Context(), "log", make([]byte, 900<<10)))
	}
	s.Close()
	block := s.path("../" + mend.LogStream + "/msgs/1.blk")
	rot(t, block, 3)
	damaged := must.Get(os.ReadFile(block))
	s.start()
	read := 0
	check(t, s.Scan(t.Context(), must.Get(s.EnsureStream(t.Context(), config)), "log", 0, func(broker.Message) error { read++; return nil }))
	aside := must.Get(filepath.Glob(filepath.Join(s.options.State, mend.DamagedDir, "*.blk")))
	if read != 10 || len(aside) == 0 || !bytes.Equal(must.Get(os.ReadFile(aside[0])), damaged) {
		t.Errorf("read %d messages, and set aside %v", read, aside)
	}
}
