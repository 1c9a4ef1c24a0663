package journal

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"scrim/audit/witness"
)

const defaultCheckpointInterval = 10 * time.Second

// Config is the audit section of the configuration file. The zero value is safe.
type Config struct {
	CheckpointInterval time.Duration    `yaml:"checkpoint-interval" doc:"The longest that an event waits for a signature while Scrim runs. Default: 10s."`
	CheckpointFile     string           `yaml:"checkpoint-file" path:"true" doc:"Where the latest checkpoint is kept outside the broker's store. Default: checkpoint.txt in the state folder."`
	Witnesses          []witness.Config `yaml:"witnesses" doc:"Witnesses that cosign each checkpoint, so that a log which is rolled back or rewritten is found out."`
	MinFreeMiB         uint32           `yaml:"min-free-mib" doc:"Refuse calls while the embedded store's disk has less free space than this. Default and least: 64."`
}

// Validate reports a setting that cannot work.
func (c Config) Validate() error {
	if c.CheckpointInterval < 0 {
		return errors.New("checkpoint-interval must be a positive duration, such as 10s")
	}
	_, err := c.clients()
	return err
}

func (c Config) clients() (all []witness.Client, err error) {
	for i, config := range c.Witnesses {
		client, err := witness.NewClient(config)
		if err == nil && slices.ContainsFunc(all, func(other witness.Client) bool { return other.ID() == client.ID() }) {
			err = errors.New("an earlier one has the same key")
		}
		if err != nil {
			return nil, fmt.Errorf("witness %d: %w", i+1, err)
		}
		all = append(all, client)
	}
	return all, nil
}
