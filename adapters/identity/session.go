package identity

import (
	"crypto/hmac"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"strings"
)

// A session id is "s1.NONCE.MAC". It holds no state and grants nothing: any
// replica can tell from it alone whether it was given to a principal.
const sessionPrefix = "s1."

// The errors of CheckSession.
var (
	ErrUnknownSession = errors.New("the session id is not one of Scrim's")
	ErrOtherUser      = errors.New("the session id was not given to this principal")
)

// NewSession returns a fresh session id that is bound to principal.
func (v *Verifier) NewSession(principal string) string {
	nonce := rand.Text()
	return sessionPrefix + nonce + "." + v.sessionMAC(nonce, principal)
}

// CheckSession returns nil if id was given to principal.
func (v *Verifier) CheckSession(id, principal string) error {
	rest, versioned := strings.CutPrefix(id, sessionPrefix)
	nonce, mac, whole := strings.Cut(rest, ".")
	switch {
	case !versioned || !whole:
		return ErrUnknownSession
	case !hmac.Equal([]byte(mac), []byte(v.sessionMAC(nonce, principal))):
		return ErrOtherUser
	}
	return nil
}

// sessionMAC binds a session to a principal. It uses the keyring's digest key, which is never rotated, so sessions outlast a
// rotation.
func (v *Verifier) sessionMAC(nonce, principal string) string {
	sum := v.keys.Digest("session", []byte(nonce+"."+principal))
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}
