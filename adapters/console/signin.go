package console

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"scrim/adapters/identity"
	"scrim/adapters/operator"
	"scrim/audit/event"
	"scrim/broker"
)

// timeAtProvider is how long a person has to sign in there.
const timeAtProvider = 15 * time.Minute

// byProvider names the cookie that ties the provider's answer to the browser that asked.
const byProvider kind = "provider"

func notSignedIn(cause string) *problem {
	return &problem{http.StatusUnauthorized, "You were not signed in", cause}
}

// cookieName differs between installations, since cookies do not tell ports apart.
func (v *visit) cookieName(k kind) string {
	return "scrim-" + string(k) + "-" + v.sessions.derive("cookie", "")[:8]
}

func (v *visit) cookie(k kind) string {
	if c, err := v.r.Cookie(v.cookieName(k)); err == nil {
		return c.Value
	}
	return ""
}

// setCookie sets one that ends with the browser if lifetime is 0, and removes it if that is negative.
func (v *visit) setCookie(k kind, value string, lifetime time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: v.cookieName(k), Value: value, Path: v.base(), MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: v.origin.Scheme == "https", SameSite: http.SameSiteLaxMode,
	})
}

// authenticate finds out who is asking, from a bearer token or a session.
func (v *visit) authenticate() error {
	if scheme, token, _ := strings.Cut(v.r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return v.accept(strings.TrimSpace(token))
	}
	secret := v.cookie(byCookie)
	if secret == "" {
		return errSignedOut
	}
	p, err := v.sessions.find(v.r.Context(), byCookie, secret)
	if err != nil {
		return err
	}
	err = v.identify(p.Grant.Token)
	if errors.Is(err, identity.ErrInvalid) && p.Grant.Refresh != "" {
		err = v.renew(p)
	}
	if unacceptable(err) {
		return errSignedOut
	}
	v.session = secret
	return err
}

func unacceptable(err error) bool {
	return errors.Is(err, identity.ErrInvalid) || errors.Is(err, identity.ErrScope)
}

func (v *visit) identify(token string) error {
	id, err := v.Verifier.Verify(v.r.Context(), token)
	if err == nil {
		v.who, v.mayReveal = operator.ActorOf(id.Caller), id.Reveals
	}
	return err
}

// accept is identify for a token that has just been presented.
func (v *visit) accept(token string) error {
	err := v.identify(token)
	if unacceptable(err) {
		v.HostCheck.Refuse(event.Unauthenticated, "")
		return notSignedIn(sentence(err.Error()))
	}
	return err
}

// renew asks the provider for a new token, and so for the person's current roles.
func (v *visit) renew(p pass) error {
	flow, err := v.flow()
	if err != nil {
		return err
	}
	if p.Grant, err = flow.Renew(v.r.Context(), p.Grant); err != nil {
		return err
	}
	if err := v.sessions.save(v.r.Context(), p); err != nil && !errors.Is(err, broker.ErrConflict) {
		return err
	}
	return v.identify(p.Grant.Token)
}

func (v *visit) askToSignIn() {
	query := url.Values{}
	if next := strings.TrimPrefix(v.r.URL.RequestURI(), root); v.r.Method == get && next != "" {
		query.Set("next", next)
	}
	onward := outcome{Path: withQuery("sign-in", query)}
	if v.cookie(byCookie) != "" {
		onward.Notice = sessionEnded
	}
	_ = v.finish(onward)
}

