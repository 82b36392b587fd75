package mockserver

import (
	"errors"
	"net"
	"sync"
	"time"
)

// outage closes a replica's serving ports for a drill, and opens them again. Several drills can hold it at once.
type outage struct {
	mu      sync.Mutex
	cuts    int
	sockets []*switchedListener
}

// cover returns a listener that the outage can close and open.
func (o *outage) cover(socket net.Listener, host string) *switchedListener {
	l := &switchedListener{addr: socket.Addr(), again: address{"port", host, new(portNumber(socket))}, socket: socket, conns: map[*net.TCPConn]struct{}{}}
	l.changed = sync.NewCond(&l.mu)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sockets = append(o.sockets, l)
	return l
}

// Cut resets every connection and closes the ports, until restore is called.
func (o *outage) Cut() (restore func() error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.cuts++
	for _, l := range o.sockets {
		l.switchOff()
	}
	return o.restore
}

func (o *outage) restore() (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.cuts--
	if o.cuts > 0 {
		return nil
	}
	for _, l := range o.sockets {
		err = errors.Join(err, l.switchOn())
	}
	return err
}

// switchedListener outlives its socket, so that the server on it needs no restart: Accept waits while the port is closed.
type switchedListener struct {
	addr  net.Addr
	again address

	mu      sync.Mutex
	changed *sync.Cond
	socket  net.Listener // nil while it is off
	closed  bool
	conns   map[*net.TCPConn]struct{}
}

func (l *switchedListener) Addr() net.Addr { return l.addr }

func (l *switchedListener) Accept() (net.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for !l.closed {
		socket := l.socket
		if socket == nil {
			l.changed.Wait()
			continue
		}
		l.mu.Unlock()
		conn, err := socket.Accept()
		l.mu.Lock()
		tcp, _ := conn.(*net.TCPConn)
		switch {
		case l.socket == socket && err != nil:
			return nil, err
		case l.socket == socket:
			l.conns[tcp] = struct{}{}
			return conn, nil
		case err == nil:
			reset(tcp) // it slipped in as the port closed
		}
	}
	return nil, net.ErrClosed
}

// forget drops a connection that is being closed.
func (l *switchedListener) forget(conn net.Conn) {
	tcp, _ := conn.(*net.TCPConn)
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.conns, tcp)
}

func (l *switchedListener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.changed.Broadcast()
	if l.socket == nil {
		return nil
	}
	return l.socket.Close()
}

func (l *switchedListener) switchOff() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.socket != nil {
		_ = l.socket.Close() // it is of no more use either way
		l.socket = nil
	}
	for conn := range l.conns {
		reset(conn)
	}
	clear(l.conns)
}

func (l *switchedListener) switchOn() error {
	// An outgoing connection of any program may have been given the port meanwhile. Most are brief.
	const tries, pause = 20, 50 * time.Millisecond
	socket, err := l.again.listen()
	for try := 1; err != nil && try < tries; try++ {
		time.Sleep(pause)
		socket, err = l.again.listen()
	}
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return socket.Close()
	}
	l.socket = socket
	l.changed.Broadcast()
	return nil
}

// reset ends a connection as a crash does. One that is closed already needs neither step.
func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0)
	_ = conn.Close()
}
