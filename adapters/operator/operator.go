// Package operator is what people do to Scrim, from the command line and the
// console alike. Each action checks who acts, and one that changes anything or
// shows a real value is in the audit log before it does. So is every refusal.
package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"scrim/audit/event"
	"scrim/audit/index"
	"scrim/audit/journal"
	"scrim/broker"
	"scrim/pipeline"
	"scrim/pipeline/model/approval"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/task"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/state/oversight"
	"scrim/pipeline/state/taskstore"
)

// Parts are the stores that actions work on. Whoever opened them closes them.
type Parts struct {
	Broker   *broker.Broker
	Journal  *journal.Journal
	Cases    *cases.Store
	Overseer *oversight.Overseer
	Tasks    *taskstore.Store
	Policy   func() *policy.Policy // the one in force
	// Read returns what the sources hold of each subject, or why they cannot be opened.
	Read func(ctx context.Context, e *policy.Entity, ids []string) ([]task.Reading, error)
	Call Call
	// LocalCaller returns whose roles the system user takes in a call.
	LocalCaller func() (policy.Caller, error)
}

// A Call sends a request through the five stages, or says why they cannot run.
type Call func(context.Context, pipeline.ClientCall) (pipeline.Reply, error)

// An Operator takes actions. It is safe for concurrent use, and needs no closing.
type Operator struct {
	parts    Parts
	index    *index.Index
	requests atomic.Pointer[broker.Bucket] // opened on first use
}

// New returns an operator. It does no I/O.
func New(parts Parts) *Operator {
	return &Operator{parts: parts, index: index.Open(parts.Broker, parts.Journal.Tolerant())}
}

// An Actor is who takes an action, as verified credentials say.
type Actor struct {
	Principal string
	Roles     []string
	// Purpose, Case and Claims matter only to reveal and conceal, which are calls.
	Purpose, Case string
	Claims        map[string][]string
	// Form, if set, names the form that asks for the action. It is the same when the form is sent twice, and is no secret.
	Form string

	keyholder bool
}

// ActorOf returns the person whom a verified token names.
func ActorOf(c policy.Caller) Actor {
	return Actor{Principal: c.Principal, Roles: c.Roles, Purpose: c.Purpose, Case: c.Case, Claims: c.Claims}
}

// SystemUser returns the user who runs this process. They can read the keyring,
// so no capability is asked of them. Never act as them for a remote request.
func SystemUser() Actor {
	name := "uid-" + strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		name = cmp.Or(u.Username, name)
	}
	return Actor{Principal: name, keyholder: true}
}

// Can reports whether an actor holds a capability.
func (o *Operator) Can(who Actor, c policy.Capability) bool {
	return who.keyholder || o.parts.Policy().Can(who.Roles, c)
}

// The codes of refusals that only people meet.
const (
	NotPermitted  event.Code = "NOT_PERMITTED"
	SecondPerson  event.Code = "SECOND_PERSON_NEEDED"
	WrongState    event.Code = "WRONG_STATE"
	SourceChanged event.Code = "SOURCE_CHANGED"
	CaseErased    event.Code = "CASE_ERASED"
	CaseExists    event.Code = "CASE_EXISTS"
)

// A Refusal is an action that was turned down, and recorded as such. Any other
// error means that it could not be carried out. The message holds no data.
type Refusal struct {
	Code    event.Code `json:"code"`
	Message string     `json:"message"`
}

func (r *Refusal) Error() string { return string(r.Code) + ": " + r.Message }

func refuse(code event.Code, format string, args ...any) error {
	return &Refusal{code, fmt.Sprintf(format, args...)}
}

var refusals = []struct {
	err  error
	code event.Code
	next string
}{
	{cases.ErrNoCase, event.NotFound, "; scrim case list shows them all"},
	{cases.ErrErased, CaseErased, ", and its name cannot be used again"},
	{task.ErrNotFound, event.NotFound, "; scrim task list shows the open ones"},
	{task.ErrStandIn, event.InvalidArguments, ""},
	{approval.ErrState, WrongState, ""},
	{approval.ErrOwn, SecondPerson, ""},
	{approval.ErrRequester, NotPermitted, ""},
}

