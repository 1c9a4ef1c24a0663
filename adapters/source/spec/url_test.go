package spec_test

import (
	"strings"
	"testing"

	"scrim/adapters/source/spec"
)

func TestNoPartOfAPasswordBecomesTheHost(t *testing.T) {
	for given, want := range map[string]string{
		"postgres://u:p@ss@host/db":              "postgres://u:p%40ss@host/db",
		"postgresql://u:p@s?s#é %41@host?x=1":    "postgres://u:p%40s%3Fs%23%C3%A9%20%41@host?x=1",
		"jdbc:mariadb://host/db?password=p@s/s":  "mysql://host/db?password=p%40s/s",
		"postgres://host?user=me@corp":           "postgres://host?user=me%40corp",
		"host=h password=p@ss":                   "host=h password=p@ss",
		"postgres://u:p@ss/word@host/db":         "",
		"mysql://u:p@ss/word?x=1@host/db":        "",
		"postgres://u:1234/word@host/db?x=1&y=2": "",
	} {
		if _, got, err := spec.DatabaseURL(given); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: %s, %v", given, got, err)
		}
	}
	for url, refused := range map[string]bool{
		"https://u:p@ss/word@host/": true, "https://u:p@ss#word@host/": true,
		"https://u:p@ss@host/": false, "https://host/users/@me": false, "nats://u:p@a/,nats://u:p@b": false,
	} {
		err := spec.Config{Type: spec.NATS, URL: url}.Validate()
		if (err != nil) != refused || refused && strings.Contains(err.Error(), "word@") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
