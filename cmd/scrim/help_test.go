package main

import (
	"strings"
	"testing"
)

func TestMessagesListNamesAsASentenceDoes(t *testing.T) {
	for args, want := range map[string]string{
		"keys rotate --help":  "envelopes, wrapping, checkpoints, segments, tokens.",
		"serve --stages none": "gateway, authorize, fetch, correlate, scrub, validate, or signer",
	} {
		var said strings.Builder
		root := rootCommand()
		root.SetOut(&said)
		root.SetArgs(strings.Fields(args))
		if err := root.ExecuteContext(t.Context()); err != nil {
			said.WriteString(err.Error())
		}
		if !strings.Contains(said.String(), want) {
			t.Errorf("%s does not say %q:\n%s", args, want, &said)
		}
	}
}
