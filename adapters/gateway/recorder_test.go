package gateway

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"scrim/audit/event"
)

// nextWindow moves the fake clock of a synctest bubble on.
func nextWindow() {
	time.Sleep(floodWindow)
	synctest.Wait()
}

func TestFloodsAreCountedAndNoneIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBackend()
		r := newRecorder(b, zerolog.Nop())
		flood := func(count int) {
			for range count {
				r.record(event.Unauthenticated, "")
			}
		}
		flood(1000)
		equal(t, "events at once", b.stored(), floodAfter)
		r.record(event.MalformedRequest, "alice")
		equal(t, "events, with one of another kind", b.stored(), floodAfter+1)
		nextWindow()
		equal(t, "events after a window", b.stored(), floodAfter+2)
		equal(t, "requests that they stand for", len(b.refused(t)), 1001)

		flood(500)
		equal(t, "events while the flood lasts", b.stored(), 0)
		nextWindow()
		nextWindow()
		flood(1)
		equal(t, "events after a quiet window", b.stored(), 2)

		flood(100)
		r.close()
		equal(t, "requests after closing", len(b.refused(t)), 601)
	})
}

func TestRefusalsWaitForTheLogToComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBackend()
		r := newRecorder(b, zerolog.Nop())
		defer r.close()
		b.setUnwritable(true)
		r.record(event.SessionMismatch, "bob")
		r.record(event.SessionMismatch, "bob")
		nextWindow()
		b.setUnwritable(false)
		nextWindow()
		equal(t, "events", b.refused(t), slices.Repeat([]string{"SESSION_MISMATCH bob"}, 2))
	})
}
