package stamp

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func pair(t *testing.T) (writer net.Conn, reader *Conn) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	dialled, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	if writer, err = listener.Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(writer.Close(), dialled.Close()) })
	return writer, Wrap(dialled)
}

func TestALateReadKeepsTheArrivalTime(t *testing.T) {
	if Clock() != "kernel" {
		t.Skip("no receive timestamps here")
	}
	writer, reader := pair(t)
	// The kernel turns timestamps on a moment after the first socket asks for them.
	for range 100 {
		before := time.Now()
		if _, err := writer.Write([]byte("x")); err != nil {
			t.Fatal(err)
		}
		time.Sleep(20 * time.Millisecond)
		reading := time.Now()
		if _, err := reader.Read(make([]byte, 8)); err != nil {
			t.Fatal(err)
		}
		at := reader.LastRead()
		if at.Before(before.Add(-time.Millisecond)) {
			t.Fatalf("stamped %v before the write", before.Sub(at))
		}
		// A busy machine can delay one write, and not all of them.
		if at.Before(reading) && at.Sub(before) < 2*time.Millisecond {
			return
		}
	}
	t.Error("no stamp was within 2 ms of its write")
}

func TestErrorsAreThoseOfAPlainConnection(t *testing.T) {
	writer, reader := pair(t)
	_ = reader.SetReadDeadline(time.Now())
	_, err := reader.Read(make([]byte, 1))
	if failure, ok := errors.AsType[*net.OpError](err); !ok || failure.Op != "read" || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("past the deadline: %v", err)
	}
	_ = reader.SetReadDeadline(time.Time{})
	writer.Close()
	if _, err := reader.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("after a close: %v", err)
	}
}
