package sql

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"

	"scrim/adapters/source/spec"
)

var errMySQLDSN = errors.New("dsn: is not a MySQL URL or DSN; " +
	"write mysql://user:password@host/database, with special characters percent-encoded")

// mysqlTLS gives the driver's tls value for each way, folded, in which other clients ask for encryption.
var mysqlTLS = map[string]string{
	"sslmode=disabled": "false", "sslmode=disable": "false", "sslmode=none": "false", "usessl=false": "false", "ssl=false": "false",
	"sslmode=preferred": "preferred", "sslmode=prefer": "preferred",
	"sslmode=required": "skip-verify", "sslmode=require": "skip-verify", "sslmode=trust": "skip-verify",
	"usessl=true": "skip-verify", "requiressl=true": "skip-verify", "sslaccept=acceptinvalidcerts": "skip-verify",
	"sslmode=verifyca": "true", "sslmode=verifyidentity": "true", "sslmode=verifyfull": "true",
	"verifyservercertificate=true": "true", "sslaccept=strict": "true", "ssl=true": "true", `ssl={"rejectunauthorized":true}`: "true",
	"requiressl=false": "", "verifyservercertificate=false": "",
}

// tlsOrder runs from the least safe to the safest, which counts where several are given.
var tlsOrder = []string{"", "false", "preferred", "skip-verify", "true"}

// mysqlConfig reads a URL, or the driver's own user:password@tcp(host)/database. It returns
// apart the parameters that the driver takes for variables of the session.
func mysqlConfig(dsn string) (config *gomysql.Config, variables []parameter, err error) {
	base, parameters, user, err := splitMySQL(dsn)
	if err != nil {
		return nil, nil, err
	}
	var pairs []string
	var encryption string
	for _, p := range parameters {
		name := p.folded()
		mode, asksForTLS := mysqlTLS[name+"="+parameter{name: p.value}.folded()]
		switch {
		case asksForTLS:
			encryption = tlsOrder[max(slices.Index(tlsOrder, encryption), slices.Index(tlsOrder, mode))]
		case name == "user", name == "password":
			user[name] = p.value
		case strings.HasPrefix(name, "ssl"):
			return nil, nil, fmt.Errorf("dsn: %s is not understood; "+
				"write ssl-mode=REQUIRED or VERIFY_IDENTITY, and name certificates under tls", p.label())
		case !mysqlAccepts(p):
			return nil, nil, fmt.Errorf("dsn: %s is not accepted by the MySQL driver as it is; correct or remove it", p.label())
		case p.name == "charset":
			pairs = append(pairs, "charset=utf8mb4")
		case name != "connecttimeout":
			pairs = append(pairs, p.encode())
		}
	}
	if encryption != "" {
		pairs = slices.Insert(pairs, 0, "tls="+encryption) // first, so that the driver's own parameter counts instead
	}
	if config, err = gomysql.ParseDSN(base + "?" + strings.Join(pairs, "&")); err != nil {
		return nil, nil, errMySQLDSN
	}
	config.User, config.Passwd = cmp.Or(config.User, user["user"]), cmp.Or(config.Passwd, user["password"])
	for _, name := range slices.Sorted(maps.Keys(config.Params)) {
		variables = append(variables, parameter{name, config.Params[name]})
	}
	config.Params = nil
	return config, variables, nil
}

func mysqlAccepts(p parameter) bool {
	if p.name == "strict" { // on which the driver panics
		return false
	}
	_, err := gomysql.ParseDSN("/?" + p.encode())
	return err == nil
}

// splitMySQL returns a connection string in the driver's form, without its parameters and a URL's user and password.
func splitMySQL(dsn string) (base string, parameters []parameter, user map[string]string, err error) {
	kind, text, err := spec.DatabaseURL(dsn)
	if err != nil {
		return "", nil, nil, fmt.Errorf("dsn: %w", err)
	}
	user = map[string]string{}
	if kind != "" {
		u, err := url.Parse(text)
		if err != nil {
			return "", nil, nil, errMySQLDSN
		}
		user["user"] = u.User.Username()
		user["password"], _ = u.User.Password()
		text = "tcp(" + u.Host + ")/" + strings.TrimPrefix(u.EscapedPath(), "/") + "?" + u.Query().Encode()
	}
	slash := max(strings.LastIndex(text, "/"), 0)
	database, rawQuery, _ := strings.Cut(text[slash:], "?")
	parameters, err = parseParameters(strings.ReplaceAll(rawQuery, "+", "%20"))
	return text[:slash] + database, parameters, user, err
}
