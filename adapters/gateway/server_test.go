package gateway

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"scrim/test/testbed/must"
)

// signalling is a listener that says when it is closed.
type signalling struct {
	net.Listener
	closed chan struct{}
}

func (s signalling) Close() error {
	defer close(s.closed)
	return s.Listener.Close()
}

func TestServeAnswersCallsInProgressBeforeItReturns(t *testing.T) {
	r := start(t)
	listener := signalling{must.Get(Listen(Config{Listen: "127.0.0.1:0"})), make(chan struct{})}
	r.url = "http://" + listener.Addr().String()
	ctx, stop := context.WithCancel(t.Context())
	served, answered := make(chan error, 1), make(chan answer)
	go func() { served <- Serve(ctx, listener, r.handler, zerolog.Nop()) }()
	go func() { answered <- r.post(callOf(1, "slow"), nil) }()

	<-r.entered
	stop()
	<-listener.closed
	equal(t, "returned early", len(served), 0)
	close(r.release)
	equal(t, "a result", strings.Contains((<-answered).body, "structuredContent"), true)
	equal(t, "error", <-served, nil)
}

// serve runs a handler until the test ends, and returns the URL of its /mcp.
func serve(t *testing.T, cfg Config, handler http.Handler, log zerolog.Logger) string {
	cfg.Listen = "127.0.0.1:0"
	listener := must.Get(Listen(cfg))
	served := make(chan error)
	go func() { served <- Serve(t.Context(), listener, handler, log) }()
	t.Cleanup(func() { equal(t, "error", <-served, nil) })
	return cfg.URL(listener.Addr())
}

// writeCertificate writes a new self-signed pair, dated to day, and returns a client that trusts only it.
func writeCertificate(t *testing.T, files TLS, day int) *http.Client {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der := must.Get(x509.CreateCertificate(rand.Reader, template, template, public, private))
	for path, block := range map[string]*pem.Block{
		files.CertFile: {Type: "CERTIFICATE", Bytes: der},
		files.KeyFile:  {Type: "PRIVATE KEY", Bytes: must.Get(x509.MarshalPKCS8PrivateKey(private))},
	} {
		equal(t, "writing", os.WriteFile(path, pem.EncodeToMemory(block), 0o600), nil)
		equal(t, "dating", os.Chtimes(path, time.Time{}, time.Date(2020, 1, day, 0, 0, 0, 0, time.UTC)), nil)
	}
	roots := x509.NewCertPool()
	roots.AddCert(must.Get(x509.ParseCertificate(der)))
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true, DisableKeepAlives: true}}
}

func TestTLSFollowsARenewedCertificate(t *testing.T) {
	files := TLS{CertFile: filepath.Join(t.TempDir(), "cert.pem"), KeyFile: filepath.Join(t.TempDir(), "key.pem")}
	if _, err := Listen(Config{Listen: "127.0.0.1:0", TLS: files}); err == nil || !strings.Contains(err.Error(), "tls.cert-file") {
		t.Errorf("with no certificate: %v", err)
	}
	client := writeCertificate(t, files, 1)
	url := serve(t, Config{TLS: files}, start(t).handler, zerolog.Nop())
	ask := func() {
		t.Helper()
		response, err := client.Post(url, "application/json", nil)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		equal(t, "protocol", response.Proto, "HTTP/2.0")
		equal(t, "an https challenge", strings.Contains(response.Header.Get("WWW-Authenticate"), `"https://127.0.0.1:`), true)
	}
	ask()
	equal(t, "half a renewal", os.WriteFile(files.CertFile, []byte("-----BEGIN"), 0o600), nil)
	ask()
	client = writeCertificate(t, files, 2)
	ask()
}

func TestAPanicIsLoggedWithoutItsValue(t *testing.T) {
	b := newBackend()
	url := serve(t, Config{}, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(planted) }), zerolog.New(b))
	send(must.Get(http.NewRequest(http.MethodPost, url, nil)))
	b.refused(t) // looks for the planted value
	equal(t, "the stack is logged", strings.Contains(b.log.String(), t.Name()), true)
}

func TestABadConfigurationNamesItsKey(t *testing.T) {
	for key, cfg := range map[string]Config{
		"listen":          {Listen: "8080"},
		"public-url":      {PublicURL: "scrim.example"},
		"tls":             {TLS: TLS{CertFile: "cert.pem"}},
		"allowed-origins": {AllowedOrigins: []string{"https://chat.example/app"}},
		"allowed-hosts":   {AllowedHosts: []string{"https://scrim.example"}},
	} {
		if err := cfg.Validate(); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: %v", key, err)
		}
	}
}
