package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"scrim/audit/event"
)

// converse sends lines over stdio, closes the input, and returns the lines that came back.
func converse(t *testing.T, g *Gateway, lines ...string) []string {
	t.Helper()
	var out bytes.Buffer
	if err := g.ServeStdio(t.Context(), alice, strings.NewReader(strings.Join(lines, "\n")), &out); err != nil {
		t.Error(err)
	}
	return strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
}

// byID tells, for each answer's id, its refusal's code or "ok".
func byID(t *testing.T, answers []string) (found []string) {
	for _, text := range answers {
		got := decode[response](t, text)
		if got.Result != nil {
			got.Error.Data.Code = "ok"
		}
		found = append(found, string(got.ID)+" "+string(got.Error.Data.Code))
	}
	slices.Sort(found)
	return found
}

func TestRequestsAreAnsweredAfterTheInputCloses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBackend()
		lines := []string{initialize}
		for id := range 3 * maxUnanswered {
			lines = append(lines, callOf(id+1, "slow"))
		}
		var answers []string
		g := newGateway(t, b)
		go func() { answers = converse(t, g, lines...) }()
		synctest.Wait()
		equal(t, "calls worked on at once", len(b.entered), maxUnanswered)
		close(b.release)
		synctest.Wait()
		equal(t, "results", strings.Count(strings.Join(answers, ""), "structuredContent"), 3*maxUnanswered)
	})
}

func TestASessionOutlivesBadLines(t *testing.T) {
	answers := converse(t, newGateway(t, newBackend()),
		callOf(1, "getRecord"), initialize+"\r", "", "   ", "{oops", padded(3*MaxRequest),
		`{"jsonrpc":"1.0","id":2,"method":"ping"}`, `{"jsonrpc":"2.0","method":"notifications/initialized"}`, callOf(3, "getRecord"))
	equal(t, "answers", byID(t, answers), []string{
		"0 ok", "1 MALFORMED_REQUEST", "2 MALFORMED_REQUEST", "3 ok", "null MALFORMED_REQUEST", "null REQUEST_TOO_LARGE",
	})
}

func TestAnIDInUseIsRefusedAndACancelledCallIsNotAnswered(t *testing.T) {
	b := newBackend()
	in, client := io.Pipe()
	go func() {
		defer client.Close()
		_, _ = io.WriteString(client, initialize+"\n"+callOf(1, "slow")+"\n")
		<-b.entered
		_, _ = io.WriteString(client, callOf(1, "getRecord")+"\n"+
			`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1,"reason":"`+planted+`"}}`+"\n")
	}()
	var out strings.Builder
	equal(t, "error", newGateway(t, b).ServeStdio(t.Context(), alice, in, &out), nil)
	equal(t, "answers", byID(t, slices.Collect(strings.Lines(out.String()))), []string{"0 ok", "null MALFORMED_REQUEST"})
	equal(t, "hang-ups", len(b.hungUp), 1)
	equal(t, "events", b.refused(t), []string{string(event.MalformedRequest) + " alice"})
}

func TestStoppingFinishesCallsInProgress(t *testing.T) {
	b := newBackend()
	in, client := io.Pipe()
	defer client.Close()
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(client, initialize+"\n"+callOf(1, "slow")+"\n")
		<-b.entered
		stop()
		close(b.release)
	}()
	var out strings.Builder
	equal(t, "error", newGateway(t, b).ServeStdio(ctx, alice, in, &out), nil)
	equal(t, "results", strings.Count(out.String(), "structuredContent"), 1)
}

func TestAClosedOutputEndsTheSession(t *testing.T) {
	in, client := io.Pipe()
	defer client.Close()
	reader, out := io.Pipe()
	reader.Close()
	go func() { _, _ = io.WriteString(client, initialize+"\n"+callOf(1, "slow")+"\n") }()
	if err := newGateway(t, newBackend()).ServeStdio(t.Context(), alice, in, out); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, want the failure to write", err)
	}
}
