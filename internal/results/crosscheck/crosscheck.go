// Package crosscheck sets the sources of each figure against each other: what was asked for, what arrived, what the replies
// say of themselves, and the server's metrics. Where two disagree, it keeps the one that a third supports, or takes the figure out.
//
// It corrects records and readings in memory as they are read. The files keep what the server said.
package crosscheck

import (
	"fmt"
	"slices"

	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// Check examines the folders of one report. Call Begin for each, Add for each of its requests, and then End.
type Check struct {
	replies replies
	testers []*tester
}

// Findings are what a check leaves to its caller: the messages, and the figures that are of the whole run.
type Findings struct {
	Warnings, Notes []summary.Message
	// NoServerTimes says that the timings in the replies cannot be believed, and NoTokenRates that their output counts cannot.
	NoServerTimes, NoTokenRates bool
	// WrongCachedShare says that CachedShare, which may be nil, takes the place of the replies' share.
	WrongCachedShare bool
	CachedShare      *float64
}

// Begin starts on a folder. End may change the readings in its samples.
func (c *Check) Begin(run record.Run, samples []record.Sample) {
	c.testers = append(c.testers, newTester(run, samples))
}

// Add examines a request of the current folder, and corrects what its own record shows to be wrong.
func (c *Check) Add(r *record.Request) {
	t := c.testers[len(c.testers)-1]
	if t.run.Simulated {
		return
	}
	if r.Outcome == record.Succeeded {
		c.replies.add(r, t.run.Plan)
	}
	t.add(r)
}

// End compares the requests with the metrics, and blanks the readings that are not of these requests.
func (c *Check) End() Findings {
	f := &Findings{}
	checkProcesses(f, c.testers)
	var accounts []*account
	for _, t := range c.testers {
		accounts = append(accounts, t.accounts()...)
	}
	outputConfirmed := len(accounts) > 0
	for _, a := range accounts {
		a.check(f, a.all.succeeded == c.replies.succeeded)
		outputConfirmed = outputConfirmed && a.outputConfirmed
	}
	c.replies.report(f, outputConfirmed)
	return *f
}

func (f *Findings) warn(format string, args ...any) {
	// Shards read one server, and would each say nearly the same.
	const most = 8
	warning := summary.Message{Code: "inconsistent", Message: fmt.Sprintf(format, args...)}
	if len(f.Warnings) < most && !slices.Contains(f.Warnings, warning) {
		f.Warnings = append(f.Warnings, warning)
	}
}

func (f *Findings) note(code, format string, args ...any) {
	note := summary.Message{Code: code, Message: fmt.Sprintf(format, args...)}
	if !slices.Contains(f.Notes, note) {
		f.Notes = append(f.Notes, note)
	}
}
