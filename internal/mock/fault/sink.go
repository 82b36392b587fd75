package fault

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/inferpace/inferpace/mockserver/config"
)

// The errors with which a Sink ends a response on purpose.
var (
	ErrReset = errors.New("connection reset by an injected fault")
	ErrCut   = errors.New("response cut short by an injected fault")
)

// Piece is the bytes of one output event, or of a whole reply.
type Piece struct {
	Data []byte
	// Index counts events from 0.
	Index int
	Last  bool
	Whole bool
}

// Sink sends a piece on its way.
type Sink func(Piece) error

// Wrap puts the faults that work on bytes in front of next, those that break them first.
func (p *Plan) Wrap(next Sink) Sink {
	parts := []struct {
		kind string
		wrap func(config.Fault, Sink) Sink
	}{
		{config.FaultReset, reset}, {config.FaultCut, cut}, {config.FaultMalformed, malformed},
		{config.FaultComment, comment}, {config.FaultMerge, merge}, {config.FaultSplit, split},
	}
	for _, part := range slices.Backward(parts) {
		for _, f := range p.faults {
			if f.Kind == part.kind {
				next = part.wrap(f, next)
			}
		}
	}
	return next
}

func reset(f config.Fault, next Sink) Sink {
	return func(p Piece) error {
		if reached(f, p.Index, p.Last) {
			return ErrReset
		}
		return next(p)
	}
}

// cut ends a stream between events, and a whole reply in its middle.
func cut(f config.Fault, next Sink) Sink {
	return func(p Piece) error {
		if !reached(f, p.Index, p.Last) {
			return next(p)
		}
		kept := 0
		if p.Whole {
			kept = len(p.Data) / 2
		}
		p.Data, p.Last = p.Data[:kept], true
		if err := next(p); err != nil {
			return err
		}
		return ErrCut
	}
}

// malformed drops the second half of one event's JSON, and leaves the framing whole.
func malformed(f config.Fault, next Sink) Sink {
	done := false
	return func(p Piece) error {
		start := bytes.IndexByte(p.Data, '{')
		if !done && start >= 0 && reached(f, p.Index, p.Last) {
			done = true
			line, _, _ := bytes.Cut(p.Data[start:], []byte("\n"))
			p.Data = slices.Concat(p.Data[:start+(len(line)+1)/2], p.Data[start+len(line):])
		}
		return next(p)
	}
}

func comment(_ config.Fault, next Sink) Sink {
	return func(p Piece) error {
		if !p.Whole {
			p.Data = append([]byte(": keep-alive\n\n"), p.Data...)
		}
		return next(p)
	}
}

func merge(f config.Fault, next Sink) Sink {
	var held []byte
	return func(p Piece) error {
		held = append(held, p.Data...)
		if !p.Last && (p.Index+1)%cmp.Or(f.Size, 4) != 0 {
			return nil
		}
		p.Data, held = held, held[:0]
		return next(p)
	}
}

func split(f config.Fault, next Sink) Sink {
	return func(p Piece) error {
		for data := range slices.Chunk(p.Data, cmp.Or(f.Size, 1)) {
			if err := next(Piece{Data: data, Index: p.Index, Whole: p.Whole}); err != nil {
				return err
			}
		}
		return nil
	}
}
