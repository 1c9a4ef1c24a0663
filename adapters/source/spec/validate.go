package spec

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// Validate checks c without reading a file or reaching the source. Its errors
// begin with the key at fault and quote no value.
func (c Config) Validate() error {
	if !slices.Contains(Kinds, c.Type) {
		return errors.New("type: must be rest, postgres, mysql, sqlite, file, nats or mcp")
	}
	if err := checkKeys(c, c.Type, ""); err != nil {
		return err
	}
	if err := checkKeys(c.Breaker, c.Type, "breaker."); err != nil {
		return err
	}
	if c.TLS != nil && (c.TLS.Cert == "") != (c.TLS.Key == "") {
		return errors.New("tls: a client certificate needs both cert and key")
	}
	if atAfterHost.MatchString(c.URL) {
		return fmt.Errorf("url: %w", errStrayAt)
	}
	switch c.Type {
	case Postgres, MySQL:
		return need(c.DSN, "dsn", "the database's URL, such as "+string(c.Type)+"://user@host/database")
	case SQLite:
		return need(c.Path, "path", "the database file")
	case File:
		return c.validateFile()
	case NATS:
		return need(c.URL, "url", "the NATS server, such as nats://host:4222")
	case MCP:
		if (c.URL == "") == (len(c.Command) == 0) {
			return errors.New("url: give either the MCP server's url or the command that starts it")
		}
		if c.URL == "" {
			return nil
		}
	}
	return c.validateHTTP()
}

// Format is the layout of a file source.
type Format int

// The formats.
const (
	Delimited Format = iota + 1
	JSONLines
	Workbook
)

// FormatOf tells a file's format from its name, and is 0 for an unknown one.
func FormatOf(path string) Format {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv", ".tsv", ".txt":
		return Delimited
	case ".jsonl", ".ndjson":
		return JSONLines
	case ".xlsx", ".xlsm":
		return Workbook
	}
	return 0
}

func (c Config) validateFile() error {
	switch format := FormatOf(c.Path); {
	case format == 0:
		return errors.New("path: must name a .csv, .tsv, .jsonl or .xlsx file; save other formats as one of these")
	case c.Separator != "" && format != Delimited:
		return errors.New("separator: only a .csv or .tsv file has one; remove it")
	case len(c.Separator) > 1 || !utf8.ValidString(c.Separator) || strings.ContainsAny(c.Separator, "\"\r\n"):
		return errors.New(`separator: must be one character, such as ";" or "\t"`)
	}
	return nil
}

func (c Config) validateHTTP() error {
	if !isWebURL(c.URL) {
		return errors.New("url: must begin with https:// or http:// and name a host")
	}
	ways := 0
	for name, value := range c.Headers {
		if strings.EqualFold(name, "Authorization") {
			ways++
		}
		if name == "" || strings.ContainsAny(name, " :\r\n") || strings.ContainsAny(strings.TrimSpace(value), "\r\n") {
			return errors.New("headers: a name holds a space or colon, or a value holds a line break; write each as Name: value")
		}
	}
	if c.BasicAuth != nil {
		ways++
	}
	if o := c.OAuth; o != nil {
		ways++
		if !isWebURL(o.TokenURL) || o.ClientID == "" {
			return errors.New("oauth: needs client-id, and a token-url that begins with https:// or http://")
		}
	}
	if ways > 1 {
		return errors.New("headers: keep only one of an Authorization header, basic-auth and oauth")
	}
	return nil
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}

// Validate checks l for a source of the given type, in the manner of Config.Validate.
func (l Location) Validate(kind Kind) error {
	if err := checkKeys(l, kind, ""); err != nil {
		return err
	}
	var key, example string
	switch kind {
	case Postgres, MySQL, SQLite:
		if (l.Table == "") == (l.Query == "") {
			return errors.New("table: give either the table to read or a query")
		}
		if l.Query != "" && l.Schema != "" {
			return errors.New("schema: goes with table; name the schema inside the query")
		}
		return nil
	case File:
		return nil
	case REST:
		key, example = "path", "/customers/{id}"
	case NATS:
		key, example = "subject", "crm.customer"
	case MCP:
		key, example = "tool", "get_customer"
	}
	if l.Search == nil {
		if err := need(l.Target(), key, "where to ask for one record, such as "+example); err != nil {
			return err
		}
	} else if err := l.Search.validate(kind, key); err != nil {
		return err
	}
	if kind == REST && l.Path != "" && (!strings.Contains(l.Path, "{") || strings.Contains(l.Path, "://")) {
		return errors.New("path: must follow the source's url and hold {id}, such as " + example)
	}
	if strings.ContainsAny(l.Subject, "{}*> \t") {
		return errors.New("subject: must be a plain subject; the id travels in the request, where the broker does not log it")
	}
	return nil
}

// CheckKey reports whether a record with this key and so many fields can be read
// from a source of the type, in the manner of Config.Validate.
func (k Kind) CheckKey(key []string, fields int) error {
	switch {
	case len(key) > 0:
		return nil
	case k == REST || k == NATS || k == MCP:
		return errors.New("key: is missing; name the field by which the service knows a record")
	case fields == 0:
		return errors.New("fields: is missing; a record with no key needs at least one")
	}
	return nil
}

// Target is the path, subject or tool that returns one record.
func (l Location) Target() string { return l.Path + l.Subject + l.Tool }

// Target is the path, subject or tool that lists records.
func (s Search) Target() string { return s.Path + s.Subject + s.Tool }

func (s Search) validate(kind Kind, key string) error {
	if err := checkKeys(s, kind, "search."); err != nil {
		return err
	}
	switch s.Paging {
	case "", PagingNone, PagingOffset, PagingPage, PagingCursor, PagingAfter, PagingLink:
	default:
		return errors.New("search.paging: must be offset, page, cursor, after, link or none")
	}
	switch {
	case s.Paging == PagingLink && kind != REST:
		return errors.New("search.paging: only a rest source has links; use cursor, after, offset or page")
	case s.Paging == PagingCursor && s.Next == "":
		return errors.New("search.next: is missing; say where in the reply the next cursor is, such as meta.next_cursor")
	case s.Paging == "" && s.PageParameter != "" && s.Next == "":
		return errors.New("search.paging: is missing; say how pages follow each other: offset, page, cursor, after or link")
	case s.FirstPage != nil && (s.Paging != PagingPage || *s.FirstPage < 0):
		return errors.New("search.first-page: goes with paging: page, and cannot be negative")
	case strings.ContainsAny(s.Target(), "{}"):
		return fmt.Errorf("search.%s: takes no placeholder; name the fields to send under search.parameters", key)
	}
	return need(s.Target(), "search."+key, "where to ask for a list of records")
}

func need(value, key, what string) error {
	if strings.TrimSpace(value) == "" {
		return fmt.Errorf("%s: is missing; give %s", key, what)
	}
	return nil
}

// checkKeys rejects keys that belong to another type of source, and negative limits.
func checkKeys(settings any, kind Kind, prefix string) error {
	for field, value := range reflect.ValueOf(settings).Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		kinds := strings.Split(field.Tag.Get("for"), ",")
		if !value.IsZero() && kinds[0] != "" && !slices.Contains(kinds, string(kind)) {
			return fmt.Errorf("%s%s: does not apply to a %s source, only to %s; remove it", prefix, key, kind, strings.Join(kinds, ", "))
		}
		if value.CanInt() && value.Int() < 0 {
			return fmt.Errorf("%s%s: cannot be negative; leave it out for the default", prefix, key)
		}
	}
	return nil
}
