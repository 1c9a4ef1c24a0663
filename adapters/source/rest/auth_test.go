package rest_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"scrim/adapters/source"
	"scrim/adapters/source/sourcetest"
	"scrim/adapters/source/spec"
)

// guarded answers only requests with the Authorization header that valid returns.
func guarded(valid func() string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != valid() {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = fmt.Fprint(w, `{"id":1}`)
	}
}

func TestFixedCredentials(t *testing.T) {
	c := serve(t, guarded(func() string { return "Basic dTpw" }))
	sourcetest.Fails(t, sourcetest.Open(t, c).Ping(t.Context()), "HTTP 401")
	header, basic := c, c
	header.Headers = map[string]string{"authorization": "Basic dTpw\n"}
	basic.BasicAuth = &spec.BasicAuth{Username: "u", Password: "p"}
	sourcetest.Finds(t, open(t, header, byID), "1", `[{"id":1}]`)
	sourcetest.Finds(t, open(t, basic, byID), "1", `[{"id":1}]`)
}

func TestClientCredentials(t *testing.T) {
	var issued, valid atomic.Int32
	issuer := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, secret, _ := r.BasicAuth(); secret != "s" || r.FormValue("scope") != "read" || r.FormValue("audience") != "crm" {
			http.Error(w, "patrick", http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token":"t%d","token_type":"bearer","expires_in":3600}`, issued.Add(1))
	})
	c := serve(t, guarded(func() string { return fmt.Sprint("Bearer t", valid.Load()) }))
	c.OAuth = &spec.OAuth{TokenURL: issuer.URL, ClientID: "c", ClientSecret: "s", Scopes: []string{"read"}, Audience: "crm"}
	table := open(t, c, byID)
	for _, token := range []int32{1, 1, 2, 2} { // the first is revoked half way
		valid.Store(token)
		sourcetest.Finds(t, table, "1", `[{"id":1}]`)
	}
	c.OAuth.ClientSecret = "patrick"
	_, err := sourcetest.Lookup(t, open(t, c, byID), "id", "1")
	sourcetest.Fails(t, err, "token endpoint answered HTTP 401")
}

func TestPrivateAuthorityAndClientCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(guarded(func() string { return "" }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12}
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	write := func(kind string, der []byte) string {
		return sourcetest.File(t, "x.pem", pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})).Path
	}
	cert := write("CERTIFICATE", server.Certificate().Raw)
	table := func(trust *spec.TLS) (string, error) {
		return sourcetest.Lookup(t, open(t, source.Config{Type: spec.REST, URL: server.URL, TLS: trust}, byID), "id", "1")
	}
	_, err = table(nil)
	sourcetest.Fails(t, err, "set tls.ca")
	_, err = table(&spec.TLS{CA: cert})
	sourcetest.Fails(t, err, "check tls.cert")
	if got, err := table(&spec.TLS{CA: cert, Cert: cert, Key: write("PRIVATE KEY", key)}); got != `[{"id":1}]` {
		t.Errorf("got %s, %v", got, err)
	}
}
