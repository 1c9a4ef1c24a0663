package identity

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"scrim/test/testbed"
)

func TestAWithdrawnKeyIsNoticedWithoutANewToken(t *testing.T) {
	provider := testbed.StartOIDC(t)
	v, err := NewVerifier(Config{Issuer: provider.Issuer}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	token := provider.Token("alice", nil)
	if _, err := v.Verify(t.Context(), token); err != nil {
		t.Fatal(err)
	}

	provider.RotateKey()
	aged := *v.provider.known.Load()
	aged.asked = aged.asked.Add(-2 * keySetAge)
	v.provider.known.Store(&aged)
	v.provider.current()
	for v.provider.renewing.Load() {
		runtime.Gosched()
	}
	if _, err := v.Verify(t.Context(), token); !errors.Is(err, ErrInvalid) {
		t.Errorf("got %v, want %v", err, ErrInvalid)
	}
}

// roundTripper stands in for the network.
type roundTripper func(*http.Request) *http.Response

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r), nil }

func TestKeysAreNotReadOverPlainHTTP(t *testing.T) {
	p, err := newProvider(Config{Issuer: "https://id.example"})
	if err != nil {
		t.Fatal(err)
	}
	var asked []string
	guard := p.client.Transport.(protectedOnly)
	guard.next = roundTripper(func(r *http.Request) *http.Response {
		asked = append(asked, r.URL.Scheme)
		w := httptest.NewRecorder()
		_, _ = w.WriteString(`{"issuer":"https://id.example","jwks_uri":"http://id.example/keys"}`)
		return w.Result()
	})
	p.client.Transport = guard
	if _, err := p.Endpoint(t.Context()); !errors.Is(err, ErrProviderDown) || !strings.Contains(err.Error(), "must use https") || len(asked) != 1 {
		t.Errorf("got %v after asking by %v", err, asked)
	}
}
