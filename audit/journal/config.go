package journal

import (
	"errors"
	"net/url"
	"time"
)

const defaultCheckpointInterval = 10 * time.Second

// Config is the audit section of the configuration file. The zero value is safe.
type Config struct {
	// CheckpointInterval is the longest that an event waits for a signature
	// while Scrim runs; 10 seconds when left out.
	CheckpointInterval time.Duration `yaml:"checkpoint-interval"`
	// CheckpointFile is where the latest checkpoint is kept outside the broker's
	// store; checkpoint.txt in the state folder when left out.
	CheckpointFile string `yaml:"checkpoint-file" path:"true"`
	// CheckpointURL is sent each new checkpoint by POST, with CheckpointHeaders.
	CheckpointURL     string            `yaml:"checkpoint-url"`
	CheckpointHeaders map[string]string `yaml:"checkpoint-headers"`
	// MinFreeMiB is the free space on the embedded store's disk under which calls
	// are refused. It can only raise the broker's own floor of 64.
	MinFreeMiB uint32 `yaml:"min-free-mib"`
}

// Validate reports a setting that cannot work.
func (c Config) Validate() error {
	if c.CheckpointInterval < 0 {
		return errors.New("checkpoint-interval must be a positive duration, such as 10s")
	}
	if c.CheckpointURL == "" {
		if len(c.CheckpointHeaders) > 0 {
			return errors.New("checkpoint-headers needs a checkpoint-url")
		}
		return nil
	}
	if u, err := url.Parse(c.CheckpointURL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("checkpoint-url must start with https:// or http:// and name a host")
	}
	return nil
}
