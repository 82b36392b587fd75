package core

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"sync"
)

const frameBufferBytes = 4096

var (
	byteOrderMark = []byte("\uFEFF")
	frameBuffers  = sync.Pool{New: func() any { return new([frameBufferBytes]byte) }}
)

// frameFast is the framing of the fast path. It copies an event's data once, where go-sse passes over it five times.
// A test holds the two to the same events.
func frameFast(body io.Reader, limit int, strays *strays) iter.Seq2[event, error] {
	return func(yield func(event, error) bool) {
		buffer := frameBuffers.Get().(*[frameBufferBytes]byte)
		defer frameBuffers.Put(buffer)
		f := framer{limit: limit, strays: strays, yield: yield}
		for {
			n, err := body.Read(buffer[:])
			if !f.feed(buffer[:n]) {
				return
			}
			if err == io.EOF {
				f.cut = true
				f.feed([]byte("\n\n\n")) // the first may only complete a CR LF
				return
			}
			if err != nil {
				strays.addLine(f.partial)
				yield(event{}, err)
				return
			}
		}
	}
}

// framer is a stream between two reads. Its methods return false once it is to stop.
type framer struct {
	limit  int
	strays *strays
	yield  func(event, error) bool

	// partial is a line that has yet to end, and afterReturn says that the last one ended with a CR.
	partial     []byte
	afterReturn bool
	pastStart   bool
	// size counts the bytes since the last event.
	size int

	// The event so far. open says that it has a line. Data of several lines is gathered in joined.
	event
	open      bool
	dataLines int
	joined    []byte
}

func (f *framer) feed(input []byte) bool {
	for len(input) > 0 {
		length := lineLength(input)
		ended := length < len(input) && (input[length] == '\n' || input[length] == '\r')
		f.size += length
		if f.size > f.limit {
			f.yield(event{}, bufio.ErrTooLong)
			return false
		}
		line := input[:length]
		if !ended {
			f.partial = append(f.partial, line...)
			f.afterReturn = false
			input = input[length:]
			continue
		}
		endsPair := f.afterReturn && input[0] == '\n'
		f.afterReturn = input[length] == '\r'
		f.size++
		input = input[length+1:]
		if len(f.partial) > 0 {
			line = append(f.partial, line...)
			f.partial = line[:0]
		}
		if !endsPair && !f.takeLine(line) {
			return false
		}
	}
	return true
}

func (f *framer) takeLine(line []byte) bool {
	if len(line) == 0 {
		return !f.open || f.dispatch()
	}
	if !f.pastStart {
		f.pastStart = true
		line = bytes.TrimPrefix(line, byteOrderMark)
	}
	f.open = true
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(field) {
	case "data":
		f.addData(value)
	case "event":
		f.name = string(value)
	default:
		f.strays.addLine(line)
	}
	return true
}

func (f *framer) addData(value []byte) {
	f.dataLines++
	if f.dataLines == 1 {
		f.data = string(value)
		return
	}
	if f.dataLines == 2 {
		f.joined = []byte(f.data)
	}
	f.joined = append(f.joined, '\n')
	f.joined = append(f.joined, value...)
}

func (f *framer) dispatch() bool {
	whole := f.event
	if f.dataLines > 1 {
		whole.data = string(f.joined)
	}
	f.event = event{}
	f.open = false
	f.dataLines = 0
	f.size = 0
	return f.yield(whole, nil)
}

func (s *strays) addLine(line []byte) {
	if len(line) > 0 {
		s.add(line)
		s.endLine()
	}
}
