package policy

import (
	"maps"
	"slices"
	"strings"

	"scrim/pipeline/model/wire"
)

// A Caller is who makes a call, as verified credentials say. Nothing in a
// call's arguments can change it.
type Caller struct {
	Principal string
	Roles     []string
	// Purpose may be empty, for the default of one of the roles.
	Purpose string
	// Case may be empty, for a scope that is the principal's alone.
	Case string
	// CaseChosen says that the client, not the credentials, named the case, so
	// the principal must be a member of it.
	CaseChosen bool
	// Claims holds the token claims that row rules refer to, each a list of texts.
	Claims map[string][]string
}

// OwnScope and a principal's name together name the case of their calls that have none.
const OwnScope = "~"

// Scope returns the name of the caller's case.
func (c *Caller) Scope() string {
	if c.Case == "" {
		return OwnScope + c.Principal
	}
	return c.Case
}

// Carry is the layout of a Caller inside a sealed envelope.
func (c *Caller) Carry(codec *wire.Codec) {
	wire.String(codec, &c.Principal)
	wire.List(codec, &c.Roles, wire.String)
	wire.String(codec, &c.Purpose)
	wire.String(codec, &c.Case)
	wire.Bool(codec, &c.CaseChosen)
	if codec.Reading() { // caches are keyed by these, and must not keep the whole envelope
		c.Principal, c.Case = strings.Clone(c.Principal), strings.Clone(c.Case)
	}
	var names []string
	if len(c.Claims) > 0 {
		names = slices.Sorted(maps.Keys(c.Claims))
	}
	wire.List(codec, &names, func(codec *wire.Codec, name *string) {
		wire.String(codec, name)
		values := c.Claims[*name]
		if wire.List(codec, &values, wire.String); codec.Reading() {
			if c.Claims == nil {
				c.Claims = map[string][]string{}
			}
			c.Claims[*name] = values
		}
	})
}
