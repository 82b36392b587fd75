// Package runtest writes run folders for the tests of what reads them.
package runtest

import (
	"testing"
	"time"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/results/recorder"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

// Run is a run to be written.
type Run struct {
	record.Run
	Requests []record.Request
	Samples  []record.Sample
}

// New returns a complete run of the default plan.
func New(records ...record.Request) *Run {
	p := plan.Default()
	p.Model, p.URLs = "mock", []string{"http://localhost:8000"}
	start := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	return &Run{Run: record.Run{Format: record.Format, Plan: p, StartedAt: start, Complete: true, Clock: "process"}, Requests: records}
}

// Write puts the run in a temporary folder, and opens it.
func (r *Run) Write(t testing.TB) *record.Folder {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	run := r.Run
	run.Plan.Seed = new(random.Hash(dir))
	writer, err := recorder.Create(dir, run)
	check(err)
	conversation := -1
	for _, request := range r.Requests {
		if request.Turn == 0 {
			conversation++
		}
		request.Index = conversation
		check(writer.Add(request))
	}
	for _, sample := range r.Samples {
		check(writer.AddSample(sample))
	}
	check(writer.Close(run))
	folder, err := record.Open(dir)
	check(err)
	return folder
}

// Success is a stream of one token to an event, which ends with its last.
func Success(startMS float64, eventsMS ...float64) record.Request {
	return record.Request{ScheduledMS: startMS, StartMS: startMS, Exchange: record.Exchange{
		Outcome: record.Succeeded, Streamed: true, EventsMS: eventsMS, E2EMS: eventsMS[len(eventsMS)-1],
		Tokens: record.Tokens{Input: 100, InputSource: record.FromServer, Output: len(eventsMS), OutputSource: record.FromServer},
	}}
}

// Timed adds the timings of a mock that kept its schedule, and wrote each event overheadMS before it arrived.
func Timed(r record.Request, overheadMS float64) record.Request {
	ttft := r.EventsMS[0] - overheadMS
	e2e := r.E2EMS - overheadMS
	r.Server = &record.Server{
		Source: "inferpace", IncludesQueue: true, QueueMS: new(0.0), FirstTokenMS: new(ttft), TTFTMS: new(ttft), E2EMS: new(e2e),
		Writes: len(r.EventsMS),
	}
	r.Expected = &record.Expected{TTFTMS: ttft, E2EMS: e2e}
	return r
}

// Failure is a request that failed after e2eMS.
func Failure(startMS, e2eMS float64, kind record.ErrorKind, message string) record.Request {
	return record.Request{ScheduledMS: startMS, StartMS: startMS, Exchange: record.Exchange{
		Outcome: record.Failed, E2EMS: e2eMS, Error: &record.Error{Kind: kind, Message: message},
	}}
}

// Each lists what item gives for 0 to n-1.
func Each[T any](n int, item func(i int) T) []T {
	items := make([]T, n)
	for i := range items {
		items[i] = item(i)
	}
	return items
}

// Even is n times, gapMS apart.
func Even(n int, firstMS, gapMS float64) []float64 {
	return Each(n, func(i int) float64 { return firstMS + float64(i)*gapMS })
}
