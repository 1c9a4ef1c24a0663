package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"scrim/audit/event"
	"scrim/broker"
	"scrim/pipeline/model/policy"
)

// maxUnanswered is how many requests of a stdio client are worked on at once. More wait in its pipe.
const maxUnanswered = 2 * maxBatch

// ServeStdio serves one client, as caller, until in ends or ctx does. The
// requests that it has taken up by then are still answered.
func (g *Gateway) ServeStdio(ctx context.Context, caller policy.Caller, in io.Reader, out io.Writer) error {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	s := &stdio{
		Gateway: g, principal: caller.Principal, out: out,
		reading: reading, stop: stop, lines: make(chan line), unanswered: map[jsonrpc.ID]*pending{},
	}
	s.answered = sync.NewCond(&s.mu)
	go s.readLines(in)

	session, err := g.server.Connect(withClient(context.WithoutCancel(ctx), caller), s, nil)
	if err != nil {
		return err
	}
	return session.Wait()
}

// stdio is an mcp.Transport and its one connection. Unlike the SDK's own, it
// outlives a malformed line and does not drop work when its input ends.
type stdio struct {
	*Gateway
	principal string
	reading   context.Context
	stop      context.CancelFunc
	lines     chan line
	queue     []jsonrpc.Message // the rest of a batch; only Read touches it

	mu         sync.Mutex
	out        io.Writer
	broken     error // the first failure to write
	unanswered map[jsonrpc.ID]*pending
	answered   *sync.Cond
}

type line struct {
	text    []byte
	tooLong bool
	err     error // ends the input, after text
}

// A pending request has been handed to the SDK.
type pending struct {
	exchange  *exchange
	cancelled bool
}

// An exchange gathers the answers to one line.
type exchange struct {
	batch   bool
	waiting int
	answers []jsontext.Value
}

func (s *stdio) Connect(context.Context) (mcp.Connection, error) { return s, nil }
func (s *stdio) SessionID() string                               { return "" }

func (s *stdio) Close() error {
	s.stop()
	return nil
}

