//go:build linux

package fault

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/adapters/identity"
	"scrim/audit/event"
	"scrim/broker"
	"scrim/broker/keyring"
	"scrim/pipeline/model/policy"
	"scrim/test/testbed/product"
)

// An agent calls getRecord with plain HTTP, which leaves the processor to the servers.
type agent struct {
	t      testing.TB
	keys   *keyring.Ring
	client *http.Client
}

func newAgent(t testing.TB, home *product.Home) *agent {
	keys, err := keyring.Open(home.Path("state/" + broker.KeyringFile))
	if err != nil {
		t.Fatal(err)
	}
	a := &agent{t, keys, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1 << 14}}}
	t.Cleanup(a.client.CloseIdleConnections)
	return a
}

func (a *agent) token(caseName string, moreRoles ...string) string {
	caller := policy.Caller{Principal: "agent", Roles: append(moreRoles, "reader"), Purpose: "investigation", Case: caseName}
	token, err := identity.Issue(identity.Config{}, a.keys, caller, time.Hour)
	if err != nil {
		a.t.Error(err)
	}
	return token
}

// unanswered stands for the code of a call whose connection broke, or whose caller gave up.
const unanswered event.Code = "(no answer)"

type answer struct {
	code event.Code // empty for a reply
	text string     // of the reply
	raw  []byte     // the whole response
}

func (a *agent) getRecord(ctx context.Context, url, token, id string) answer {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"getRecord","arguments":{"entity":{"name":"CUSTOMER"},"id":%q}}}`, id)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return answer{code: unanswered}
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := a.client.Do(request)
	if err != nil {
		return answer{code: unanswered}
	}
	defer response.Body.Close()
	raw, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{code: unanswered}
	}
	var decoded struct {
		Result struct {
			Content []struct {
				Text string `json:"text"`
			} `json:"content"`
			IsError bool `json:"isError"`
		} `json:"result"`
	}
	if json.Unmarshal(raw, &decoded) != nil || len(decoded.Result.Content) == 0 {
		a.t.Errorf("status %d, and no result: %s", response.StatusCode, raw)
		return answer{code: unanswered}
	}
	text := decoded.Result.Content[0].Text
	if decoded.Result.IsError {
		return answer{code: event.Code(text), raw: raw}
	}
	return answer{text: text, raw: raw}
}
