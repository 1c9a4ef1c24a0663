package embedded

import (
	"bytes"
	"net"
)

// A pipe is the holder's connection to its own server, which writes to it in
// pieces of 512 bytes and waits for each to be read.
type pipe struct{ net.Conn }

// Read gathers the pieces, so that the client handles all waiting messages at
// once. Whatever NATS sends ends a line, so until then more is sure to come.
func (p pipe) Read(into []byte) (n int, err error) {
	for err == nil && n < len(into) && !bytes.HasSuffix(into[:n], []byte("\n")) {
		var more int
		more, err = p.Conn.Read(into[n:])
		n += more
	}
	return n, err
}
