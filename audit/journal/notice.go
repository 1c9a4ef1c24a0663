package journal

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"

	"scrim/audit/event"
	"scrim/audit/verify"
	"scrim/broker"
	"scrim/broker/mend"
)

// noticeSubject is followed by a digest of the notice's id, so that each is recorded once however many processes try.
const noticeSubject = writerSubject + "notice-"

// recordNotices puts into the log what the embedded broker's holder has mended, or could not. It reports whether there was any.
func (f *follower) recordNotices(ctx context.Context) (bool, error) {
	if f.noticed {
		return false, nil
	}
	notices, err := mend.Unrecorded(f.broker.StateDir())
	if err != nil {
		return false, err
	}
	for _, n := range notices {
		action, details := event.Mended, map[string]string{"file": n.File}
		if n.Stream != "" {
			details["stream"], details["records"], details["setAside"] = n.Stream, strconv.Itoa(n.Messages), n.ID
		}
		if n.Lost > 0 {
			action, details["lost"] = event.StateLost, strconv.Itoa(n.Lost)
		}
		err := f.appendAlone(ctx, fmt.Sprintf("%s%x", noticeSubject, sha256.Sum256([]byte(n.ID))), 0, event.NewAction("scrim", action, details))
		if err == nil || errors.Is(err, errOvertaken) {
			err = n.Settle()
		}
		if err != nil {
			return false, err
		}
	}
	f.noticed = true
	return len(notices) > 0, nil
}

// lost returns, as a problem, what some streams or else all have lost beyond mending.
func (l *Log) lost(streams ...string) error {
	err := l.broker.Damage(streams...)
	if errors.Is(err, broker.ErrDamaged) {
		return verify.Problemf(verify.Damaged, verify.Nowhere, "%v", err)
	}
	return err
}
