package policy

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