// readLines runs apart, because nothing can interrupt a read from standard input.
func (s *stdio) readLines(in io.Reader) {
	defer close(s.lines)
	reader := bufio.NewReaderSize(in, MaxRequest+len("\r\n"))
	for {
		var next line
		text, err := reader.ReadSlice('\n')
		for errors.Is(err, bufio.ErrBufferFull) {
			next.tooLong = true
			text, err = reader.ReadSlice('\n')
		}
		next.text, next.err = bytes.Clone(bytes.TrimSpace(text)), err
		next.tooLong = next.tooLong || len(next.text) > MaxRequest
		select {
		case s.lines <- next:
		case <-s.reading.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

// Read reports the end of the input only once everything is answered, because
// the SDK then cancels what is left.
func (s *stdio) Read(context.Context) (jsonrpc.Message, error) {
	for len(s.queue) == 0 {
		if err := s.waitUntil(maxUnanswered - 1); err != nil {
			return nil, err
		}
		next := line{err: io.EOF}
		select {
		case got, ok := <-s.lines:
			if ok {
				next = got
			}
		case <-s.reading.Done():
		}
		s.take(next)
		if next.err != nil && len(s.queue) == 0 {
			return nil, cmp.Or(s.awaitAnswers(), next.err)
		}
	}
	message := s.queue[0]
	s.queue = s.queue[1:]
	return message, nil
}

// awaitAnswers is for when the input has ended. The client may still be listening, or
// be gone, which only a write can tell. So it is sent spaces, which JSON ignores.
func (s *stdio) awaitAnswers() error {
	defer broker.Repeat(context.Background(), time.Second/2, func(context.Context) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(s.unanswered) > 0 && s.broken == nil {
			_ = s.writeLocked([]byte(" ")) // waitUntil reports it
		}
	})()
	return s.waitUntil(0)
}

// waitUntil waits until at most so many requests are unanswered, or none can be.
func (s *stdio) waitUntil(most int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.unanswered) > most && s.broken == nil {
		s.answered.Wait()
	}
	return s.broken
}

// take queues a line's messages for the SDK, and refuses those that it would choke on.
func (s *stdio) take(next line) {
	if len(next.text) == 0 && !next.tooLong {
		return
	}
	messages, batch, why := split(next.text)
	if next.tooLong {
		batch, why = false, tooLarge
	}
	x := &exchange{batch: batch, waiting: 1} // for this function, so that a batch is answered whole
	defer func() { _ = s.answer(x, nil) }()  // Read reports a failure to write
	if why != nil {
		s.refuse(x, nil, why)
		return
	}
	for _, text := range messages {
		message, err := jsonrpc.DecodeMessage(text)
		switch {
		case err != nil:
			s.refuse(x, readHeading(text).ID, notMCP)
		case !s.admit(x, message):
			s.refuse(x, nil, notMCP) // its id would answer the request that it collides with
		default:
			s.queue = append(s.queue, message)
		}
	}
}

// admit notes what a message starts or cancels. It reports false for one that
// the SDK would drop without a word.
func (s *stdio) admit(x *exchange, message jsonrpc.Message) bool {
	request, ok := message.(*jsonrpc.Request)
	if !ok {
		return false // a response, and Scrim asks nothing
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case request.IsCall():
		if s.unanswered[request.ID] != nil {
			return false
		}
		s.unanswered[request.ID] = &pending{exchange: x}
		x.waiting++
	case request.Method == cancelledMethod:
		var named any
		_ = json.Unmarshal(cancelledID(request.Params), &named) // one that cannot be read cancels nothing
		if id, _ := jsonrpc.MakeID(named); s.unanswered[id] != nil {
			s.unanswered[id].cancelled = true
		}
	default:
		return strings.HasPrefix(request.Method, "notifications/")
	}
	return true
}

func (s *stdio) refuse(x *exchange, id jsontext.Value, why *refusal) {
	s.refusals.record(why.code, s.principal)
	s.mu.Lock()
	defer s.mu.Unlock()
	x.answers = append(x.answers, why.response(id))
}

// Write sends a message of the SDK's, with any error of its own replaced.
func (s *stdio) Write(_ context.Context, message jsonrpc.Message) error {
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		text, err := jsonrpc.EncodeMessage(message)
		if err != nil {
			return err
		}
		return s.answer(&exchange{waiting: 1}, text)
	}

	s.mu.Lock()
	request := *s.unanswered[response.ID]
	s.mu.Unlock()
	text, err := s.encode(response, request.cancelled)
	if err != nil {
		return err
	}

	// The id is free before the client can see the answer, and the input cannot end before it is written.
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.answered.Broadcast()
	delete(s.unanswered, response.ID)
	if request.cancelled {
		text = nil
	}
	return s.answerLocked(request.exchange, text)
}

func (s *stdio) encode(response *jsonrpc.Response, cancelled bool) (jsontext.Value, error) {
	if response.Error == nil {
		id, err := json.Marshal(response.ID.Raw(), lenient...)
		return append(append(openResponse(nil, id, "result"), response.Result...), '}'), err
	}
	if _, answered := errors.AsType[*jsonrpc.Error](response.Error); cancelled && !answered {
		s.refusals.record(event.Cancelled, s.principal) // before it reached the pipeline
		return nil, nil
	}
	text, err := jsonrpc.EncodeMessage(response)
	return s.replaceError(s.principal, text), err
}

func (s *stdio) answer(x *exchange, text jsontext.Value) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.answerLocked(x, text)
}

// answerLocked settles one part of an exchange, and writes the answers once all are in.
func (s *stdio) answerLocked(x *exchange, text jsontext.Value) error {
	if text != nil {
		x.answers = append(x.answers, text)
	}
	if x.waiting--; x.waiting > 0 || len(x.answers) == 0 || s.broken != nil {
		return s.broken
	}
	if text = x.answers[0]; x.batch {
		text = joinBatch(x.answers)
	}
	return s.writeLocked(append(text, '\n'))
}

func (s *stdio) writeLocked(text []byte) error {
	_, s.broken = s.out.Write(text)
	if s.broken != nil {
		s.stop()
		s.answered.Broadcast()
	}
	return s.broken
}
