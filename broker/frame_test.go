package broker

import (
	"bytes"
	"testing"
	"time"

	"scrim/broker/envelope"
)

// FuzzEnvelope checks that a frame opens to what was sealed, and that nothing
// else opens: not other bytes, not the frame with damage, not on another subject.
func FuzzEnvelope(f *testing.F) {
	f.Add("scrim.call.a.fetch", "c1", int64(1), []byte("body"), []byte{0, 1})
	f.Add("", "", int64(-1), []byte{}, append(make([]byte, fixedPrefix-1), 200))
	sealer := envelope.Under(make([]byte, 32))
	f.Fuzz(func(t *testing.T, subject, call string, deadline int64, body, noise []byte) {
		want := heading{call: call[:min(len(call), maxCallID)], deadline: time.Unix(0, deadline), asker: [8]byte{7}}
		frame, err := sealFrame(sealer, subject, want, body)
		if err != nil {
			t.Fatal(err)
		}
		damaged := bytes.Clone(frame)
		for i := range min(len(noise), len(damaged)) {
			damaged[i] ^= noise[i]
		}
		for _, other := range [][]byte{bytes.Clone(noise), damaged, append(bytes.Clone(frame), noise...)} {
			if bytes.Equal(other, frame) {
				continue
			}
			if _, _, err := openFrame(sealer, subject, other); err == nil {
				t.Fatal("bytes that were not sealed open")
			}
		}
		if _, _, err := openFrame(sealer, subject+"x", bytes.Clone(frame)); err == nil {
			t.Fatal("it opens on another subject")
		}
		if got, opened, err := openFrame(sealer, subject, frame); err != nil || got != want || !bytes.Equal(opened, body) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}
