package identity

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"

	"scrim/broker/keyring"
	"scrim/pipeline/model/policy"
)

// Only Scrim verifies the built-in issuer's tokens, so one secret serves both ends.
const (
	builtinIssuer    = "urn:scrim:issuer"
	builtinAlgorithm = jose.HS256
)

// tokenSecret returns the secret of the token key that keyID names, if the ring still has it.
func tokenSecret(keys *keyring.Ring, keyID string) ([]byte, bool) {
	var id keyring.ID
	if id.UnmarshalText([]byte(keyID)) != nil {
		return nil, false
	}
	key, err := keys.ByID(keyring.Tokens, id)
	if err != nil {
		return nil, false
	}
	return key.Secret(), true
}

// Issue returns a token of the built-in issuer for caller.
func Issue(cfg Config, keys *keyring.Ring, caller policy.Caller, lifetime time.Duration) (string, error) {
	switch {
	case cfg.Issuer != "":
		return "", errors.New("auth.issuer is set, so only that provider's tokens are accepted: get one from it, or remove the key")
	case caller.Principal == "":
		return "", errors.New("a token needs a principal")
	case lifetime < time.Second:
		return "", errors.New("a token must last a second or more")
	}
	cfg = cfg.withDefaults()
	now := time.Now()
	payload := map[string]any{
		"iss": builtinIssuer, "aud": cfg.Audience, "scope": cfg.Scope,
		"iat": now.Unix(), "exp": now.Add(lifetime).Round(time.Second).Unix(),
		"sub": caller.Principal, cfg.Claims.Principal: caller.Principal, cfg.Claims.Roles: caller.Roles,
	}
	for name, value := range map[string]string{cfg.Claims.Purpose: caller.Purpose, cfg.Claims.Case: caller.Case} {
		if value != "" {
			payload[name] = value
		}
	}
	for name, values := range caller.Claims {
		if _, taken := payload[name]; taken || name == "nbf" {
			return "", fmt.Errorf("the claim %q is one that the issuer sets itself", name)
		}
		payload[name] = values
	}
	text, err := json.Marshal(payload, json.Deterministic(true))
	if err != nil {
		return "", errors.New("a token's claims must be UTF-8 text")
	}

	current, err := keys.Current(keyring.Tokens)
	if err != nil {
		return "", err
	}
	options := new(jose.SignerOptions).WithType("at+jwt").WithHeader("kid", current.ID.String())
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: builtinAlgorithm, Key: current.Secret()}, options)
	if err != nil {
		return "", err
	}
	signed, err := signer.Sign(text)
	if err != nil {
		return "", err
	}
	return signed.CompactSerialize()
}
