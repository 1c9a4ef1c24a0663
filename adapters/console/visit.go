package console

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"scrim/adapters/identity"
	"scrim/adapters/operator"
	"scrim/audit/event"
	"scrim/pipeline/model/policy"
)

// maxForm leaves room for an agent's whole answer in a re-identification request.
const maxForm = 8 << 20

// Nothing is cached, framed, or fetched from anywhere else.
var headers = map[string]string{
	"Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin",
	"X-Content-Type-Options":       "nosniff",
}

var crossOrigin http.CrossOriginProtection

// A visit is one request.
type visit struct {
	*site
	w       http.ResponseWriter
	r       *http.Request
	route   route
	origin  url.URL
	who     operator.Actor // empty until signed in
	session string         // empty for a bearer token
	// mayReveal says that the token is one that no agent can use.
	mayReveal bool
	// objection is why a form was turned down, to be shown on the page that has it.
	objection *problem
	since     string   // the start of the period that the page counts, as the list of calls takes it
	outcome   *outcome // of a form whose action succeeded
}

// A problem is what a person is told when something cannot be done. It holds no data.
type problem struct {
	status       int
	Title, Cause string
}

func (p *problem) Error() string { return p.Title + ": " + p.Cause }

var (
	errNoPage = &problem{http.StatusNotFound, "There is no such page", "Check the address, or choose a page from the menu."}
	errForged = &problem{http.StatusForbidden, "The form was not accepted",
		"It did not come from this console, or from your current session. Load the page again and repeat the step."}
	errAction = badInput(errors.New("that is not one of the page's actions; load the page again"))
)

func badInput(err error) *problem {
	return &problem{http.StatusBadRequest, "Check what you entered", sentence(err.Error())}
}

func (s *site) handle(w http.ResponseWriter, r *http.Request, route route) {
	for name, value := range headers {
		w.Header().Set(name, value)
	}
	origin, ours := s.HostCheck.Admit(r)
	if !ours {
		http.Error(w, "Scrim does not answer to this host name. Add it to allowed-hosts, or set public-url.", http.StatusForbidden)
		return
	}
	v := &visit{site: s, w: w, r: r, route: route, origin: origin}
	err := v.admit()
	if err == nil {
		err = route.serve(v)
	}
	switch {
	case err == nil || r.Context().Err() != nil:
	case errors.Is(err, errSignedOut):
		v.askToSignIn()
	default:
		v.objection = v.explain(err)
		if err := v.render("problem", v.objection.Title, nil); err != nil {
			http.Error(w, v.objection.Error(), v.objection.status)
		}
	}
}

// admit checks where a request comes from, who sends it, and that they may.
func (v *visit) admit() error {
	if crossOrigin.Check(v.r) != nil {
		v.HostCheck.Refuse(event.OriginRefused, "")
		return errForged
	}
	limit := int64(64 << 10)
	if v.route.need != nil {
		if err := v.authenticate(); err != nil {
			return err
		}
		limit = maxForm
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, limit)
	if v.r.ParseForm() != nil {
		return badInput(fmt.Errorf("the form is malformed, or longer than %d KiB", limit>>10))
	}
	if v.route.need == nil {
		return nil
	}
	if v.session != "" {
		if err := v.checkFormKey(); err != nil {
			return err
		}
	}
	return v.require(v.route.need)
}

// checkFormKey refuses a form that was not served to this session.
func (v *visit) checkFormKey() error {
	if v.r.Method == post && subtle.ConstantTimeCompare([]byte(v.r.PostForm.Get("form-key")), []byte(v.formKey())) == 0 {
		v.HostCheck.Refuse(event.SessionMismatch, v.who.Principal)
		return errForged
	}
	return nil
}

func (v *visit) formKey() string { return v.sessions.derive("form", v.session) }

func (v *visit) holds(n need) bool {
	return slices.ContainsFunc(n, func(c policy.Capability) bool { return v.Operator.Can(v.who, c) })
}

// require records and returns a refusal, unless the person holds one of the capabilities.
func (v *visit) require(n need) error {
	if v.holds(n) {
		return nil
	}
	v.record("console.page", operator.NotPermitted, map[string]string{"page": v.route.method + " " + root + v.route.path})
	return &problem{http.StatusForbidden, "Your roles do not allow this",
		fmt.Sprintf("It needs a role with %s. Ask whoever runs Scrim for one, then sign in again.", strings.Join(texts(n), " or "))}
}

// record goes on when the log cannot be written, since that is when people need to look.
func (v *visit) record(name event.Action, refusal event.Code, details map[string]string) {
	e := event.NewAction(v.who.Principal, name, details)
	if e.Roles = v.who.Roles; refusal != "" {
		e.Outcome, e.Code = event.Refused, refusal
	}
	if err := v.journal.Append(v.r.Context(), e); err != nil {
		v.log.Warn().Err(err).Str("action", string(name)).Msg("a console event was not recorded")
	}
}

var refusalStatus = map[event.Code]int{
	operator.NotPermitted: http.StatusForbidden, operator.SecondPerson: http.StatusForbidden,
	event.NotFound: http.StatusNotFound, event.InvalidArguments: http.StatusBadRequest,
	operator.WrongState: http.StatusConflict, operator.SourceChanged: http.StatusConflict, operator.CaseErased: http.StatusGone,
	event.UnknownEntity: http.StatusNotFound, event.SourcesUnavailable: http.StatusServiceUnavailable,
}

func (v *visit) explain(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if refusal, ok := errors.AsType[*operator.Refusal](err); ok && refusalStatus[refusal.Code] != 0 {
		return &problem{refusalStatus[refusal.Code], words(refusal.Code), sentence(refusal.Message)}
	}
	v.log.Error().Err(err).Str("page", v.route.path).Msg("a console page failed")
	cause := "Try again shortly. If it goes on, tell whoever runs Scrim: its log has the cause."
	if v.who.Principal != "" || errors.Is(err, identity.ErrProviderDown) {
		cause = sentence(err.Error()) + " " + cause
	}
	return &problem{http.StatusServiceUnavailable, "Scrim could not do that", cause}
}

// field returns what was entered in a form or query, without space at its ends.
func (v *visit) field(name string) string { return strings.TrimSpace(v.r.Form.Get(name)) }

func (v *visit) redirect(path string) error {
	http.Redirect(v.w, v.r, v.base()+path, http.StatusSeeOther)
	return nil
}

// home leads to the person's first page, which for a steward is the inbox.
func (v *visit) home() error {
	if v.holds(stewarding) && !v.holds(auditing) {
		return v.redirect("inbox")
	}
	return v.redirect(v.menu()[0].Path)
}

func (v *visit) menu() []section {
	return slices.DeleteFunc(slices.Clone(sections), func(s section) bool { return !v.holds(s.need) })
}
