package sql

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
)

// A parameter is one name=value of a connection string.
type parameter struct{ name, value string }

// folded is the name without case and separators, in which the clients of one database differ.
func (p parameter) folded() string {
	return strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(p.name))
}

// otherClients lists, folded, the parameters of JDBC, Prisma and other clients that say nothing
// of where or how safely to connect, or set what Scrim sets itself.
var otherClients = strings.Fields(`pgbouncer supa connectionlimit pooltimeout sockettimeout logintimeout connecttimeout
	statementcachesize preparethreshold preparedstatementcachequeries preparedstatements cacheprepstmts prepstmtcachesize prepstmtcachesqllimit
	useserverprepstmts rewritebatchedinserts rewritebatchedstatements defaultrowfetchsize usecursorfetch stringtype assumeminserverversion
	tcpkeepalive keepalives keepalivesidle keepalivesinterval keepalivescount reconnect autoreconnect failoverreadonly readonly
	useunicode characterencoding charactersetresults encoding servertimezone connectiontimezone uselegacydatetimecode
	usejdbccomplianttimezoneshift zerodatetimebehavior allowpublickeyretrieval allowmultiqueries createdatabaseifnotexist
	uselibpqcompat serverversion`)

// splitDSN takes the parameters off a URL. Any other connection string is returned whole.
func splitDSN(dsn string) (base string, parameters []parameter, isURL bool, err error) {
	kind, text, err := spec.DatabaseURL(dsn)
	if err != nil {
		return "", nil, false, fmt.Errorf("dsn: %w", err)
	}
	if kind == "" {
		return text, nil, false, nil
	}
	base, rawQuery, _ := strings.Cut(text, "?")
	parameters, err = parseParameters(rawQuery)
	return base, parameters, true, err
}

func parseParameters(rawQuery string) (parameters []parameter, err error) {
	for _, pair := range strings.FieldsFunc(rawQuery, func(r rune) bool { return r == '&' }) {
		var p parameter
		p.name, p.value, _ = strings.Cut(pair, "=")
		value, err := url.PathUnescape(p.value)
		if err != nil {
			return nil, fmt.Errorf("dsn: %s has a %% that begins no escape; write it as %%25", p.label())
		}
		p.value = value
		if p.name == "connect_timeout" || !slices.Contains(otherClients, p.folded()) {
			parameters = append(parameters, p)
		}
	}
	return parameters, nil
}

func (p parameter) encode() string {
	return p.name + "=" + strings.ReplaceAll(url.QueryEscape(p.value), "+", "%20")
}

var plainName = regexp.MustCompile(`^[A-Za-z][A-Za-z_.-]{0,62}$`)

// label names a parameter in a message, unless it looks like the rest of a password that holds an &.
func (p parameter) label() string {
	if p.value == "" || !plainName.MatchString(p.name) {
		return "a parameter"
	}
	return fmt.Sprintf("the parameter %q", p.name)
}

// refused reports that the database would not take p as a setting of the session.
func (p parameter) refused() error {
	return driver.Downf("dsn: the database does not know %s, or refuses its value; correct or remove it", p.label())
}
