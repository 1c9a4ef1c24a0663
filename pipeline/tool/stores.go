package tool

import (
	"context"

	"scrim/audit/event"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/task"
	"scrim/pipeline/privacy/pseudonym"
)

// Stores are the state that operations use.
type Stores struct {
	Tasks Tasks
	Jobs  Jobs
	Index Index
}

// Index knows what was released in each case.
type Index interface {
	// ResolveAll returns what handles stand for in a case, leaving out those that stand for no one thing.
	ResolveAll(ctx context.Context, caseName string, handles []string) (map[string]pseudonym.Entry, error)
}

// Tasks keeps stewardship tasks.
type Tasks interface {
	// Get returns a task by its own id or its draft's, or task.ErrNotFound.
	Get(ctx context.Context, id string) (*task.Task, error)
	// List returns the open tasks, or the closed ones, newest first.
	List(ctx context.Context, closed bool) ([]*task.Task, error)
	// Propose opens the task of a call, unless it has one.
	Propose(ctx context.Context, p task.Proposal) error
}

// Jobs keeps background jobs.
type Jobs interface {
	// Ticket returns one of the caller's jobs in their case, and the zero Ticket if they have no such job.
	Ticket(ctx context.Context, call *engine.Call, id string, withResult bool) (Ticket, error)
	// Cancel ends a job that is still running.
	Cancel(ctx context.Context, id string) error
}

// JobState is how far a background job has come.
type JobState string

// The states.
const (
	JobRunning   JobState = "RUNNING"
	JobDone      JobState = "DONE"
	JobFailed    JobState = "FAILED"
	JobCancelled JobState = "CANCELLED"
)

// A Ticket is the state of a background job.
type Ticket struct {
	ID    string
	State JobState
	Code  event.Code
	// Stale says that the policy or the caller's credentials have changed since it began. It then has no Result.
	Stale bool
	// Result is a reply that has been validated, and Contents what it is made of.
	Result   string
	Contents event.Release
}
