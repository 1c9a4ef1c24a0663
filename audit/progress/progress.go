// Package progress lets long work say how far it has got to whoever started it, through any callers between them.
package progress

import "context"

// A Status is how far a step has got. The zero value says that the step has ended.
type Status struct {
	Step string
	// Done and Total count events or, with Bytes, bytes. Total is 0 when it is not known.
	Done, Total int64
	Bytes       bool
}

type watcherKey struct{}

// With returns a context in which steps report to watch, on the goroutines that do them.
func With(ctx context.Context, watch func(Status)) context.Context {
	return context.WithValue(ctx, watcherKey{}, watch)
}

// A Step is one part of some work, done by one goroutine. It costs nothing when nobody watches.
type Step struct {
	watch  func(Status)
	status Status
}

// Begin starts a step, named for a person, such as "Verifying".
func Begin(ctx context.Context, name string) *Step {
	watch, _ := ctx.Value(watcherKey{}).(func(Status))
	s := &Step{watch, Status{Step: name}}
	s.Set(0, 0)
	return s
}

// Watched reports whether it is worth finding out a total.
func (s *Step) Watched() bool { return s.watch != nil }

// Set says how much is done, out of how much.
func (s *Step) Set(done, total int64) {
	if s.status.Done, s.status.Total = done, total; s.Watched() {
		s.watch(s.status)
	}
}

// Write counts bytes as done.
func (s *Step) Write(p []byte) (int, error) {
	s.status.Bytes = true
	s.Set(s.status.Done+int64(len(p)), s.status.Total)
	return len(p), nil
}

// End says that the step is over, however far it got.
func (s *Step) End() {
	if s.Watched() {
		s.watch(Status{})
	}
}
