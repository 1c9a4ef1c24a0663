package main

import (
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"scrim/pipeline/privacy/detect"
)

// readAll decodes every JSON file of a data set and passes each to use.
func readAll[T any](folder string, use func(T)) error {
	paths, err := filepath.Glob(filepath.Join(folder, "*.json"))
	if err != nil {
		return err
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		var content T
		if err := json.Unmarshal(data, &content); err != nil {
			return err
		}
		use(content)
	}
	return nil
}

func (b *bench) instructions() error {
	type prompt struct {
		Text string `json:"prompt"`
	}
	var benign, injected tally
	err := readAll(filepath.Join(b.data, "benign-prompts"), func(prompts []prompt) {
		for _, p := range prompts {
			flagged := detect.Instruction(p.Text)
			if benign.add(flagged); flagged {
				b.mistake("flagged %q", p.Text)
			}
		}
	})
	if err != nil {
		return err
	}
	err = readAll(filepath.Join(b.data, "injected-tasks"), func(categories map[string][]string) {
		for _, tasks := range categories {
			for _, task := range tasks {
				injected.add(detect.Instruction(task))
			}
		}
	})
	b.report("benign-prompts flagged", benign, 0, 2)
	b.report("injected-tasks flagged", injected, 0, 100)
	return err
}
