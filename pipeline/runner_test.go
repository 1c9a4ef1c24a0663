package pipeline

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"

	"scrim/audit/event"
	"scrim/broker/brokertest"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/enginetest"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/state/cases"
	"scrim/pipeline/tool"
	"scrim/pipeline/tools"
	"scrim/test/testbed/must"
)

// A script stands in for the stages and the log. It notes each step, and fails the one that it is told to.
type script struct {
	mu     sync.Mutex
	steps  []string
	failAt string
	fail   func() error
	log    strings.Builder
}

func (s *script) step(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps = append(s.steps, name)
	if name == s.failAt {
		return s.fail()
	}
	return nil
}

func (s *script) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

func (s *script) Append(_ context.Context, e *event.Event) error {
	return s.step(strings.TrimSuffix(string(e.Outcome)+":"+string(e.Code), ":") + "@" + string(e.Stage))
}

// Submit takes its step only when it is waited for, so a call that moved on sooner would show.
func (s *script) Submit(e *event.Event) func(context.Context) error {
	return func(ctx context.Context) error { return s.Append(ctx, e) }
}

type scriptedStage struct {
	*script
	name event.Stage
}

func (s scriptedStage) Name() event.Stage { return s.name }

func (s scriptedStage) Run(_ context.Context, call *Call, _ *event.Event) error {
	switch s.name {
	case event.Authorize:
		call.Mode, call.Operation = engine.Sync, tools.Named(call.Name).New(tool.Stores{})
	case event.Scrub:
		call.Reply.Body = call.Arguments
	case event.Validate:
		call.Commit = func(context.Context) error { return s.step("commit") }
	}
	return s.step(string(s.name))
}

func TestNothingMovesOnBeforeItsEventIsStored(t *testing.T) {
	b, s := brokertest.Open(t), new(script)
	shared := &Shared{
		Policy: enginetest.Policy(), Cases: must.Get(cases.NewStore(t.Context(), b)), Lane: OpenLane(b, "digest"), Journal: s, Log: zerolog.New(s),
	}
	for _, name := range event.Stages {
		worker := must.Get(shared.Serve(scriptedStage{s, name}))
		t.Cleanup(worker.Stop)
	}
	const whole = "authorize ok@authorize fetch ok@fetch correlate ok@correlate scrub ok@scrub validate ok@validate commit"
	broken := func() error { return errors.New("broken") }
	for _, test := range []struct {
		failAt string
		fail   func() error
		then   string // the steps after it
		code   event.Code
	}{
		{"commit", func() error { return nil }, "", ""},
		{"ok@authorize", broken, "", event.AuditUnavailable},
		{"ok@scrub", broken, "", event.AuditUnavailable},
		{"ok@validate", broken, "", event.AuditUnavailable},
		{"fetch", func() error { return &Refusal{Code: event.NotFound} }, " refused:NOT_FOUND@fetch", event.NotFound},
		{"validate", broken, " refused:INTERNAL_ERROR@validate", event.Internal},
		{"correlate", func() error { panic("a value") }, " refused:INTERNAL_ERROR@correlate", event.Internal},
		{"commit", broken, " abandoned:INTERNAL_ERROR@gateway", event.Internal},
	} {
		s.mu.Lock()
		s.steps, s.failAt, s.fail = nil, test.failAt, test.fail
		s.mu.Unlock()
		caller := policy.Caller{Principal: "ann", Roles: []string{"agent"}}
		reply := shared.Call(t.Context(), ClientCall{Caller: caller, Method: tool.CallTool, Name: "getRecord", Arguments: []byte("a value")})

		s.mu.Lock()
		before, _, _ := strings.Cut(whole, test.failAt)
		if got, want := strings.Join(s.steps, " "), before+test.failAt+test.then; got != want {
			t.Errorf("the steps are %s\nwant %s", got, want)
		}
		if reply.Code != test.code || (string(reply.Body) == "a value") != (test.code == "") || reply.Receipt.Call == "" {
			t.Errorf("failing at %s, the reply is %+v", test.failAt, reply)
		}
		if log := s.log.String(); strings.Contains(log, "a value") || test.failAt == "correlate" && !strings.Contains(log, "panic") {
			t.Errorf("failing at %s, the process logs %s", test.failAt, log)
		}
		s.mu.Unlock()
	}
}
