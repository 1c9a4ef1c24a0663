package broker

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/rs/zerolog"
)

const (
	maxReplicas        = 5 // the most that JetStream allows
	defaultMaxInFlight = 1024
)

// Config is the broker section of the configuration file. The zero value means
// the embedded server.
type Config struct {
	URL      string `yaml:"url" doc:"An outside NATS server, or several with commas between them."`
	Replicas int    `yaml:"replicas" doc:"How many servers hold each stream (default 1)."`

	Credentials string `yaml:"credentials" path:"true" doc:"A NATS .creds file."`
	User        string `yaml:"user" doc:"The user to sign in as."`
	Password    string `yaml:"password" doc:"The user's password."`
	Token       string `yaml:"token" doc:"A token to sign in with."`
	TLS         TLS    `yaml:"tls" doc:"A private certificate authority, and a client certificate."`

	Monitor          []string `yaml:"monitor" doc:"Each server's monitoring URL, where Scrim checks that it syncs every write."`
	AssumeSyncAlways bool     `yaml:"assume-sync-always" doc:"In place of monitor, the operator's word that the servers sync every write."`

	Keyring     string `yaml:"keyring" path:"true" doc:"The keyring's file, when it is not in the state folder."`
	Copy        string `yaml:"copy" path:"true" doc:"A folder, best on another disk, for the second copy of the embedded broker's store. Default: copy in the state folder."`
	MaxInFlight int    `yaml:"max-in-flight" doc:"How many calls one gateway lets in at once (default 1024)."`
}

// TLS names PEM files. Setting any of them makes TLS a requirement.
type TLS struct {
	CA   string `yaml:"ca" path:"true" doc:"The authority that signed the server's certificate."`
	Cert string `yaml:"cert" path:"true" doc:"Scrim's client certificate."`
	Key  string `yaml:"key" path:"true" doc:"The key of the client certificate."`
}

// Options are what Open needs.
type Options struct {
	State  string // the state folder
	Config Config
	Log    zerolog.Logger
	// ShareLanes lets processes on an embedded server work on each other's
	// calls, as they always do on an outside one. A process that runs only some
	// of the stages needs it.
	ShareLanes bool
}

// KeyringPath returns the keyring's file, for a state folder.
func (c Config) KeyringPath(state string) string {
	return cmp.Or(c.Keyring, filepath.Join(state, KeyringFile))
}

// Validate reports settings that contradict each other.
func (c Config) Validate() error {
	switch {
	case c.Replicas < 0 || c.Replicas > maxReplicas:
		return fmt.Errorf("broker.replicas must be from 1 to %d", maxReplicas)
	case c.MaxInFlight < 0:
		return errors.New("broker.max-in-flight must be positive")
	case (c.TLS.Cert == "") != (c.TLS.Key == ""):
		return errors.New("broker.tls needs cert and key together")
	case c.Password != "" && c.User == "":
		return errors.New("broker.password needs broker.user")
	case c.URL != "" && c.Copy != "":
		return errors.New("broker.copy is only for the embedded broker: remove it, and give an outside one replicas")
	case c.URL == "" && (c.Replicas > 1 || c.Credentials+c.User+c.Token != "" || c.TLS != TLS{} || len(c.Monitor) > 0):
		return errors.New("broker has settings for an outside server but no url: add it, or remove them to use the embedded one")
	}
	return nil
}