func asRefusal(err error) (*Refusal, bool) {
	for _, known := range refusals {
		if errors.Is(err, known.err) {
			return &Refusal{known.code, err.Error() + known.next}, true
		}
	}
	return errors.AsType[*Refusal](err)
}

// An act is one action under way. What is put in it goes into the log, so a name
// that somebody typed is put in only once it is known to name something.
type act struct {
	*event.Event
	journal  *journal.Journal
	recorded bool
}

func (a *act) note(key, value string) {
	if value != "" {
		a.Action.Details[key] = value
	}
}

// record stores the act's event. It comes after the checks and before the effect.
func (a *act) record(ctx context.Context) error {
	err := a.journal.Append(ctx, a.Event)
	a.recorded = err == nil
	return err
}

// fail records a refusal, and the failure of an effect that was recorded as about
// to happen. It returns the error for the caller.
func (a *act) fail(ctx context.Context, err error) error {
	e := *a.Event
	e.Outcome, e.Code = event.Abandoned, event.Internal
	refusal, refused := asRefusal(err)
	if refused {
		e.Outcome, e.Code, err = event.Refused, refusal.Code, refusal
	}
	if a.recorded {
		a.note("corrects", e.Call)
		e.Call = event.NewID()
	} else if !refused {
		return err
	}
	if unrecorded := a.journal.Append(context.WithoutCancel(ctx), &e); unrecorded != nil {
		return fmt.Errorf("%s; and %w", err.Error(), unrecorded)
	}
	return err
}

const bySystemUser = "system user"

// do runs an action for an actor who holds one of the capabilities.
func do[T any](ctx context.Context, o *Operator, who Actor, name event.Action, needs []policy.Capability, run func(*act) (T, error)) (result T, err error) {
	a := &act{Event: event.NewAction(who.Principal, name, map[string]string{"by": "token"}), journal: o.parts.Journal}
	if a.Roles = who.Roles; who.keyholder {
		a.note("by", bySystemUser)
	}
	var names []string
	for _, c := range needs {
		if !o.Can(who, c) {
			names = append(names, string(c))
		}
	}
	if len(names) == len(needs) {
		return result, a.fail(ctx, refuse(NotPermitted, "this needs a role with %s", strings.Join(names, " or ")))
	}
	done, err := run(a)
	if err != nil {
		return result, a.fail(ctx, err)
	}
	return done, nil
}

// Who may take which actions.
var (
	operators  = []policy.Capability{policy.Operate}
	overseers  = []policy.Capability{policy.Operate, policy.ViewAudit}
	stewards   = []policy.Capability{policy.StewardTasks}
	requesters = []policy.Capability{policy.RequestReidentification}
	approvers  = []policy.Capability{policy.ApproveReidentification}
	eitherSide = []policy.Capability{policy.RequestReidentification, policy.ApproveReidentification}
	auditors   = []policy.Capability{policy.ViewAudit}
)

// RefuseToken records a token that was not accepted, and returns the refusal.
func (o *Operator) RefuseToken(ctx context.Context, why error) error {
	a := &act{Event: event.NewAction("", "token.presented", nil), journal: o.parts.Journal}
	return a.fail(ctx, refuse(event.Unauthenticated, "%v", why))
}

const maxName = 256

// checkNames refuses what cannot be the name of a case or principal.
func checkNames(what string, names ...string) error {
	for _, name := range names {
		if name == "" || name != strings.TrimSpace(name) || len(name) > maxName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
			return refuse(event.InvalidArguments, "the name of a %s is 1 to %d bytes of text on one line, with no space at either end", what, maxName)
		}
	}
	return nil
}
