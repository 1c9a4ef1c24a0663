package broker

import (
	"errors"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

// The errors that callers tell apart, with errors.Is. None holds any data.
var (
	// ErrDown means that the broker cannot be reached, or lost the call. A write
	// that fails with it may still have been stored.
	ErrDown = errors.New("the broker is unavailable")
	// ErrTimeout means that a call's deadline passed before its answer came.
	ErrTimeout = errors.New("the call was not answered in time")
	// ErrFull means that too many calls are in flight. Nothing was sent.
	ErrFull = errors.New("too many calls are in flight")
	// ErrTooLarge means that a body is longer than MaxBody, or a stored value
	// longer than the broker's message limit.
	ErrTooLarge = errors.New("the message is too large for the broker")
	// ErrNoWorker means that nothing serves one of a lane's stages.
	ErrNoWorker = errors.New("no worker serves a stage")
	// ErrDiskFull means that the embedded store's disk is down to its floor.
	ErrDiskFull = errors.New("the state folder's disk is nearly full")
	// ErrCannotWrite means that the embedded store's disk has no room at all, or has failed a write.
	ErrCannotWrite = errors.New("the embedded broker cannot write")
	// ErrDamaged means that a stream has lost messages which could not be mended.
	ErrDamaged = errors.New("stored state is damaged")
	// ErrUnsafe means that a setting of the server or a stream would break a promise.
	ErrUnsafe = errors.New("unsafe broker settings")
	// ErrDenied means that the broker's user lacks a permission.
	ErrDenied = errors.New("the broker does not let this user do that")
	// ErrNotFound means that a key has no value.
	ErrNotFound = errors.New("no such key")
	// ErrConflict means that another writer changed a key first.
	ErrConflict = errors.New("the key was changed by another writer")
)

// hasCode reports whether JetStream refused a request with one of some codes.
func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, api.ErrorCode)
}