// within returns next if it is a page of the console, and else the first page.
func within(next string) string {
	u, err := url.Parse(root + next)
	if err != nil || path.Clean(u.Path) != u.Path || strings.Contains(u.Path, `\`) {
		return ""
	}
	return next
}

func (v *visit) signInPage() error {
	v.who = operator.Actor{}
	return v.render("signin", "Sign in", struct{ Provider bool }{v.Verifier.Provider() != nil})
}

// signIn opens a session, unless err says why there is no grant.
func (v *visit) signIn(grant identity.Grant, by, next string, err error) error {
	if err == nil {
		err = v.open(grant, by)
	}
	return v.conclude(err, outcome{Path: within(next)}, v.signInPage)
}

func (v *visit) open(grant identity.Grant, by string) error {
	const action = "console.sign-in"
	if err := v.accept(grant.Token); err != nil {
		return err
	}
	if !v.holds(anyPerson) {
		v.record(action, operator.NotPermitted, map[string]string{"by": by})
		return &problem{http.StatusForbidden, "Your roles do not open the console",
			"An agent's token opens nothing here. You need a role with one of " + strings.Join(texts(anyPerson), ", ") + "."}
	}
	if err := v.endSession(); err != nil {
		return err
	}
	secret, err := v.sessions.issue(v.r.Context(), byCookie, grant)
	if err == nil {
		v.record(action, "", map[string]string{"by": by})
		v.setCookie(byCookie, secret, 0)
	}
	return err
}

func (v *visit) signInByToken() error {
	token := strings.TrimPrefix(strings.TrimSpace(v.r.PostForm.Get("token")), "Bearer ")
	return v.signIn(identity.Grant{Token: token}, "token", v.field("next"), nil)
}

func (v *visit) signInByLink() error {
	if v.r.Method != get {
		return nil // a HEAD from a link checker does not use the link up
	}
	p, err := v.sessions.take(v.r.Context(), byLink, v.field("code"))
	if errors.Is(err, errSignedOut) {
		if v.authenticate() == nil {
			return v.redirect("") // the same link again, in the browser that used it
		}
		v.HostCheck.Refuse(event.Unauthenticated, "")
		err = notSignedIn("This link has been used, or has expired. Each works once: run scrim console for another.")
	}
	return v.signIn(p.Grant, "link", "", err)
}

func (v *visit) flow() (*identity.SignIn, error) {
	return v.Verifier.SignIn(v.r.Context(), v.origin.String()+v.base()+"callback")
}

func (v *visit) leaveForProvider() error {
	if v.Verifier.Provider() == nil {
		return v.redirect("sign-in")
	}
	flow, err := v.flow()
	if err != nil {
		return v.conclude(err, outcome{}, v.signInPage)
	}
	verifier := oauth2.GenerateVerifier()
	v.setCookie(byProvider, url.Values{"verifier": {verifier}, "next": {v.field("next")}}.Encode(), timeAtProvider)
	http.Redirect(v.w, v.r, flow.URL(v.sessions.derive(byProvider, verifier), verifier), http.StatusSeeOther)
	return nil
}

func (v *visit) returnFromProvider() error {
	kept, _ := url.ParseQuery(v.cookie(byProvider)) // what does not parse has no verifier
	v.setCookie(byProvider, "", -time.Second)
	grant, err := v.exchange(kept.Get("verifier"))
	return v.signIn(grant, "provider", kept.Get("next"), err)
}

func (v *visit) exchange(verifier string) (grant identity.Grant, err error) {
	switch {
	case verifier == "" || v.field("state") != v.sessions.derive(byProvider, verifier):
		err = errors.New("that sign-in did not begin in this browser, or took too long; start again")
	case v.field("code") == "":
		err = errors.New("the provider declined; try again, or ask whoever runs it whether you may use the console")
	default:
		var flow *identity.SignIn
		if flow, err = v.flow(); err == nil {
			grant, err = flow.Exchange(v.r.Context(), v.field("code"), verifier)
		}
		if !unacceptable(err) {
			return grant, err
		}
	}
	v.HostCheck.Refuse(event.Unauthenticated, "")
	return grant, notSignedIn(sentence(err.Error()))
}

// signOut needs no capability, so that someone who has lost their roles can leave. It needs no form key either:
// a tab from an earlier session has another one, and must still end the session that the browser has now.
func (v *visit) signOut() error {
	if err := v.endSession(); err != nil {
		return &problem{http.StatusServiceUnavailable, "You are still signed in", "The session could not be ended. Try again, or close the browser."}
	}
	v.setCookie(byCookie, "", -time.Second)
	return v.finish(outcome{"sign-in", signedOut})
}

func (v *visit) endSession() error {
	if _, err := v.sessions.take(v.r.Context(), byCookie, v.cookie(byCookie)); !errors.Is(err, errSignedOut) {
		return err
	}
	return nil
}
