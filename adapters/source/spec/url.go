package spec

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

var (
	// databaseScheme also matches the forms of JDBC and SQLAlchemy.
	databaseScheme = regexp.MustCompile(`(?i)^(?:jdbc:)?(?:(postgres(?:ql)?)|mysql2?|mariadb)(?:\+\w+)?://`)
	textParameter  = regexp.MustCompile(`(?i)[?&](user(name)?|(ssl)?password|application_?name|options|host|dbname|passfile|ssl\w+)=[^&]*`)
	unsafeInUser   = regexp.MustCompile(`[^\w%:.~!$&'()*+,;=-]`)
	atAfterHost    = regexp.MustCompile(`://[^/?#,]*@[^/?#,]*[/?#][^,]*@`)
)

// errStrayAt is for a URL in which a part of the password could be taken for the host, and be looked up.
var errStrayAt = errors.New("has an @ after the host, so the password's end is unclear; " +
	"in a password, write @ as %40, / as %2F, ? as %3F and # as %23")

// DatabaseURL rewrites a database's URL, as people paste it, so that every parser
// finds the same host in it. The kind is "" for text that is no such URL.
func DatabaseURL(text string) (kind Kind, url string, err error) {
	text = strings.TrimSpace(text)
	scheme := databaseScheme.FindStringSubmatch(text)
	if scheme == nil {
		return "", text, nil
	}
	if kind = MySQL; scheme[1] != "" {
		kind = Postgres
	}
	rest := textParameter.ReplaceAllStringFunc(text[len(scheme[0]):], func(p string) string { return strings.ReplaceAll(p, "@", "%40") })
	end := strings.LastIndex(rest, "@")
	user := rest[:max(end, 0)]
	if strings.Contains(user, "/") {
		return kind, "", errStrayAt
	}
	escaped := unsafeInUser.ReplaceAllStringFunc(user, func(c string) string {
		return "%" + strings.ReplaceAll(fmt.Sprintf("% X", c), " ", "%")
	})
	return kind, string(kind) + "://" + escaped + rest[len(user):], nil
}
