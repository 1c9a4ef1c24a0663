package broker

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go/jetstream"

	"scrim/broker/files"
	"scrim/broker/mend"
)

// A lone outside server has neither replicas to mend a stream from, nor files that Scrim can
// see. So each machine writes down the last message that it has met in each stream of lasting
// state, and refuses a stream that ends before it. The audit log has its checkpoints instead.

const (
	anchorsFile      = "anchors.json"
	anchorsVersion   = 1
	saveAnchorsEvery = time.Second
)

type anchors struct {
	mu      sync.Mutex
	streams map[string]jetstream.StreamConfig // that this process has opened
	met     map[string]uint64                 // since the file was written
}

// storedAnchors is the file.
type storedAnchors struct {
	V    int               `json:"v"`
	Last map[string]uint64 `json:"last"`
}

// startAnchors is for a lone outside server.
func (b *Broker) startAnchors() {
	b.anchors = &anchors{streams: map[string]jetstream.StreamConfig{}, met: map[string]uint64{}}
	b.readLosses()
	go Every(b.link.life, saveAnchorsEvery, b.saveAnchors)
	b.OnReconnect(func(ctx context.Context) {
		b.anchors.mu.Lock()
		streams := maps.Clone(b.anchors.streams)
		b.anchors.mu.Unlock()
		for _, config := range streams {
			if err := b.checkAnchor(ctx, config); err != nil {
				b.warn(ctx, err, "cannot check that stream "+config.Name+" is whole")
			}
		}
	})
}

// meet notes that a stream has held a message.
func (a *anchors) meet(stream string, sequence uint64) {
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, anchored := a.streams[stream]; anchored && sequence > 0 {
		a.met[stream] = max(a.met[stream], sequence)
	}
}

func (b *Broker) saveAnchors() {
	if err := b.changeAnchors(nil); err != nil {
		b.log.Warn().Err(err).Msg("cannot write " + anchorsFile)
	}
}

// changeAnchors adds what this process has met to the file, and lets change, if there is one, see and alter the result.
func (b *Broker) changeAnchors(change func(last map[string]uint64)) error {
	a := b.anchors
	if a == nil {
		return nil
	}
	a.mu.Lock()
	met := a.met
	a.met = map[string]uint64{}
	a.mu.Unlock()
	if len(met) == 0 && change == nil {
		return nil
	}
	path := filepath.Join(b.StateDir(), anchorsFile)
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	stored, err := readAnchors(path)
	if err != nil {
		return err
	}
	before := maps.Clone(stored.Last)
	for stream, sequence := range met {
		stored.Last[stream] = max(stored.Last[stream], sequence)
	}
	if change != nil {
		change(stored.Last)
	}
	data, err := json.Marshal(stored)
	if err != nil || maps.Equal(before, stored.Last) {
		return err
	}
	return files.Replace(path, data)
}

func readAnchors(path string) (storedAnchors, error) {
	stored := storedAnchors{V: anchorsVersion, Last: map[string]uint64{}}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return stored, nil
	}
	if err == nil && (json.Unmarshal(data, &stored) != nil || stored.V != anchorsVersion || stored.Last == nil) {
		err = errors.New(path + " is damaged, or was written by a later Scrim; delete it or upgrade")
	}
	return stored, err
}

// dropAnchor is for a stream that is known to have gone back.
func (b *Broker) dropAnchor(stream string) error {
	return b.changeAnchors(func(last map[string]uint64) { delete(last, stream) })
}

// checkAnchor leaves a notice of loss if a stream ends before its anchor.
func (b *Broker) checkAnchor(ctx context.Context, config jetstream.StreamConfig) error {
	notice := mend.Notice{Stream: config.Name, File: "its end"}
	if b.anchors == nil || config.Storage != jetstream.FileStorage || config.MaxAge != 0 || config.Name == markerStream || notice.OfLog() {
		return nil
	}
	b.anchors.mu.Lock()
	b.anchors.streams[config.Name] = config
	b.anchors.mu.Unlock()
	if err := b.changeAnchors(func(last map[string]uint64) { notice.Last = last[config.Name] }); err != nil {
		return err
	}
	err := b.Retry(ctx, func(ctx context.Context) (err error) {
		notice.Lost, err = b.missing(ctx, config, notice.Last)
		return err
	})
	if err == nil && notice.Lost > 0 {
		b.log.Error().Msg(notice.String())
		if err = notice.Leave(b.StateDir()); err == nil {
			err = b.dropAnchor(config.Name)
		}
	}
	b.readLosses() // another process may have found it
	return err
}

// missing returns how many messages up to last, at least, a stream lacks at its end.
func (b *Broker) missing(ctx context.Context, config jetstream.StreamConfig, last uint64) (int, error) {
	if last == 0 {
		return 0, nil
	}
	stream, err := b.js.Stream(ctx, config.Name)
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return 1, nil
	case err != nil:
		return 0, err
	case stream.CachedInfo().State.LastSeq < last:
		return int(last - stream.CachedInfo().State.LastSeq), nil
	case !config.DenyDelete: // an erasure may have purged it
		return 0, nil
	}
	if _, err = stream.GetMsg(ctx, last, jetstream.WithGetMsgSubject(">")); errors.Is(err, jetstream.ErrMsgNotFound) {
		return 1, nil
	}
	return 0, err
}
