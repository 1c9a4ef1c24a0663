package operator

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
	"scrim/broker"
	"scrim/pipeline/model/approval"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/state/cases"
)

// How long a request has to be approved and collected.
const (
	DefaultLifetime = 24 * time.Hour
	MaxLifetime     = 7 * 24 * time.Hour
)

const (
	requestVersion = 1
	requestsKept   = 30 * 24 * time.Hour // the audit log keeps their steps for good
	// resendTime is how long the form that collected an answer gets it again. After a double click the browser drops the first reply.
	resendTime = time.Minute
)

var (
	requestFlow  = approval.Flow{approval.Approve, approval.Reject, approval.Collect, approval.Cancel, approval.Revoke}
	requestID    = regexp.MustCompile(`^REQ-[A-Z2-7]{12}$`)
	errNoRequest = refuse(event.NotFound, "there is no such request; scrim reidentify list shows them")
	errFormat    = fmt.Errorf("a stored request is not of version %d: upgrade Scrim", requestVersion)
)

// A Reidentification is a request for the real ids behind some pseudonyms.
type Reidentification struct {
	ID        string          `json:"requestId"`
	State     approval.State  `json:"state"`
	Case      string          `json:"case"`
	Requester string          `json:"requester"`
	Count     int             `json:"count"` // of its pseudonyms
	Created   time.Time       `json:"created"`
	Expires   time.Time       `json:"expires"`
	History   []approval.Step `json:"history"`

	// Only ShowRequest fills these in.
	Reason     string   `json:"reason,omitempty"`
	Pseudonyms []string `json:"pseudonyms,omitempty"`
}

// A stored request never holds the answer, and its question dies with the case.
type stored struct {
	Version int              `json:"v"`
	Request Reidentification `json:"request"`
	Sealed  []byte           `json:"sealed"`         // a sealedQuestion
	Form    string           `json:"form,omitempty"` // of its last step; see Actor
}

type sealedQuestion struct {
	Reason  string   `json:"reason"`
	Handles []string `json:"handles"`
	Text    string   `json:"text,omitempty"` // if it is short enough to keep
}

func decodeRequest(value []byte) (s stored, err error) {
	if json.Unmarshal(value, &s) != nil || s.Version != requestVersion {
		return s, errFormat
	}
	if r := &s.Request; len(requestFlow.From(r.State)) > 0 && !time.Now().Before(r.Expires) {
		r.State = approval.Expired
	}
	return s, nil
}

func (o *Operator) bucket(ctx context.Context) (*broker.Bucket, error) {
	if bucket := o.requests.Load(); bucket != nil {
		return bucket, nil
	}
	bucket, err := o.parts.Broker.Bucket(ctx, broker.BucketConfig{Name: "SCRIM_REIDENTIFY", TTL: requestsKept})
	o.requests.Store(bucket)
	return bucket, err
}

// Ask opens a request, which lapses unless it is approved and collected within lifetime.
func (o *Operator) Ask(ctx context.Context, who Actor, q Question, lifetime time.Duration) (Reidentification, error) {
	return do(ctx, o, who, "reidentify.request", requesters, func(a *act) (Reidentification, error) {
		if lifetime <= 0 || lifetime > MaxLifetime {
			return Reidentification{}, refuse(event.InvalidArguments, "a request must expire within %d days", MaxLifetime/(24*time.Hour))
		}
		if strings.TrimSpace(q.Reason) == "" {
			return Reidentification{}, refuse(event.InvalidArguments, "give a reason, for the approver to read")
		}
		asked := step("request", who)
		expires := time.Now().UTC().Add(lifetime).Truncate(time.Millisecond)
		r := Reidentification{State: approval.Open, Expires: expires, History: []approval.Step{asked}}
		_, err := o.file(ctx, a, q, &r)
		return r, err
	})
}

// Reidentify answers a question at once, for the system user alone: a second
// person could not stop someone who can read the keyring. It is kept among the
// requests, as collected.
func (o *Operator) Reidentify(ctx context.Context, who Actor, q Question) (Answer, error) {
	return do(ctx, o, who, "reidentify.alone", requesters, func(a *act) (Answer, error) {
		if !who.keyholder {
			return Answer{}, refuse(SecondPerson, "with a token, use scrim reidentify request, for a second person to approve")
		}
		taken := step("alone", who)
		return o.file(ctx, a, q, &Reidentification{State: approval.Collected, Expires: taken.Time, History: []approval.Step{taken}})
	})
}

