package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var reference = regexp.MustCompile(`\$?\$\{[^{}]*\}`)

// expand replaces ${NAME} with an environment variable and ${file:PATH} with a
// file's content, less its last line break. $${…} stands for ${…} itself. What
// is put in is never read for references or as YAML.
func expand(text, dir string) (string, error) {
	var failure error
	expanded := reference.ReplaceAllStringFunc(text, func(ref string) string {
		if ref[1] == '$' {
			return ref[1:]
		}
		name := ref[len("${") : len(ref)-len("}")]
		if path, ok := strings.CutPrefix(name, "file:"); ok {
			if !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			content, err := os.ReadFile(path)
			failure = errors.Join(failure, err)
			return strings.TrimRight(string(content), "\r\n")
		}
		value, ok := os.LookupEnv(name)
		if !ok {
			failure = errors.Join(failure, fmt.Errorf("the environment variable %s is not set", name))
		}
		return value
	})
	return expanded, failure
}
