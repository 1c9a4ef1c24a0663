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
	// URL names an outside server, or several with commas between them.
	URL string `yaml:"url"`
	// Replicas is how many servers hold each stream; 1 when left out.
	Replicas int `yaml:"replicas"`

	// Credentials is a NATS .creds file. User with Password, and Token, are the
	// other ways to sign in.
	Credentials string `yaml:"credentials" path:"true"`
	User        string `yaml:"user"`
	Password    string `yaml:"password"`
	Token       string `yaml:"token"`
	TLS         TLS    `yaml:"tls"`

	// Monitor lists each server's monitoring URL, where Scrim checks that it
	// syncs every write.
	Monitor []string `yaml:"monitor"`
	// AssumeSyncAlways is the operator's word for it instead.
	AssumeSyncAlways bool `yaml:"assume-sync-always"`

	// Keyring is the keyring's file, when it is not in the state folder.
	Keyring string `yaml:"keyring" path:"true"`
	// MaxInFlight is how many calls one gateway lets in at once; 1024 when left out.
	MaxInFlight int `yaml:"max-in-flight"`
}

// TLS names PEM files. Setting any of them makes TLS a requirement.
type TLS struct {
	CA   string `yaml:"ca" path:"true"`
	Cert string `yaml:"cert" path:"true"`
	Key  string `yaml:"key" path:"true"`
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
	case c.URL == "" && (c.Replicas > 1 || c.Credentials+c.User+c.Token != "" || c.TLS != TLS{} || len(c.Monitor) > 0):
		return errors.New("broker has settings for an outside server but no url: add it, or remove them to use the embedded one")
	}
	return nil
}
