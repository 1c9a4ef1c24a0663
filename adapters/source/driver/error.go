package driver

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"syscall"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// An Error holds no value, id, host or credential.
type Error struct {
	error
	// Local says that the source is working, and the fault lies in one request,
	// record or declaration. Such an error never opens the circuit breaker.
	Local bool
}

func (e *Error) Unwrap() error { return e.error }

// Downf reports a source that is failing. The arguments must be safe to log.
func Downf(format string, args ...any) error { return &Error{error: fmt.Errorf(format, args...)} }

// Localf reports a fault that says nothing of the source's health. The
// arguments must be safe to log.
func Localf(format string, args ...any) error {
	return &Error{error: fmt.Errorf(format, args...), Local: true}
}

// ErrPosition refuses to continue a search from a place that it did not give.
var ErrPosition = Localf("the position belongs to another search; start this one again")

// IsLocal reports whether err is an Error that leaves the source healthy.
func IsLocal(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Local
}

// Errors whose own text is safe.
var (
	localErrors = []error{
		context.Canceled, query.ErrTooManyRows, query.ErrSearchUnsupported, query.ErrOverLimit,
		record.ErrSyntax, record.ErrDuplicateKey, record.ErrTooDeep,
	}
	downErrors = []error{context.DeadlineExceeded, fs.ErrNotExist, fs.ErrPermission}
)

// Explain turns any error into an Error. Libraries quote values and hosts, so
// the text of an error that it does not know is dropped.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	for _, known := range localErrors {
		if errors.Is(err, known) {
			return &Error{error: known, Local: true}
		}
	}
	for _, known := range downErrors {
		if errors.Is(err, known) {
			return &Error{error: known}
		}
	}
	if e, ok := errors.AsType[syscall.Errno](err); ok {
		return Downf("%w", e)
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return Downf("the host name does not resolve")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return Downf("the source's certificate is not trusted, has expired or is for another name; for a private authority, set tls.ca")
	}
	if e, ok := errors.AsType[*net.OpError](err); ok && e.Op == "remote error" {
		return Downf("the source refused the TLS handshake (%w); check tls.cert and tls.key", e.Err)
	}
	if e, ok := errors.AsType[net.Error](err); ok && e.Timeout() {
		return &Error{error: context.DeadlineExceeded}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return Downf("the source closed the connection")
	}
	return Downf("the exchange with the source failed (%T; its text is withheld, as it may quote data)", err)
}
