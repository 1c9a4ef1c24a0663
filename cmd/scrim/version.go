package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"scrim/adapters/node"
)

func versionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			build := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{node.Version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if a.json {
				return a.printJSON(build)
			}
			_, err := fmt.Fprintf(a.out, "scrim %s (%s, %s)\n", build.Version, build.Go, build.Platform)
			return err
		},
	}
}
