package broker

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A cluster drops a request that has no leader to take it, and says nothing. This
// file has what Scrim does meanwhile, so that it waits for one election and no longer.

const (
	// stallAfter is how long a request may take before a fault is suspected.
	stallAfter = time.Second
	// moveAfter is the longest that NATS waits to hold an election.
	moveAfter = 9 * time.Second
	// stayFor is how long each further server then has to answer.
	stayFor = 2 * time.Second
	// staleFor is two of the heartbeats by which a leader makes itself known.
	staleFor = 2 * time.Second
	// probeToken ends the subject of a probe, which is an empty message.
	probeToken     = "probe"
	electedSubject = "$JS.EVENT.ADVISORY.STREAM.LEADER_ELECTED.*"
)

// followElections lets a stalled request start again as soon as there is a new leader.
func (b *Broker) followElections() {
	if _, err := b.conn.Subscribe(electedSubject, func(*nats.Msg) { b.link.election.send(nil) }); err != nil {
		b.warn(b.link.life, err, "cannot follow the broker's elections")
	}
}

// watchStall looks after one attempt, which giveUp ends.
func (b *Broker) watchStall(attempt context.Context, giveUp func()) (stop func() bool) {
	elected := b.link.election.next()
	return time.AfterFunc(stallAfter, func() {
		b.probes.send(b.conn)
		select {
		case <-elected.Done():
			giveUp()
		case <-attempt.Done():
		}
	}).Stop
}

// ProbeUnder has an empty message written under a stream's subject prefix whenever
// a request stalls. A server whose disk fails gives up a stream only when it next
// writes to it, so a call would otherwise wait for one election after another.
func (b *Broker) ProbeUnder(prefix string) {
	if b.Replicas() > 1 {
		b.probes.subjects.Store(prefix+probeToken, nil)
	}
}

type probes struct {
	subjects sync.Map
	period   atomic.Int64 // in which the last were sent
}

// send probes once in a period. That is the message's id, so a stream stores one for all processes.
func (p *probes) send(conn *nats.Conn) {
	period := time.Now().Truncate(attemptTimeout).Unix()
	if p.period.Swap(period) == period {
		return
	}
	header := nats.Header{jetstream.MsgIDHeader: {strconv.FormatInt(period, 10)}}
	for subject := range p.subjects.Range {
		_ = conn.PublishMsg(&nats.Msg{Subject: subject.(string), Header: header}) // the next stall sends another
	}
}

// OutwaitStaleLeader waits until a former leader that has just come back knows that it is one.
// Until then it answers with what it held when it left. On a lone server, which has
// no such thing, and when ctx ends, it reports false.
func (b *Broker) OutwaitStaleLeader(ctx context.Context) bool {
	return b.Replicas() > 1 && Wait(ctx, staleFor)
}

// moveUntilAnswered tries one server after another for a request that outlasts an election.
// A server that is cut off from the others, or whose disk has failed, keeps its clients
// and tells them that nothing has a leader. The next may be that one, so one move is too few.
func (b *Broker) moveUntilAnswered(ctx context.Context) (answered func()) {
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(moveAfter, func() { Every(ctx, retryPause, b.move) })
	return func() {
		timer.Stop()
		cancel()
	}
}

func (b *Broker) move() {
	if state := b.link.state.Load(); state.session.Err() == nil && time.Since(state.began) > stayFor {
		state.leaving.Do(func() {
			b.log.Warn().Str("server", b.conn.ConnectedServerName()).Msg("requests get no answer through this broker; trying another")
			_ = b.conn.ForceReconnect() // fails only if the connection is closed
		})
	}
}
