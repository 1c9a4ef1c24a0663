package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/broker"
)

const (
	// actionTime is how long a form's action can take, and how long a second sending waits for the first.
	actionTime  = time.Minute
	outcomePoll = 50 * time.Millisecond

	outcomeVersion = 1
)

// An outcome is where a form's action leads when it has succeeded, and what that page then says.
type outcome struct {
	Path   string     `json:"path"`
	Notice noticeName `json:"notice"`
}

// A sending is the stored state of a form that was sent. It has no outcome while its action is under way.
type sending struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time"`
	Outcome *outcome  `json:"outcome,omitzero"`
}

var errStillSending = &problem{http.StatusConflict, "That form was already sent",
	"Its first sending has not finished. Load the page again to see whether it took effect."}

// once makes a form safe to send twice, also to two replicas. Each page gives its forms a new id. The first
// sending of an id with given content takes the action, and a later one waits for it and goes where it led.
// Only a success that leads to another page is remembered: after anything else, the action is tried again.
func once(serve func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		// A second click makes the browser drop the first request, which must not stop its action half-way.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(v.r.Context()), actionTime)
		defer cancel()
		request := v.r
		defer func() { v.r = request }()
		if v.r = v.r.WithContext(ctx); v.field("form-id") == "" { // sent by a script, not from a page
			return serve(v)
		}
		v.who.Form = v.sessions.derive("sending", v.session+" "+v.r.URL.RequestURI()+" "+v.r.PostForm.Encode())
		bucket, err := v.sessions.bucket(ctx)
		if err != nil {
			return err
		}
		earlier, err := claimForm(ctx, bucket, v.who.Form)
		switch {
		case err != nil:
			return err
		case earlier == nil:
			defer v.settleForm(bucket)
			return serve(v)
		case time.Since(earlier.Time) > actionTime: // what its notice said may no longer hold
			earlier.Outcome.Notice = sentBefore
		}
		return v.finish(*earlier.Outcome)
	}
}

// claimForm returns the earlier sending of a form once that has an outcome, or nil if the caller is to take the action.
func claimForm(ctx context.Context, bucket *broker.Bucket, key string) (*sending, error) {
	for {
		if _, err := bucket.Create(ctx, key, encodeSending(nil)); !errors.Is(err, broker.ErrConflict) {
			return nil, err
		}
		var earlier sending
		entry, err := bucket.Get(ctx, key)
		if err == nil && json.Unmarshal(entry.Value, &earlier) == nil && earlier.Version == outcomeVersion && earlier.Outcome != nil {
			return &earlier, nil
		}
		if !broker.Wait(ctx, outcomePoll) {
			return nil, errStillSending
		}
	}
}

func encodeSending(o *outcome) []byte {
	value, _ := json.Marshal(sending{outcomeVersion, time.Now(), o}) // a path is escaped, so this cannot fail
	return value
}

// settleForm stores the outcome of a claimed form or, if it has none, gives the claim up.
func (v *visit) settleForm(bucket *broker.Bucket) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(v.r.Context()), actionTime)
	defer cancel()
	var err error
	if v.outcome == nil {
		err = bucket.Delete(ctx, v.who.Form, 0)
	} else {
		_, err = bucket.Change(ctx, v.who.Form, func([]byte) ([]byte, error) { return encodeSending(v.outcome), nil })
	}
	if err != nil {
		v.log.Warn().Err(err).Msg("the outcome of a console form was not stored")
	}
}

// conclude ends a form's action. It goes on to the outcome or, after an error, shows
// the form's page again, with the reason and with what was entered.
func (v *visit) conclude(err error, o outcome, again func() error) error {
	if err == nil {
		return v.finish(o)
	}
	v.objection = v.explain(err)
	return again()
}

func (v *visit) finish(o outcome) error {
	v.outcome = &o
	v.leaveNotice(o)
	return v.redirect(o.Path)
}

// A question asks a person to confirm a form, which is then sent again with the same content.
type question struct {
	Consequences []string
	Button       string
	Fields       url.Values
}

func (v *visit) confirmed() bool { return v.field("confirmed") == "yes" }

func (v *visit) askToConfirm(title, button string, consequences ...string) error {
	fields := url.Values{"confirmed": {"yes"}}
	for name, values := range v.r.PostForm {
		if name != "form-key" && name != "form-id" {
			fields[name] = values
		}
	}
	return v.render("confirm", title, question{consequences, button, fields})
}
