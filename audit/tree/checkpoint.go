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

// lossSuffix, with the count, ends the origin by which witnesses know a log that has recorded losses.
const lossSuffix = "/loss-"

// WitnessedOrigin returns the name by which witnesses know the checkpoint's log. A loss starts another history,
// which they would refuse for ever under the old name, so it starts a new log for them.
func (c Checkpoint) WitnessedOrigin() string {
	if c.Losses == 0 {
		return c.Origin
	}
	return c.Origin + lossSuffix + strconv.Itoa(c.Losses)
}

// ForWitness returns c signed as witnesses take it: under its WitnessedOrigin, and with no line after the root.
func (s *Signer) ForWitness(c Checkpoint) (Checkpoint, error) {
	renamed, err := s.Renamed(c.WitnessedOrigin())
	if err != nil {
		return c, err
	}
	signer, err := renamed.Signer(s.private...)
	if err != nil {
		return c, err
	}
	signed, err := signer.SignNote(Checkpoint{Origin: renamed.origin, Size: c.Size, Root: c.Root}.text())
	c.Note = string(signed)
	return c, err
}

// Open checks and reads a signed checkpoint, also one that ForWitness returned.
func (k *Keys) Open(signed string) (Checkpoint, error) {
	origin, _, _ := strings.Cut(signed, "\n")
	count, afterLoss := strings.CutPrefix(origin, k.origin+lossSuffix)
	if !afterLoss {
		return k.open(signed)
	}
	renamed, err := k.Renamed(origin)
	if err != nil {
		return Checkpoint{}, ErrMalformed
	}
	c, err := renamed.open(signed)
	if err != nil {
		return c, err
	}
	plain := c.Losses == 0
	c.Origin = k.origin
	if c.Losses, _ = strconv.Atoi(count); !plain || c.Losses < 0 || c.WitnessedOrigin() != origin {
		return Checkpoint{}, ErrMalformed
	}
	return c, nil
}

func (k *Keys) open(signed string) (Checkpoint, error) {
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
