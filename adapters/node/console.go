package node

import (
	"net/http"

	"scrim/adapters/console"
	"scrim/adapters/gateway"
	"scrim/adapters/identity"
)

// Console returns the web console, which outlives any one configuration. Close
// it before the node.
func (n *Node) Console() *console.Console { return console.New(n.Broker, n.Journal, n.Log) }

// MountConsole adds the console's pages, under this configuration, to the gateway's mux.
func (s *Service) MountConsole(mux *http.ServeMux, c *console.Console, g *gateway.Gateway, verifier *identity.Verifier) {
	c.Mount(mux, console.Settings{
		Policy: s.Policy, Digest: s.Digest, Version: Version(),
		Operator: s.Operator(),
		Verifier: verifier, HostCheck: g.HostCheck(s.Config.Gateway),
	})
}
