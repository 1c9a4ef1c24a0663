package main

import (
	"strings"
	"testing"
)

func TestEveryLifetimeFlagTakesTheSameSpans(t *testing.T) {
	for _, path := range []string{"token", "console", "reidentify request"} {
		cmd, _, err := rootCommand().Find(strings.Fields(path))
		if err != nil {
			t.Fatal(err)
		}
		flag := cmd.Flags().Lookup("expires").Value
		for text, want := range map[string]string{"30d": "720h", "7D": "168h", "12h": "12h", "90m": "1h30m0s", "65535d": "1572840h"} {
			if err := flag.Set(text); err != nil || flag.String() != want {
				t.Errorf("%s --expires %s is %s (%v), want %s", path, text, flag, err, want)
			}
		}
		for _, text := range []string{"", "d", "30", "-1d", "1.5d", "65536d", "never", "3M"} {
			if flag.Set(text) == nil {
				t.Errorf("%s --expires %q was taken as %s", path, text, flag)
			}
		}
	}
}
