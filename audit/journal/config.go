package journal

import (
	"errors"
	"net/url"
	"time"
)

const defaultCheckpointInterval = 10 * time.Second

// Config is the audit section of the configuration file. The zero value is safe.
type Config struct {
	CheckpointInterval time.Duration     `yaml:"checkpoint-interval" doc:"The longest that an event waits for a signature while Scrim runs. Default: 10s."`
	CheckpointFile     string            `yaml:"checkpoint-file" path:"true" doc:"Where the latest checkpoint is kept outside the broker's store. Default: checkpoint.txt in the state folder."`
	CheckpointURL      string            `yaml:"checkpoint-url" doc:"A URL that is sent each new checkpoint by POST, to keep it out of the operator's reach."`
	CheckpointHeaders  map[string]string `yaml:"checkpoint-headers" doc:"Headers for those requests, such as Authorization."`
	MinFreeMiB         uint32            `yaml:"min-free-mib" doc:"Refuse calls while the embedded store's disk has less free space than this. Default and least: 64."`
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
