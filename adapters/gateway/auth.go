package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"scrim/adapters/identity"
	"scrim/audit/event"
	"scrim/pipeline/model/policy"
)

const (
	metadataPath = "/.well-known/oauth-protected-resource"
	maxCaseBytes = 256
)

var wrongScope = refused(event.InsufficientScope, http.StatusForbidden,
	"A token with the scope "+identity.RevealScope+" is needed at /reveal and /conceal, and is refused at /mcp.")

// authenticate returns who makes the request. With a refusal, the caller has a
// principal if a genuine token named one.
func (e *endpoint) authenticate(w http.ResponseWriter, r *http.Request) (policy.Caller, *refusal) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		e.challenge(w, r, "")
		return policy.Caller{}, noToken
	}
	verified, err := e.verifier.Verify(r.Context(), strings.TrimSpace(token))
	caller := verified.Caller
	if err != nil {
		return caller, e.rejectToken(w, r, err)
	}
	if verified.Reveals != e.reveals {
		e.challenge(w, r, "insufficient_scope")
		return caller, wrongScope
	}

	for _, name := range sessionHeaders {
		for _, session := range r.Header[name] {
			if session == "" {
				continue
			}
			switch err := e.verifier.CheckSession(session, caller.Principal); {
			case errors.Is(err, identity.ErrOtherUser):
				return caller, otherSession
			case err != nil:
				return caller, unknownSession
			}
		}
	}

	if chosen := r.Header[caseHeader]; chosen != nil {
		if len(chosen) > 1 || len(chosen[0]) > maxCaseBytes || !utf8.ValidString(chosen[0]) {
			return caller, badCase
		}
		if chosen[0] != "" && chosen[0] != caller.Case {
			caller.Case, caller.CaseChosen = chosen[0], true
		}
	}
	return caller, nil
}

func (e *endpoint) rejectToken(w http.ResponseWriter, r *http.Request, err error) *refusal {
	switch {
	case errors.Is(err, identity.ErrProviderDown):
		e.providerWarning.Do(func() { e.log.Warn().Err(err).Msg("tokens cannot be verified") })
		w.Header().Set("Retry-After", "5")
		return refused(event.Unauthenticated, http.StatusServiceUnavailable, identity.ErrProviderDown.Error())
	case errors.Is(err, identity.ErrScope):
		e.challenge(w, r, "insufficient_scope")
		return refused(event.InsufficientScope, http.StatusForbidden, err.Error())
	}
	e.challenge(w, r, "invalid_token")
	return refused(event.Unauthenticated, http.StatusUnauthorized, err.Error())
}

func (e *endpoint) scope() string {
	if e.reveals {
		return identity.RevealScope
	}
	return e.verifier.Scope()
}

// challenge tells a client where to learn how to get a token (RFC 6750, RFC 9728).
func (e *endpoint) challenge(w http.ResponseWriter, r *http.Request, reason string) {
	metadata := e.site.endpoint(r)
	metadata.Path = metadataPath + metadata.Path
	value := fmt.Sprintf("Bearer resource_metadata=%q, scope=%q", metadata.String(), e.scope())
	if reason != "" {
		value += fmt.Sprintf(", error=%q", reason)
	}
	w.Header().Set("WWW-Authenticate", value)
}

// serveMetadata serves the protected-resource metadata of RFC 9728.
func (e *endpoint) serveMetadata(w http.ResponseWriter, r *http.Request) {
	if !e.site.answersTo(r) {
		e.refuse(w, "", badHost)
		return
	}
	resource := e.site.endpoint(r)
	if suffix := strings.TrimPrefix(r.URL.Path, metadataPath); suffix != "" && suffix != endpointPath && suffix != resource.Path {
		http.NotFound(w, r)
		return
	}
	if allowOrigin(w, r, "*") {
		return
	}
	document := struct {
		Resource string   `json:"resource"`
		Name     string   `json:"resource_name"`
		Servers  []string `json:"authorization_servers,omitempty"`
		Scopes   []string `json:"scopes_supported"`
		Methods  []string `json:"bearer_methods_supported"`
	}{Resource: resource.String(), Name: "Scrim", Scopes: []string{e.verifier.Scope()}, Methods: []string{"header"}}
	if issuer := e.verifier.Issuer(r.Context()); issuer != "" {
		document.Servers = []string{issuer}
	}
	body, _ := json.Marshal(document) // a URL's text and the configuration's always encode
	writeJSON(w, http.StatusOK, body)
}
