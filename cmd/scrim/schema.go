package main

import (
	"github.com/spf13/cobra"

	"scrim/adapters/config"
)

func schemaCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print the configuration's JSON Schema, for editors", GroupID: groupStart, Args: cobra.NoArgs,
		Example: "  scrim schema > scrim.schema.json",
		RunE: func(*cobra.Command, []string) error {
			schema, err := config.Schema()
			if err == nil {
				_, err = a.out.Write(schema)
			}
			return err
		},
	}
}
