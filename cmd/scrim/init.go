package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"scrim/adapters/survey/draft"
)

// clientSettings is what a desktop MCP client needs to start Scrim.
type clientSettings struct {
	Servers map[string]clientServer `json:"mcpServers"`
}

type clientServer struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

func initCommand(a *app) *cobra.Command {
	var options draft.Options
	cmd := &cobra.Command{
		Use: "init SOURCE...", Short: "Draft a configuration from your databases, files and APIs", GroupID: groupStart,
		Long: "Reads each file, and each table's definition and a sample of its rows, and writes a configuration that works as it is.\n" +
			"It prints the settings for a desktop MCP client. It never overwrites a file.\n\n" +
			"A SOURCE is a postgres://, mysql:// or mariadb:// URL, a SQLite database, a .csv, .tsv, .jsonl or .xlsx file,\n" +
			"or an OpenAPI 3 document, by its file or URL.",
		Example: "  scrim init postgres://reader@db.example/shop customers.csv",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("name at least one source, as in\n%s", cmd.Example)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			program, err := os.Executable()
			if err != nil {
				return err
			}
			options.Path = a.configPath
			result, err := draft.Write(cmd.Context(), args, options)
			if err != nil {
				return err
			}
			client := clientSettings{map[string]clientServer{"scrim": {program, []string{"stdio", "--config", result.Config}}}}
			if a.json {
				return a.printJSON(struct {
					*draft.Result
					Client clientSettings `json:"client"`
				}{result, client})
			}
			a.printWritten(result, cmd.Flags().Changed("config"))
			return a.printJSON(client)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&options.Schemas, "schema", nil, "draft only these schemas, as `NAMES` or globs with commas between them")
	flags.StringSliceVar(&options.Tables, "tables", nil, "draft only these tables, views or sheets, as `NAMES` or globs such as order_* or sales.*")
	flags.StringSliceVar(&options.Exclude, "exclude", nil, "leave out these tables, views or sheets, as `NAMES` or globs")
	flags.BoolVar(&options.Views, "views", false, "draft views too; without it, only those that --tables names in full")
	flags.BoolVar(&options.FreeText, "free-text", false, "release free text, such as notes and subjects, with the personal data found in it replaced")
	flags.StringVar(&options.APIURL, "api-url", "", "the API's base `URL`, in place of the server that its OpenAPI document names")
	return cmd
}

func (a *app) printWritten(result *draft.Result, named bool) {
	fmt.Fprintf(a.err, "Wrote %s\n\n", result.Config)
	var rows []table.Row
	prose := 0
	for _, e := range result.Entities {
		prose += e.Prose
		rows = append(rows, table.Row{e.Name, strings.Join(e.Sources, ", "), e.Public, e.Refs, e.Protected, e.Review})
	}
	aside := app{out: a.err}
	aside.printTable(table.Row{"entity", "sources", "public", "refs", "protected", "of those, to review"}, rows)
	fmt.Fprintln(a.err)
	for _, note := range result.Notes {
		fmt.Fprintf(a.err, "Note: %s.\n", note)
	}
	if prose > 0 {
		fmt.Fprintf(a.err, "Note: fields of free text (%d) are redacted; init --free-text releases them with the personal data found in them replaced.\n", prose)
	}
	for _, s := range result.Secrets {
		if s.Empty {
			fmt.Fprintf(a.err, "Put %s in %s, which only you can read.\n", s.Holds, s.Path)
		} else {
			fmt.Fprintf(a.err, "Saved %s in %s, which only you can read. Keep it out of version control.\n", s.Holds, s.Path)
		}
	}
	flag := ""
	if named {
		flag = fmt.Sprintf(" --config %q", a.configPath)
	}
	fmt.Fprintf(a.err, "The classes are guesses: read the PUBLIC ones before an agent does. Then try:\n\n"+
		"  scrim check%[1]s\n  scrim call%[1]s describe_entity_model\n\nFor a desktop MCP client:\n\n", flag)
}
