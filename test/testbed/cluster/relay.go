//go:build unix

package cluster

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A Relay passes TCP connections on to a server.
type Relay struct {
	listener net.Listener
	target   atomic.Pointer[string] // nil while the server is down
	open     sync.Map               // of net.Conn
}

func newRelay(t testing.TB) *Relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &Relay{listener: listener}
	t.Cleanup(func() { listener.Close(); r.Cut() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go r.relay(conn)
		}
	}()
	return r
}

// Address returns where the relay listens.
func (r *Relay) Address() string { return r.listener.Addr().String() }

func (r *Relay) relay(near net.Conn) {
	defer near.Close()
	target := r.target.Load()
	if target == nil {
		return
	}
	far, err := net.Dial("tcp", *target)
	if err != nil {
		return
	}
	r.open.Store(near, nil)
	defer r.open.Delete(near)
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near) // until either end closes
	}()
	_, _ = io.Copy(near, far)
}

// Block cuts every connection, and turns new ones away until unblock.
func (r *Relay) Block() (unblock func()) {
	target := r.target.Swap(nil)
	r.Cut()
	return func() { r.target.Store(target) }
}

// Cut drops every open connection, and whatever is on its way.
func (r *Relay) Cut() {
	for conn := range r.open.Range {
		conn.(net.Conn).Close()
	}
}
