package core

import (
	"math"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/loadtest/record"
)

// Units of time, in milliseconds.
const (
	Nanoseconds  = 1e-6
	Milliseconds = 1.0
	Seconds      = 1e3
)

// maxMS, some 30 years, is above any duration and below any date.
const maxMS = 1e12

// Duration converts a server's figure to milliseconds. It is nil unless the figure is a usable number.
func Duration(value gjson.Result, unit float64) *float64 {
	if value.Type != gjson.Number {
		return nil
	}
	return Usable(value.Num * unit)
}

// Usable rounds milliseconds to the microsecond. It is nil for a figure that cannot be a duration.
func Usable(ms float64) *float64 {
	if ms >= 0 && ms < maxMS {
		return new(math.Round(ms*1e3) / 1e3)
	}
	return nil
}

// Sum adds figures. It is nil if any part is, or if the total is not usable.
func Sum(parts ...*float64) *float64 {
	total := 0.0
	for _, part := range parts {
		if part == nil {
			return nil
		}
		total += *part
	}
	return Usable(total)
}

// SetServer notes a server's native timings, unless they are empty or the mock gave its own.
func (x *Exchange) SetServer(server record.Server) {
	empty := server.QueueMS == nil && server.FirstTokenMS == nil && server.TTFTMS == nil && server.E2EMS == nil
	if !empty && !x.HasMockTimings() {
		x.Server = &server
	}
}

// SetPhases notes timings that say when the first and the last token were made, from the request's arrival.
func (x *Exchange) SetPhases(source string, queue, firstToken, lastToken *float64) {
	x.SetServer(x.phases(source, queue, firstToken, lastToken))
}

// SetPhasesAfterQueue is for a clock that starts when the queue ends. The queue is added where it is known.
func (x *Exchange) SetPhasesAfterQueue(source string, queue, firstToken, lastToken *float64) {
	if queue != nil {
		firstToken, lastToken = Sum(queue, firstToken), Sum(queue, lastToken)
	}
	server := x.phases(source, queue, firstToken, lastToken)
	server.IncludesQueue = queue != nil
	x.SetServer(server)
}

// phases has a whole reply's TTFT at its last token, since its first output leaves with that.
func (x *Exchange) phases(source string, queue, firstToken, lastToken *float64) record.Server {
	server := record.Server{Source: source, IncludesQueue: true, QueueMS: queue, FirstTokenMS: firstToken, TTFTMS: firstToken, E2EMS: lastToken}
	if x.arrivedWhole {
		server.TTFTMS = lastToken
	}
	return server
}
