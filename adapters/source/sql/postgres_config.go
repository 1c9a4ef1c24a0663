package sql

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
)

// postgresFixed are the settings on which reading depends. No connection string overrides them.
var postgresFixed = []parameter{
	{"client_encoding", "UTF8"}, {"datestyle", "ISO"}, {"intervalstyle", "iso_8601"}, {"bytea_output", "hex"},
	{"extra_float_digits", "1"}, // below that, the server rounds floats
}

// optionSetting matches a setting in libpq's "options": -c name=value or --name=value.
var optionSetting = regexp.MustCompile(`(?:^|\s)(?:-c\s*|--)([\w.-]+)=((?:\\.|\S)*)`)

var backslash = regexp.MustCompile(`\\(.)`)

// postgresConfig reads a connection string. Poolers refuse most settings at start-up, or drop them
// in silence, so those are returned for the session to make.
func postgresConfig(dsn string) (config *pgxpool.Config, settings []parameter, err error) {
	if dsn, err = libpqForm(dsn); err != nil {
		return nil, nil, err
	}
	if config, err = pgxpool.ParseConfig(dsn); err != nil {
		return nil, nil, errors.New("dsn: is not a PostgreSQL URL or connection string, or " + unparsed(dsn) + "; " +
			"write postgres://user:password@host/database, with special characters percent-encoded")
	}
	given := config.ConnConfig.RuntimeParams
	startup := map[string]string{"client_encoding": "UTF8", "application_name": cmp.Or(given["application_name"], "scrim")}
	for _, m := range optionSetting.FindAllStringSubmatch(given["options"], -1) {
		settings = append(settings, parameter{strings.ReplaceAll(m[1], "-", "_"), backslash.ReplaceAllString(m[2], "$1")})
	}
	if rest := strings.TrimSpace(optionSetting.ReplaceAllString(given["options"], "")); rest != "" {
		startup["options"] = rest // hosted services choose a database by it
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if name != "options" && name != "application_name" {
			settings = append(settings, parameter{name, given[name]})
		}
	}
	config.ConnConfig.RuntimeParams = startup
	return config, append(settings, postgresFixed...), nil
}

// libpqForm gives the parameters of JDBC and Prisma the names that PostgreSQL's own client has for them.
func libpqForm(dsn string) (string, error) {
	base, parameters, isURL, err := splitDSN(dsn)
	if err != nil || !isURL {
		return base, err
	}
	var pairs []string
	for _, p := range parameters {
		switch name := p.folded(); {
		case name == "ssl" && p.value == "false":
			pairs = slices.Insert(pairs, 0, "sslmode=disable") // first, so that an sslmode counts instead
			continue
		case name == "ssl":
			pairs = slices.Insert(pairs, 0, "sslmode=verify-full")
			continue
		case name == "gssencmode" && p.value != "require":
			continue
		case name == "schema":
			p = parameter{"search_path", postgres{}.quote(p.value)}
		case name == "currentschema":
			p.name = "search_path"
		case name == "applicationname":
			p.name = "application_name"
		case name == "sslmode":
			p = parameter{name, strings.ToLower(p.value)}
		}
		pairs = append(pairs, p.encode())
	}
	return base + "?" + strings.Join(pairs, "&"), nil
}

// unparsed finds the parameter that keeps pgx from reading a URL, since pgx's own message quotes values.
func unparsed(dsn string) string {
	_, parameters, _, _ := splitDSN(dsn)
	for _, p := range parameters {
		alone := "postgres://host/?" + p.encode()
		if _, err := pgxpool.ParseConfig(alone); err != nil && p.name != "sslcert" && p.name != "sslkey" {
			return fmt.Sprintf("%s has a wrong value or names a file that cannot be read", p.label())
		}
	}
	return "names a file that cannot be read"
}
