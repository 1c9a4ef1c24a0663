package broker

import (
	"context"
	"errors"
	"fmt"
)

// A server answers a request that the account may not make with no reply, and
// tells the connection instead. So a denial ends every request under way, and
// Retry blames only one that is denied several times running.

const maxDenials = 3

func (l *link) denied(err error) {
	l.denial.send(fmt.Errorf("%w: %w; sign in as a user that may, such as the operator", ErrDenied, err))
}

// untilDenied returns a context that also ends at the next denial.
func (l *link) untilDenied(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	happened := l.denial.next()
	stop := context.AfterFunc(happened, func() { cancel(context.Cause(happened)) })
	return ctx, func() { stop(); cancel(nil) }
}

// deniedOr returns the denial that made a request fail with err, or else err.
func deniedOr(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, ErrDenied) {
		return cause
	}
	return err
}
