package broker

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/nats-io/nats.go/jetstream"
)

// streamsNeeded is how many streams an account must allow. Some are made only on first use.
const streamsNeeded = 16

// JetStream's codes for a limit that was reached.
const (
	accountFull    jetstream.ErrorCode = 10002
	tooManyStreams jetstream.ErrorCode = 10027
	tooManyPending jetstream.ErrorCode = 10121
)

var errMaxBytesRequired = errors.New("turn off the NATS account's max_bytes_required: " +
	"a stream with a size limit would drop old audit events, or refuse new ones")

// remedies says what to change for each limit.
var remedies = map[jetstream.ErrorCode]string{
	accountFull:    "raise the NATS account's max_mem or, if it is the disk that is used up, max_file",
	10023:          "raise the NATS server's max_memory_store or, if it is the disk that is used up, max_file_store",
	10026:          "raise the NATS account's max_consumers: each configuration in use needs five, and each process a few more",
	tooManyStreams: fmt.Sprintf("raise the NATS account's max_streams: Scrim needs %d of its own", streamsNeeded),
	10028:          "raise the NATS account's max_mem, or the server's max_memory_store",
	10047:          "raise the NATS account's max_file, or the server's max_file_store",
	10113:          errMaxBytesRequired.Error(),
	10120:          "give the NATS account limits for the tier of broker.replicas",
}

// withRemedy adds the setting to change, if err says that a limit was reached.
func withRemedy(err error) error {
	api, ok := errors.AsType[*jetstream.APIError](err)
	if !ok || remedies[api.ErrorCode] == "" {
		return err
	}
	return fmt.Errorf("%w; %s", err, remedies[api.ErrorCode])
}

// checkAccount refuses limits under which Scrim cannot work, and warns of those under which some calls would fail.
// It runs once, when a process first has to do with calls.
func (b *Broker) checkAccount() error {
	if b.Embedded() {
		return nil
	}
	ctx := b.link.life
	var info *jetstream.AccountInfo
	unknown := b.attempt(ctx, ctx, func(ctx context.Context) (err error) {
		info, err = b.js.AccountInfo(ctx)
		return err
	})
	if unknown != nil {
		return nil //nolint:nilerr // a user need not be allowed to ask, and each limit is also named when it is reached
	}
	limits, copies := info.Limits, int64(b.Replicas())
	if tier, ok := info.Tiers[fmt.Sprint("R", b.Replicas())]; ok {
		limits, copies = tier.Limits, 1 // a tier's limit counts each message once
	}
	if limits.MaxBytesRequired {
		return errMaxBytesRequired
	}
	if limits.MaxStreams > 0 && limits.MaxStreams < streamsNeeded {
		b.log.Warn().Int("max_streams", limits.MaxStreams).Msg(remedies[tooManyStreams])
	}
	copies *= 2 // a body is freed only once the next stage's is stored
	if limits.MaxMemory > 0 && limits.MaxMemory/copies < MaxBody {
		b.longestFrame = int(limits.MaxMemory / copies)
		b.log.Warn().Int64("max_mem", limits.MaxMemory).Int64("needed", copies*MaxBody).Int("largest_result", b.longestFrame).
			Msg("raise the NATS account's max_mem, or large results will be refused")
	}
	return nil
}

// fits returns ErrTooLarge for a frame that the account's memory could never pass on.
func (b *Broker) fits(frame []byte) error {
	if b.longestFrame == 0 || len(frame) <= b.longestFrame {
		return nil
	}
	b.limitWarning.Do(func() {
		b.log.Warn().Int("bytes", len(frame)).Msg("a result was refused for its size; raise the NATS account's max_mem")
	})
	return ErrTooLarge
}

// refusal turns a failure to store a frame into ErrFull or ErrDown.
func (b *Broker) refusal(err error) error {
	if err == nil || errors.Is(err, ErrDown) {
		return err
	}
	api, ok := errors.AsType[*jetstream.APIError](err)
	if ok && (api.Code == http.StatusServiceUnavailable || remedies[api.ErrorCode] != "") {
		b.limitWarning.Do(func() { b.log.Warn().Err(withRemedy(err)).Msg("the broker has no room for a call") })
		return fmt.Errorf("%w: %w", ErrFull, err)
	}
	return fmt.Errorf("%w: %w", ErrDown, err)
}
