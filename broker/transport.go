package broker

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
)

// A transport is what differs between private and shared lanes: how a call
// survives a lost message. docs/architecture.md compares the two.
type transport interface {
	// send publishes a frame to a stage or an asker, and from then on answers for its arrival.
	send(ctx context.Context, subject string, h heading, frame []byte) error
	// reconnected settles this process's own calls after a change of connection.
	reconnected(ctx context.Context)
	// loseAnswer is told of an answer that did not open.
	loseAnswer(message []byte, why error)

	// configure sets how a stage's consumer is acknowledged.
	configure(consumer *jetstream.ConsumerConfig)
	// attached is told when a worker has a new consumer or connection.
	attached(ctx context.Context, w *Worker)

	// begin is told of each delivery before it is opened. end is called when its worker is done with it.
	begin(d *Delivery) (end func())
	// claim returns how often the stage has been given an opened call, or 0 if it must not run.
	claim(d *Delivery) (attempt int)
	// finish sees to it that a delivery's finish runs, before its worker has drained.
	finish(d *Delivery)
	// acknowledge takes a delivery off its stage for good.
	acknowledge(d *Delivery)
	// giveBack deals with a delivery that the worker could not finish.
	giveBack(d *Delivery)
	// reject deals with a delivery that did not open.
	reject(d *Delivery, why error)
}
