package index

import (
	"archive/zip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/s2"

	"scrim/audit/event"
)

// The parts of a block. Its file is a zip archive, for the directory and the checksums.
const (
	headPart = "head.json"
	// rowsPart has a Call a line, for each that ended in the block, in that order. In a file it is compressed.
	rowsPart = "rows.s2"
	// timesPart has when each row's call began. Each Facet has a column too.
	timesPart = "times"
	// repeatsPart is a column with the Count of the rows that have one.
	repeatsPart = "repeats"
	// repliesPart is a column that gives each row whose caller got a reply a place in contentsPart.
	repliesPart  = "replies"
	contentsPart = "contents.json"
	// latePart lists the replies that passed when their call had its row already, or had begun before the retained log.
	latePart = "late.json"
	// actionsPart has an operator's event a line.
	actionsPart = "actions.jsonl"
	// idsPart has the hash of each call id in the block.
	idsPart = "ids"
	// eventsPart has the distinct fingerprints of the events, each with its call's origin.
	eventsPart = "events"
	// begunPart lists the calls that began before the block and have an event in it, and openPart those under way at its end.
	begunPart = "begun.json"
	openPart  = "open.json"
	// keysPart names the counters. The parts named after resolutions hold their tallies.
	keysPart = "keys.json"
)

// A head is the part of a block that stays in memory.
type head struct {
	First, End int64
	// No event of the block, and no start of a call that ended in it, is outside these.
	Earliest, Latest time.Time
	Policies         policies
	Terms            terms
	Names            Names
	// How many rowsPart, latePart and actionsPart have.
	Rows, Late, Actions int
}

// A block describes a run of events. It never changes.
type block struct {
	head
	path  string            // when it is in a file
	parts map[string][]byte // when it is not
}

// unreadable reports a file of the index that must be built again.
type unreadable struct {
	path string
	err  error
}

func (u *unreadable) Error() string {
	return fmt.Sprintf("read the log's index (its folder can be deleted): %s: %v", u.path, u.err)
}

func loadBlock(path string) (*block, error) {
	b := &block{path: path}
	parts, err := b.read(headPart)
	if err != nil {
		return nil, err
	}
	return b, json.Unmarshal(parts[0], &b.head)
}

func (b *block) read(names ...string) ([][]byte, error) {
	parts := make([][]byte, len(names))
	if b.path == "" {
		for i, name := range names {
			parts[i] = b.parts[name]
		}
		return parts, nil
	}
	archive, err := zip.OpenReader(b.path)
	if err != nil {
		return nil, &unreadable{b.path, err}
	}
	defer archive.Close()
	for i, name := range names {
		if parts[i], err = fs.ReadFile(archive, name); err == nil && name == rowsPart {
			parts[i], err = s2.Decode(nil, parts[i])
		}
		if err != nil {
			return nil, &unreadable{b.path, err}
		}
	}
	return parts, nil
}

// decode reads a part that is JSON.
func (b *block) decode(name string, into any) error {
	parts, err := b.read(name)
	if err == nil && json.Unmarshal(parts[0], into) != nil {
		err = &unreadable{b.path, event.ErrMalformed}
	}
	return err
}

// calls reads a part that is a list of calls.
func (b *block) calls(name string) (calls []Call, err error) {
	err = b.decode(name, &calls)
	return calls, err
}

// saved returns the block as a file, or as it is when the file cannot be written.
func (b *block) saved(path string) *block {
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return b
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "draft")
	if err != nil {
		return b
	}
	if errors.Join(b.write(draft), draft.Close()) != nil || os.Rename(draft.Name(), path) != nil {
		_ = os.Remove(draft.Name())
		return b
	}
	return &block{head: b.head, path: path}
}

func (b *block) write(w io.Writer) error {
	archive := zip.NewWriter(w)
	for name, data := range b.parts {
		if name == rowsPart {
			data = s2.Encode(nil, data)
		}
		part, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		if err == nil {
			_, err = part.Write(data)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

// word returns the i-th number of a part that is a list of them.
func word(part []byte, i int) uint64 { return binary.LittleEndian.Uint64(part[8*i:]) }

// holds reports whether a list has a number that equals value under mask.
func (b *block) holds(name string, value, mask uint64) (bool, error) {
	parts, err := b.read(name)
	if err != nil {
		return false, err
	}
	for i := range len(parts[0]) / 8 {
		if word(parts[0], i)&mask == value {
			return true, nil
		}
	}
	return false, nil
}
