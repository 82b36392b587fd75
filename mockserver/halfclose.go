package mockserver

import (
	"errors"
	"io"
	"time"
)

// halfCloseWindow is how soon after its request a client's end of input may mean only that it has no more to send.
// A later one is a cancel, as is that of a proxy that passes on a cancel by closing one direction.
const halfCloseWindow = 100 * time.Millisecond

// Read keeps net/http from cancelling the request of a client that has closed only its sending side, as nc -N does.
func (c *countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	// While a handler runs, net/http watches for the client's leaving with a read of one byte.
	isWatch := len(p) == 1
	if isWatch && errors.Is(err, io.EOF) && time.Since(c.LastRead()) < halfCloseWindow {
		return 0, awaitReset(c.Conn)
	}
	return n, err
}
