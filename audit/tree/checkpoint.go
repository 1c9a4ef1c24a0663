package tree

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
)

// A Checkpoint is a tree head whose signature has been checked. The zero value
// stands for none.
type Checkpoint struct {
	Origin string `json:"origin"`
	Size   int64  `json:"size"`
	Root   Hash   `json:"root"`
	// Losses counts the times that the log was rebuilt without events that it
	// once held. Checkpoints that differ in it need not be consistent.
	Losses int `json:"losses,omitzero"`
	// Note is the signed text.
	Note string `json:"note"`
}

func (c Checkpoint) text() string {
	text := fmt.Sprintf("%s\n%d\n%s\n", c.Origin, c.Size, c.Root)
	if c.Losses > 0 {
		text += fmt.Sprintf("losses %d\n", c.Losses)
	}
	return text
}

// Compare orders checkpoints from earlier to later.
func (c Checkpoint) Compare(other Checkpoint) int {
	return cmp.Or(cmp.Compare(c.Losses, other.Losses), cmp.Compare(c.Size, other.Size))
}

// Sign returns the checkpoint of a tree.
func (s *Signer) Sign(f *Frontier, losses int) (Checkpoint, error) {
	c := Checkpoint{Origin: s.origin, Size: f.Size(), Root: f.Root(), Losses: losses}
	signed, err := s.SignNote(c.text())
	c.Note = string(signed)
	return c, err
}

// Open checks and reads a signed checkpoint.
func (k *Keys) Open(signed string) (Checkpoint, error) {
	text, err := k.OpenNote([]byte(signed))
	if err != nil {
		return Checkpoint{}, err
	}
	lines := strings.Split(text, "\n")
	if len(lines) < 4 {
		return Checkpoint{}, ErrMalformed
	}
	// A part that does not parse stays zero, and then the text does not come out the same.
	c := Checkpoint{Origin: k.origin, Note: signed}
	c.Size, _ = strconv.ParseInt(lines[1], 10, 64)
	c.Root, _ = tlog.ParseHash(lines[2])
	c.Losses, _ = strconv.Atoi(strings.TrimPrefix(lines[3], "losses "))
	if c.Size < 0 || c.Losses < 0 || c.text() != text {
		return Checkpoint{}, ErrMalformed
	}
	return c, nil
}