// file completes a request from its question and first step, then records and stores it.
func (o *Operator) file(ctx context.Context, a *act, q Question, r *Reidentification) (Answer, error) {
	c, handles, err := o.readQuestion(ctx, a, q)
	if err != nil {
		return Answer{}, err
	}
	answer, err := resolve(ctx, a, c, handles)
	if err != nil {
		return Answer{}, err
	}
	r.ID, r.Case, r.Count = "REQ-"+rand.Text()[:12], answer.Case, len(handles)
	r.Requester, r.Created = r.History[0].By, r.History[0].Time
	a.note("request", r.ID)
	question := sealedQuestion{Reason: strings.ToValidUTF8(q.Reason, "\uFFFD"), Handles: handles}
	if r.State == approval.Open && len(q.Text) <= maxRequestText {
		question.Text = strings.ToValidUTF8(q.Text, "\uFFFD")
	}
	value, err := encodeRequest(c, *r, question)
	if err != nil {
		return Answer{}, err
	}
	bucket, err := o.bucket(ctx)
	if err != nil {
		return Answer{}, err
	}
	if err := a.record(ctx); err != nil {
		return Answer{}, err
	}
	_, err = bucket.Create(ctx, r.ID, value)
	return answer, err
}

func encodeRequest(c *cases.Case, r Reidentification, q sealedQuestion) ([]byte, error) {
	plain, err := json.Marshal(q)
	if err != nil {
		return nil, errFormat
	}
	sealed, err := c.Seal([]byte(r.ID), plain)
	if err != nil {
		return nil, err
	}
	return json.Marshal(stored{Version: requestVersion, Request: r, Sealed: sealed})
}

func step(action string, who Actor) approval.Step {
	return approval.Step{Time: time.Now().UTC().Truncate(time.Second), Action: action, By: who.Principal}
}

// Requests lists the requests of the last thirty days, newest first: all for an
// approver, and their own for anyone else. Those of erased cases are left out.
func (o *Operator) Requests(ctx context.Context, who Actor) ([]Reidentification, error) {
	return do(ctx, o, who, "reidentify.list", eitherSide, func(*act) ([]Reidentification, error) {
		bucket, err := o.bucket(ctx)
		if err != nil {
			return nil, err
		}
		byID := map[string]Reidentification{}
		err = bucket.Each(ctx, "*", func(entry broker.Entry) error {
			s, err := decodeRequest(entry.Value)
			if err != nil || !o.sees(who, s.Request) {
				return err
			}
			c, err := o.parts.Cases.Lookup(ctx, s.Request.Case)
			if err == nil && !c.Info().Erased() {
				byID[s.Request.ID] = s.Request
			}
			return err
		})
		return slices.SortedFunc(maps.Values(byID), func(a, b Reidentification) int {
			return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.ID, b.ID))
		}), err
	})
}

func (o *Operator) sees(who Actor, r Reidentification) bool {
	return r.Requester == who.Principal || o.Can(who, policy.ApproveReidentification)
}

// An opened request is one with its case and question.
type opened struct {
	Reidentification
	in       *cases.Case
	question sealedQuestion
	form     string
}

func (o *Operator) openRequest(ctx context.Context, a *act, who Actor, id string) (r opened, err error) {
	if id = strings.ToUpper(strings.TrimSpace(id)); !requestID.MatchString(id) {
		return r, errNoRequest
	}
	bucket, err := o.bucket(ctx)
	if err != nil {
		return r, err
	}
	entry, err := bucket.Get(ctx, id)
	if errors.Is(err, broker.ErrNotFound) {
		return r, errNoRequest
	} else if err != nil {
		return r, err
	}
	s, err := decodeRequest(entry.Value)
	if err != nil {
		return r, err
	}
	if a.note("request", id); !o.sees(who, s.Request) {
		return r, errNoRequest
	}
	r.Reidentification, r.form = s.Request, s.Form
	if r.in, err = o.liveCase(ctx, a, r.Case); err != nil {
		return r, err
	}
	plain, err := r.in.Unseal([]byte(id), s.Sealed)
	if err == nil && json.Unmarshal(plain, &r.question) != nil {
		err = errFormat
	}
	return r, err
}

