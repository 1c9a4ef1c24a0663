package mend

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json"
)

const (
	noticeVersion = 1
	// A notice is in ID.new.json until the audit log has it. One of a loss is also in ID.lost.json, until the loss is accepted.
	newSuffix  = ".new.json"
	lostSuffix = ".lost.json"
)

// A Notice tells of one damaged file. The bytes that it held are in DamagedDir, under the notice's id.
type Notice struct {
	V        int    `json:"v"`
	Stream   string `json:"stream"`
	File     string `json:"file"`
	Messages int    `json:"messages"` // that the file holds now
	Lost     int    `json:"lost"`     // messages, at least, that could not be mended
	Last     uint64 `json:"last"`     // the highest sequence number that it is known to have held

	ID   string `json:"-"`
	Path string `json:"-"` // of the notice's own file
}

// String says what a notice of a loss is about.
func (n Notice) String() string {
	return fmt.Sprintf("stream %s has lost at least %s from %s", n.Stream, english.Plural(n.Lost, "record", ""), n.File)
}

// OfLog reports whether the notice is of the audit log's events or of its checkpoints.
func (n Notice) OfLog() bool { return strings.HasPrefix(n.Stream, LogStream) }

func stamp() string { return time.Now().UTC().Format("20060102T150405.000000000Z") }

// Leave stores a new notice, for the processes that use a state folder.
func (n Notice) Leave(state string) error {
	n.V = noticeVersion
	path := filepath.Join(state, DamagedDir, cmp.Or(n.ID, stamp()+"-"+cmp.Or(n.Stream, n.File)))
	text, err := json.Marshal(n)
	if err == nil && n.Lost > 0 {
		err = writeFile(path+lostSuffix, text)
	}
	if err != nil {
		return err
	}
	return writeFile(path+newSuffix, text)
}

// report sets the damaged bytes aside, and leaves a notice.
func (g *Guard) report(n Notice, damaged []byte) error {
	n.ID = stamp() + "-" + n.Stream + "-" + n.File
	path := filepath.Join(g.options.State, DamagedDir, n.ID)
	err := writeFile(path, damaged)
	if err == nil {
		err = n.Leave(g.options.State)
	}
	if err != nil {
		return fmt.Errorf("set aside the damaged %s of stream %s: %w", n.File, n.Stream, err)
	}
	line, message := g.options.Log.Warn(), "mended a damaged file of the broker's store; check the disk"
	if n.Lost > 0 {
		line, message = g.options.Log.Error().Int("lost", n.Lost), "a file of the broker's store is damaged, and no second copy has all that it held"
	}
	line.Str("stream", n.Stream).Str("file", n.File).Str("set_aside", path).Msg(message)
	return nil
}

// SetAside keeps the bytes of a block that NATS is about to cut.
func SetAside(state, stream, path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(state, DamagedDir, stamp()+"-"+stream+"-"+filepath.Base(path)), data)
}

// Unrecorded returns the notices of a state folder that the audit log does not have yet, oldest first.
func Unrecorded(state string) ([]Notice, error) { return notices(state, newSuffix) }

// Losses returns the notices of losses that nobody has accepted, oldest first.
func Losses(state string) ([]Notice, error) { return notices(state, lostSuffix) }

// Settle removes a notice, once it is recorded or its loss accepted. The damaged bytes stay.
func (n Notice) Settle() error { return unlessMissing(os.Remove(n.Path)) }

func notices(state, suffix string) (found []Notice, err error) {
	entries, err := os.ReadDir(filepath.Join(state, DamagedDir))
	for _, entry := range entries {
		id, is := strings.CutSuffix(entry.Name(), suffix)
		if !is {
			continue
		}
		n := Notice{ID: id, Path: filepath.Join(state, DamagedDir, entry.Name())}
		text, err := os.ReadFile(n.Path)
		switch {
		case errors.Is(err, os.ErrNotExist): // another process has settled it
		case err != nil:
			return nil, err
		case json.Unmarshal(text, &n) != nil || n.V != noticeVersion:
			return nil, fmt.Errorf("%s is damaged, or was written by a later Scrim; read it, and then delete it or upgrade", n.Path)
		default:
			found = append(found, n)
		}
	}
	return found, unlessMissing(err)
}
