package broker

import (
	"cmp"
	"fmt"
	"time"
)

const (
	// spaceFloor is kept free because the server, once a write has failed,
	// refuses that stream until it is restarted, and a prune must be able to write.
	spaceFloor = 64 << 20
	// noSpace is less than one message may need.
	noSpace = 1 << 20
	// spaceFreshFor is short enough that Scrim cannot write the floor away meanwhile.
	spaceFreshFor = 100 * time.Millisecond
)

type spaceReading struct {
	at    time.Time
	floor uint64
	err   error
}

// SetSpaceFloor raises the free space that CheckSpace asks for above 64 MiB.
func (b *Broker) SetSpaceFloor(bytes uint64) { b.floor.Store(bytes) }

// CheckSpace returns ErrDiskFull while the embedded store's disk has less than
// the floor free. It also fails while WriteFailure does.
// It is cheap enough to call before every write.
func (b *Broker) CheckSpace() error {
	if !b.Embedded() {
		return nil
	}
	if err := b.WriteFailure(); err != nil {
		return err
	}
	reading, floor := b.space.Load(), max(b.floor.Load(), spaceFloor)
	if reading == nil || reading.floor != floor || time.Since(reading.at) > spaceFreshFor {
		reading = &spaceReading{at: time.Now(), floor: floor, err: checkSpace(b.StateDir(), floor)}
		b.space.Store(reading)
	}
	return reading.err
}

// WriteFailure fails while a server that runs in this process waits for its disk to take writes again.
func (b *Broker) WriteFailure() error {
	if !b.Embedded() {
		return nil
	}
	return b.member.WriteFailure()
}

// Writable returns ErrCannotWrite while that holds, which is worse than being under the floor.
func (b *Broker) Writable() error {
	if !b.Embedded() {
		return nil
	}
	if err := cmp.Or(b.WriteFailure(), checkSpace(b.StateDir(), noSpace)); err != nil {
		return fmt.Errorf("%w: %w", ErrCannotWrite, err)
	}
	return nil
}

func checkSpace(dir string, floor uint64) error {
	free, err := freeSpace(dir)
	if err != nil {
		return fmt.Errorf("measure the free space in %s: %w", dir, err)
	}
	if free < floor {
		return fmt.Errorf("%w: %s has %d MiB free and needs %d; free some space", ErrDiskFull, dir, free>>20, floor>>20)
	}
	return nil
}