// ShowRequest returns a request with its reason and pseudonyms, and records that they were seen.
func (o *Operator) ShowRequest(ctx context.Context, who Actor, id string) (Reidentification, error) {
	return do(ctx, o, who, "reidentify.show", eitherSide, func(a *act) (Reidentification, error) {
		r, err := o.openRequest(ctx, a, who, id)
		if err != nil {
			return Reidentification{}, err
		}
		r.Reason = r.question.Reason
		for _, handle := range r.question.Handles {
			r.Pseudonyms = append(r.Pseudonyms, spelled(handle))
		}
		return r.Reidentification, a.record(ctx)
	})
}

// Decide approves or rejects a request, or revokes an approval that has not been used. The approver does not see the answer.
func (o *Operator) Decide(ctx context.Context, who Actor, id string, action approval.Action) (Reidentification, error) {
	if action != approval.Approve && action != approval.Reject && action != approval.Revoke {
		action = "" // which no request allows
	}
	return o.takeStep(ctx, who, id, action, approvers)
}

// Cancel ends the actor's own request, unless they have collected its answer.
func (o *Operator) Cancel(ctx context.Context, who Actor, id string) (Reidentification, error) {
	return o.takeStep(ctx, who, id, approval.Cancel, requesters)
}

func (o *Operator) takeStep(
	ctx context.Context, who Actor, id string, action approval.Action, needs []policy.Capability,
) (Reidentification, error) {
	return do(ctx, o, who, actionName("reidentify", action), needs, func(a *act) (Reidentification, error) {
		r, err := o.openRequest(ctx, a, who, id)
		if err != nil {
			return Reidentification{}, err
		}
		return o.moveRequest(ctx, a, who, r.Reidentification, action)
	})
}

// Collect gives the requester the answer to an approved request, once.
func (o *Operator) Collect(ctx context.Context, who Actor, id string) (Answer, error) {
	return do(ctx, o, who, "reidentify.collect", requesters, func(a *act) (Answer, error) {
		r, err := o.openRequest(ctx, a, who, id)
		if err != nil {
			return Answer{}, err
		}
		// Looked up first, so that a failure does not use the approval up.
		answer, err := resolve(ctx, a, r.in, r.question.Handles)
		resent := r.justCollectedBy(who)
		if err == nil && !resent {
			err = requestFlow.Check(r.State, approval.Collect, r.Requester, who.Principal)
		}
		if err == nil {
			err = o.revealApproved(ctx, who, r, &answer)
		}
		switch {
		case err != nil:
		case resent:
			a.note("resent", "the same form was sent twice")
			err = a.record(ctx)
		default:
			_, err = o.moveRequest(ctx, a, who, r.Reidentification, approval.Collect)
		}
		return answer, err
	})
}

func (r opened) justCollectedBy(who Actor) bool {
	last := r.History[len(r.History)-1]
	return r.State == approval.Collected && who.Form != "" && who.Form == r.form && who.Principal == r.Requester &&
		time.Since(last.Time) < resendTime
}

func (o *Operator) moveRequest(
	ctx context.Context, a *act, who Actor, r Reidentification, action approval.Action,
) (Reidentification, error) {
	if err := requestFlow.Check(r.State, action, r.Requester, who.Principal); err != nil {
		return r, err
	}
	bucket, err := o.bucket(ctx)
	if err != nil {
		return r, err
	}
	if err := a.record(ctx); err != nil {
		return r, err
	}
	_, err = bucket.Change(ctx, r.ID, func(value []byte) ([]byte, error) {
		s, err := decodeRequest(value)
		if err == nil {
			err = requestFlow.Check(s.Request.State, action, r.Requester, who.Principal)
		}
		if err != nil {
			return nil, err
		}
		s.Request.State, s.Request.History = action.Result(), append(s.Request.History, step(string(action), who))
		r, s.Form = s.Request, who.Form
		return json.Marshal(s)
	})
	return r, err
}
