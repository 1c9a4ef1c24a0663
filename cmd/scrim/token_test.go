package main

import (
	"strings"
	"testing"

	"scrim/adapters/config"
	"scrim/pipeline/model/policy"
)

func TestOnlyAnAgentsTokenIsSaidToNeedAPurpose(t *testing.T) {
	cfg, err := config.Parse("scrim.yaml", []byte(`
sources: {crm: {type: file, path: crm.csv}}
entities: {CUSTOMER: {records: {crm: {key: id, fields: {status: PUBLIC}}}}}
security-policy:
  purposes: [support, research]
  roles: {agent: [READ_RECORDS], steward: [STEWARD_TASKS, VIEW_AUDIT]}
`))
	if err != nil {
		t.Fatal(err)
	}
	for roles, want := range map[string]bool{"agent": true, "steward": false, "steward agent": true} {
		var said strings.Builder
		(&app{err: &said}).warnOfUselessToken(cfg.Policy, policy.Caller{Roles: strings.Fields(roles)})
		if strings.Contains(said.String(), "--purpose") != want {
			t.Errorf("a token for %s with no purpose: %q", roles, &said)
		}
	}
}
