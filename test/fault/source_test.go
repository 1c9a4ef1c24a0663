//go:build linux

package fault

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"scrim/test/testbed/product"
)

func TestMain(m *testing.M) { product.Main(m) }

// planted is part of every id and protected value that the source holds.
const planted = "zyxwvut"

const sourceSecret = "SOURCE_TOKEN=secret-" + planted

func subjectID(n int) string { return planted + strconv.Itoa(n) }

// A source is a REST API that has a customer for every number.
type source struct {
	url string

	mu        sync.Mutex
	firstRead map[int]time.Time
}

// startSource takes delay to answer each request.
func startSource(t testing.TB, delay time.Duration) *source {
	s := &source{firstRead: map[int]time.Time{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, err := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/customers/"+planted))
		if err != nil || !strings.HasSuffix(sourceSecret, "="+r.Header.Get("X-Token")) {
			t.Errorf("the source got a strange request for %s", r.URL)
		}
		s.mu.Lock()
		if _, again := s.firstRead[n]; !again {
			s.firstRead[n] = time.Now()
		}
		s.mu.Unlock()
		time.Sleep(delay)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id": %q, "serial": %d, "name": "Quillon Mac%[3]s", "email": "%[3]s%[2]d@mail.example", "note": "Mr Mac%[3]s rang twice."}`,
			subjectID(n), n, planted)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// configuration is scrim.yaml, with more top-level keys.
func (s *source) configuration(more string) string {
	return more + `
listen: 127.0.0.1:0
sources:
  crm: {type: rest, url: "` + s.url + `", headers: {X-Token: "${SOURCE_TOKEN}"}, timeout: 20s}
entities:
  CUSTOMER:
    records:
      crm:
        path: /customers/{id}
        key: id
        fields:
          serial: PUBLIC
          name: {class: PII, namespace: PERSON_NAME}
          email: {class: CONTACT, namespace: EMAIL, action: tokenise}
          note: FREE_TEXT
security-policy:
  purposes: [investigation]
  roles:
    reader: [READ_RECORDS]
limits: {calls-per-minute: 100000000, records-per-case: 1000000000}
`
}
