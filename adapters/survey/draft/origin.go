package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"scrim/adapters/source"
	"scrim/adapters/source/spec"
)

// reachTimeout is how long a source may take to answer at all.
const reachTimeout = 15 * time.Second

// An origin is one source, as it is read now and as it will be written.
type origin struct {
	name     string
	live     source.Config
	settings []setting // for the file, after its type
	source   *source.Source
	leftOut  []string // the stems of the tables that were not chosen
}

// describeArgument names an argument in an error without a password that it may hold.
func describeArgument(i int, argument string) string {
	if _, err := os.Stat(argument); err != nil && strings.ContainsAny(argument, "@=") {
		return fmt.Sprintf("source %d", i+1)
	}
	return argument
}

func (d *draft) add(ctx context.Context, argument string) error {
	database, address, err := spec.DatabaseURL(argument)
	if err != nil {
		return fmt.Errorf("is not a valid URL: it %w", err)
	}
	if database != "" {
		return d.addDatabase(ctx, database, address)
	}
	scheme, rest, _ := strings.Cut(argument, ":")
	switch strings.ToLower(scheme) {
	case "postgres", "postgresql", "mysql", "mariadb":
		return fmt.Errorf("is not a valid URL; write %s://user:password@host/database", scheme)
	case "http", "https":
		return d.addAPI(ctx, argument)
	case "sqlite", "sqlite3", "file":
		argument = strings.TrimPrefix(rest, "//")
	default:
		if strings.HasPrefix(rest, "//") {
			return errors.New("is a kind of URL that init cannot read; it takes postgres://, mysql://, mariadb://, sqlite: and https://")
		}
	}
	kind, err := kindOfFile(argument)
	if err != nil {
		return err
	} else if kind == spec.REST {
		return d.addAPI(ctx, argument)
	}
	path, err := filepath.Abs(argument)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(d.origins, func(o *origin) bool { return o.live.Path == path }) {
		return errors.New("is given twice")
	}
	o := d.newOrigin(baseName(path), source.Config{Type: kind, Path: path})
	if relative, err := filepath.Rel(filepath.Dir(d.path), path); err == nil && filepath.IsLocal(relative) {
		path = filepath.ToSlash(relative)
	}
	o.settings = []setting{{"path", literal(path)}}
	return d.readCatalog(ctx, o)
}

func baseName(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

func kindOfFile(path string) (spec.Kind, error) {
	const sqliteHeader = "SQLite format 3\x00"
	f, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("%w; give a file, a database URL such as postgres://user@host/database, or an OpenAPI document's URL", errors.Unwrap(err))
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return "", errors.New("is a folder; name the files in it")
	}
	start, err := io.ReadAll(io.LimitReader(f, int64(len(sqliteHeader))))
	switch {
	case err != nil:
		return "", err
	case string(start) == sqliteHeader:
		return spec.SQLite, nil
	case spec.FormatOf(path) != 0:
		return spec.File, nil
	case slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(path))):
		return spec.REST, nil
	}
	return "", errors.New("is not a SQLite database, a .csv, .tsv, .jsonl or .xlsx file, or an OpenAPI document (.json, .yaml); save it as one of these")
}

func (d *draft) newOrigin(name string, live source.Config) *origin {
	o := &origin{live: live}
	o.name = unique(cmp.Or(snake(name), string(live.Type)), func(name string) bool {
		return slices.ContainsFunc(d.origins, func(other *origin) bool { return other.name == name })
	})
	d.origins = append(d.origins, o)
	return o
}

func (o *origin) open(ctx context.Context) (err error) {
	if o.source, err = source.Open(o.name, o.live, zerolog.Nop()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	return o.source.Ping(ctx)
}

// keep sets a secret aside for a file of its own, and returns the reference to it.
func (d *draft) keep(o *origin, what, content string) string {
	name := unique(snake(baseName(d.path))+"."+o.name+"."+snake(what), func(name string) bool {
		return slices.ContainsFunc(d.secrets, func(s Secret) bool { return baseName(s.Path) == name })
	}) + ".secret"
	d.secrets = append(d.secrets, Secret{
		Path: filepath.Join(filepath.Dir(d.path), name), Holds: "the " + what + " of " + o.name, Empty: content == "", content: content,
	})
	return "${file:" + name + "}"
}

func (d *draft) addDatabase(ctx context.Context, kind spec.Kind, argument string) error {
	u, err := url.Parse(argument)
	if err != nil || u.Opaque != "" || u.Fragment != "" || strings.Contains(u.Path, "@") {
		return fmt.Errorf("is not a valid URL; write %s://user:password@host/database, with special characters in the password percent-encoded", kind)
	}
	parameters := u.Query()
	if kind == spec.Postgres {
		settleEnvironment(u, parameters)
	}
	u.RawQuery = encodeQuery(parameters)
	o := d.newOrigin(cmp.Or(strings.TrimPrefix(u.Path, "/"), parameters.Get("dbname")), source.Config{Type: kind, DSN: u.String()})

	var secretParameters []string
	for _, name := range []string{"password", "sslpassword"} {
		if secret := parameters.Get(name); secret != "" {
			secretParameters = append(secretParameters, name+"="+d.keep(o, name, escapeQuery(secret)))
		}
		parameters.Del(name)
	}
	password, _ := u.User.Password()
	if u.RawQuery = ""; u.User != nil {
		u.User = url.User(u.User.Username())
	}
	dsn := unexpanded(u.String())
	if password != "" {
		dsn = strings.Replace(dsn, "@", ":"+d.keep(o, "password", escapeQuery(password))+"@", 1)
	}
	if query := strings.Trim(encodeQuery(parameters)+"&"+strings.Join(secretParameters, "&"), "&"); query != "" {
		dsn += "?" + query
	}
	o.settings = []setting{{"dsn", scalar(dsn)}}
	return d.readCatalog(ctx, o)
}

// escapeQuery escapes text so that it reads the same in any part of a URL.
func escapeQuery(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func encodeQuery(v url.Values) string { return strings.ReplaceAll(v.Encode(), "+", "%20") }

// settleEnvironment moves what PostgreSQL's variables and the working folder add
// to a URL into it, since an MCP client starts Scrim with neither.
func settleEnvironment(u *url.URL, parameters url.Values) {
	_, hasPassword := u.User.Password()
	for _, p := range []struct {
		name, variable string
		given          bool
	}{
		{"host", "PGHOST", u.Hostname() != ""}, {"port", "PGPORT", u.Port() != ""}, {"user", "PGUSER", u.User.Username() != ""},
		{"password", "PGPASSWORD", hasPassword}, {"dbname", "PGDATABASE", len(u.Path) > 1}, {"sslmode", "PGSSLMODE", false},
		{"sslrootcert", "PGSSLROOTCERT", false}, {"sslcert", "PGSSLCERT", false}, {"sslkey", "PGSSLKEY", false}, {"passfile", "PGPASSFILE", false},
	} {
		if value := os.Getenv(p.variable); value != "" && !p.given && !parameters.Has(p.name) {
			parameters.Set(p.name, value)
		}
	}
	for _, name := range []string{"sslrootcert", "sslcert", "sslkey", "passfile"} {
		if path, err := filepath.Abs(parameters.Get(name)); err == nil && parameters.Get(name) != "" && parameters.Get(name) != "system" {
			parameters.Set(name, path)
		}
	}
}
