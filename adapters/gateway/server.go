package gateway

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// drainTimeout is how long requests in progress get to finish at shutdown.
const drainTimeout = 30 * time.Second

// Listen opens the configured address, with TLS if it is configured.
func Listen(cfg Config) (net.Listener, error) {
	certificate := &certificate{files: cfg.TLS}
	if cfg.TLS.CertFile != "" {
		if _, err := certificate.get(nil); err != nil {
			return nil, fmt.Errorf("cannot load tls.cert-file and tls.key-file: %w", err)
		}
	}
	listener, err := net.Listen("tcp", cfg.address())
	if err != nil {
		return nil, fmt.Errorf("%w; stop what is using the address, or change listen", err)
	}
	if cfg.TLS.CertFile == "" {
		return listener, nil
	}
	return tls.NewListener(listener, &tls.Config{
		GetCertificate: certificate.get, MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"},
	}), nil
}

// Serve serves until ctx ends, and then until the requests in progress are answered.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, log zerolog.Logger) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      5 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          stdlog.New(serverLog{log}, "", 0),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(drain); err != nil {
		return errors.Join(fmt.Errorf("requests were still in progress after %v: %w", drainTimeout, err), server.Close())
	}
	return nil
}

// serverLog keeps net/http's messages out of the log: they quote what a peer
// sent, or what a handler panicked with.
type serverLog struct{ log zerolog.Logger }

func (s serverLog) Write(message []byte) (int, error) {
	stack := bytes.LastIndex(message, []byte("[running]:\n"))
	switch {
	case bytes.Contains(message, []byte("panic serving")) && stack >= 0:
		s.log.Error().Bytes("stack", message[stack:]).Msg("an HTTP handler panicked")
	case bytes.HasPrefix(message, []byte("http: Accept error")):
		s.log.Error().Msg(string(bytes.TrimSpace(message)))
	default:
		s.log.Debug().Msg("an HTTP connection failed")
	}
	return len(message), nil
}

// A certificate follows its files, so that renewing it needs no restart.
type certificate struct {
	files TLS

	mu      sync.Mutex
	loaded  *tls.Certificate
	written time.Time // when the loaded certificate's file was
}

// get keeps to the last good pair while a renewal is half written.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	info, err := os.Stat(c.files.CertFile)
	if err == nil && (c.loaded == nil || !info.ModTime().Equal(c.written)) {
		var pair tls.Certificate
		if pair, err = tls.LoadX509KeyPair(c.files.CertFile, c.files.KeyFile); err == nil {
			c.loaded, c.written = &pair, info.ModTime()
		}
	}
	if c.loaded == nil {
		return nil, err
	}
	return c.loaded, nil
}
