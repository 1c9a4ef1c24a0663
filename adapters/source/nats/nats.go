// Package nats reads records from a service that answers NATS requests.
//
// A request is a JSON object of arguments. The reply is the record, an array of
// records, or null or nothing for no data. A failure is reported as the NATS
// services framework does, in the header Nats-Service-Error-Code.
package nats

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	gonats "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/remote"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A Server is one NATS source.
type Server struct {
	*remote.Link[*gonats.Conn]
	slots    driver.Slots
	maxBytes int
}

// Open does not connect.
func Open(c spec.Config, slots driver.Slots) (*Server, error) {
	trust, err := driver.LoadTLS(c.TLS)
	if err != nil {
		return nil, err
	}
	// The next read connects again, so no request waits in a buffer past its caller.
	options := []gonats.Option{
		gonats.Name("scrim"), gonats.NoReconnect(), gonats.PingInterval(20 * time.Second),
		gonats.ErrorHandler(func(*gonats.Conn, *gonats.Subscription, error) {}), // the default prints to stderr
	}
	if trust != nil {
		options = append(options, gonats.Secure(trust))
	}
	if c.Credentials != "" {
		options = append(options, gonats.UserCredentials(c.Credentials))
	}
	link := remote.NewLink(
		func(context.Context) (*gonats.Conn, error) {
			conn, err := gonats.Connect(c.URL, options...)
			return conn, explain(err)
		},
		(*gonats.Conn).IsConnected, (*gonats.Conn).Close)
	return &Server{link, slots, c.MaxReplyBytes}, nil
}

// Table implements driver.Driver.
func (s *Server) Table(at spec.Location, layout query.Layout) (query.Table, error) {
	arguments, err := remote.NewArguments(at, layout.Key)
	return remote.NewTable(&service{s, at, arguments}, at, layout, s.slots), err
}

var errNotFound = driver.Localf("%w with code 404", remote.ErrRefused)

func (s *Server) request(ctx context.Context, subject string, arguments []remote.Parameter) (record.Value, error) {
	conn, err := s.Get(ctx)
	if err != nil {
		return record.Value{}, err
	}
	reply, err := conn.RequestWithContext(ctx, subject, remote.Object(arguments))
	if err != nil {
		return record.Value{}, explain(err)
	}
	code, _ := strconv.Atoi(reply.Header.Get(micro.ErrorCodeHeader))
	switch {
	case code == http.StatusNotFound:
		return record.Value{}, errNotFound
	case code == http.StatusBadRequest:
		return record.Value{}, driver.Localf("%w with code %d", remote.ErrRefused, code)
	case code > http.StatusBadRequest && code < http.StatusInternalServerError:
		return record.Value{}, driver.Localf("the service refused the request with code %d", code)
	case code >= http.StatusInternalServerError && code < 600:
		return record.Value{}, driver.Downf("the service failed with code %d", code)
	case reply.Header.Get(micro.ErrorCodeHeader) != "" || reply.Header.Get(micro.ErrorHeader) != "":
		return record.Value{}, driver.Downf("the service reported a failure")
	case len(reply.Data) == 0:
		return record.Value{}, nil
	}
	return remote.Parse(reply.Data, s.maxBytes)
}

func explain(err error) error {
	for _, safe := range []error{
		gonats.ErrNoResponders, gonats.ErrNoServers, gonats.ErrAuthorization, gonats.ErrAuthExpired,
		gonats.ErrConnectionClosed, gonats.ErrSecureConnWanted, gonats.ErrPermissionViolation,
	} {
		if errors.Is(err, safe) {
			return driver.Downf("%w", safe)
		}
	}
	if errors.Is(err, gonats.ErrMaxPayload) {
		return driver.Localf("the request is larger than the server allows")
	}
	return driver.Explain(err)
}

type service struct {
	server    *Server
	at        spec.Location
	arguments remote.Arguments
}

func (s *service) Get(ctx context.Context, key []string) (record.Value, error) {
	body, err := s.server.request(ctx, s.at.Subject, s.arguments.Get(key))
	if errors.Is(err, errNotFound) {
		return record.Value{}, nil
	}
	return body, err
}

func (s *service) List(ctx context.Context, r remote.PageRequest) (remote.Reply, error) {
	body, err := s.server.request(ctx, s.at.Search.Subject, s.arguments.List(r))
	if err == nil && body.Kind() == record.Absent {
		err = driver.Localf("the reply is empty; a list with no records is [] or null")
	}
	return remote.Reply{Body: body}, err
}
