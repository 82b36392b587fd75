package core

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"

	"github.com/inferpace/inferpace/loadtest/record"
)

// event is a server-sent event. cut says that the body ended before the event did.
type event struct {
	name, data string
	cut        bool
}

// framing splits a body into events, none of more than limit bytes, and shows other lines to strays.
// Each event is yielded before the body is read again. One that is too large is bufio.ErrTooLong.
type framing func(body io.Reader, limit int, strays *strays) iter.Seq2[event, error]

// events reads a stream of server-sent events to its end, and hands over each one that has data or a name.
func (r *response) events(handle Handler) error {
	x := r.exchange
	var strays strays
	for event, err := range r.frame(r, r.endpoint.MaxEventBytes, &strays) {
		if errors.Is(err, bufio.ErrTooLong) {
			return r.eventTooLarge()
		}
		if err != nil {
			return cmp.Or(strays.end(), err)
		}
		if event.data == "" && event.name == "" {
			continue
		}
		x.arrive(r.at)
		if err := handle(event.name, event.data); err != nil {
			if known, ok := errors.AsType[*Failure](err); ok && known.Kind == record.KindMalformed && event.cut {
				return Fail(record.KindTruncated, "the stream stopped in the middle of an event")
			}
			return err
		}
		if x.abandoned {
			return nil
		}
	}
	x.arrive(r.at)
	return strays.end()
}

// frameStandard is the framing of the standard transport, by go-sse.
func frameStandard(body io.Reader, limit int, strays *strays) iter.Seq2[event, error] {
	return func(yield func(event, error) bool) {
		source := &eventSource{body: body, strays: strays}
		for e, err := range sse.Read(source, &sse.ReadConfig{MaxEventSize: limit}) {
			if !yield(event{name: e.Type, data: e.Data, cut: source.cut}, err) {
				return
			}
		}
	}
}

// eventSource feeds go-sse, and mends two of its ways. It scans an event from the start after each read, which
// is quadratic, so a read goes on until an event is complete. And it drops a last event that lacks its blank line.
//
// go-sse reads only when it holds no complete event, so every event that it yields was completed by the last read.
type eventSource struct {
	body io.Reader
	// last is the last byte seen, and open says that an event has begun and not ended.
	last byte
	open bool
	// ending is what is left to give once the body has ended, and cut says that an event was then open.
	ending io.Reader
	cut    bool
	strays *strays
}

func (s *eventSource) Read(p []byte) (int, error) {
	if s.ending != nil {
		s.cut = s.open
		return s.ending.Read(p)
	}
	filled := 0
	for filled < len(p) {
		n, err := s.body.Read(p[filled:])
		complete := s.scan(p[filled : filled+n])
		filled += n
		if err == io.EOF {
			s.ending = strings.NewReader("\n\n")
			return filled, nil
		}
		if complete || err != nil {
			return filled, err
		}
	}
	return filled, nil
}

// scan says whether data completes an event: whether a line break follows another, counting CR LF as one.
func (s *eventSource) scan(data []byte) (complete bool) {
	for len(data) > 0 {
		length := lineLength(data)
		if length > 0 {
			s.open = true
			s.strays.add(data[:length])
		} else {
			length = 1
			s.strays.endLine()
			twoReturns := s.last == '\r' && data[0] == '\r'
			blankLine := s.last == '\n' || twoReturns
			if s.open && blankLine {
				complete, s.open = true, false
			}
		}
		s.last, data = data[length-1], data[length:]
	}
	return complete
}

// lineLength is the number of bytes before the first line break.
func lineLength(data []byte) int {
	// A short look ahead keeps a stream with only one kind of break from being searched to its end for each line.
	data = data[:min(len(data), 512)]
	for _, lineBreak := range [...]byte{'\n', '\r'} {
		if i := bytes.IndexByte(data, lineBreak); i >= 0 {
			data = data[:i]
		}
	}
	return len(data)
}

// strays finds errors in lines that are no field of an event, which a parser drops:
// older llama.cpp's "error: {…}", and a gateway's bare error body. [DONE] can follow either.
type strays struct {
	// line is the current line, if it can be one of those, and skipped says that it cannot.
	line    []byte
	skipped bool
	err     error
}

func (s *strays) add(part []byte) {
	if len(s.line) == 0 && part[0] != 'e' && part[0] != '{' {
		s.skipped = true
	}
	if !s.skipped {
		s.line = append(s.line, part[:min(len(part), maxErrorBytes-len(s.line))]...)
	}
}

func (s *strays) endLine() {
	line := s.line
	s.line, s.skipped = s.line[:0], false
	if s.err != nil || len(line) == 0 {
		return
	}
	if message, named := bytes.CutPrefix(line, []byte("error:")); named {
		s.err = ErrorEvent(strings.TrimSpace(string(message)))
	} else if line[0] == '{' && IsError(gjson.GetBytes(line, "error")) {
		s.err = ErrorEvent(string(line))
	}
}

// end returns the first error of a stream that has ended.
func (s *strays) end() error {
	s.endLine()
	return s.err
}
