package crosscheck

import (
	"math"
	"net/url"
	"slices"

	"github.com/inferpace/inferpace/loadtest/record"
)

// bookingMS is how long after a reply's end a server may take to count it.
const bookingMS = 100

// sums adds up successes.
type sums struct {
	succeeded int
	// input and output are of the replies whose tokens the server counted, which are inputs and outputs in number.
	input, output   float64
	inputs, outputs int
	events          float64
	cached          float64
	toldCached      int
	ttftMS, e2eMS   float64
}

func (s *sums) add(r *record.Request) {
	s.succeeded++
	if r.Tokens.InputSource == record.FromServer {
		s.inputs++
		s.input += float64(r.Tokens.Input)
	}
	if r.Tokens.OutputSource == record.FromServer {
		s.outputs++
		s.output += float64(r.Tokens.Output)
		s.events += float64(len(r.EventsMS) + r.Tokens.Hidden)
	}
	if r.Tokens.Cached != nil {
		s.toldCached++
		s.cached += float64(*r.Tokens.Cached)
	}
	s.e2eMS += r.E2EMS
	if len(r.EventsMS) > 0 {
		s.ttftMS += r.EventsMS[0]
	} else {
		s.ttftMS += r.E2EMS
	}
}

// tester is one folder: its pages of metrics, and the requests that each must have counted.
type tester struct {
	run   record.Run
	pages []*page
	// byHost has an account for each server whose own /metrics was read. It is empty if any page is
	// somewhere else, since that may count any of the requests; all pages then share the pooled account.
	byHost map[string]*account
	pooled *account
	// byURL spares parsing each request's URL.
	byURL map[string]*account
}

func newTester(run record.Run, samples []record.Sample) *tester {
	t := &tester{run: run, byHost: map[string]*account{}, byURL: map[string]*account{}}
	if run.Simulated {
		return t
	}
	t.pages = pagesOf(samples)
	loaded := map[string]bool{hostOf(run.Plan.BaselineURL): true}
	for _, u := range run.Plan.URLs {
		loaded[hostOf(u)] = true
	}
	elsewhere := slices.ContainsFunc(t.pages, func(p *page) bool { return !loaded[hostOf(p.url)] })
	for _, p := range t.pages {
		if elsewhere {
			t.pooled = t.pooled.with(p)
		} else {
			t.byHost[hostOf(p.url)] = t.byHost[hostOf(p.url)].with(p)
		}
	}
	return t
}

func pagesOf(samples []record.Sample) []*page {
	var pages []*page
	byURL := map[string]*page{}
	for _, sample := range samples {
		if sample.Server == nil {
			continue
		}
		p := byURL[sample.Server.URL]
		if p == nil {
			p = &page{url: sample.Server.URL}
			byURL[p.url] = p
			pages = append(pages, p)
		}
		p.samples = append(p.samples, sample)
	}
	return pages
}

func hostOf(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return rawURL
	}
	return u.Host
}

func (t *tester) add(r *record.Request) {
	a, known := t.byURL[r.URL]
	if !known {
		a = t.pooled
		if a == nil {
			a = t.byHost[hostOf(r.URL)]
		}
		t.byURL[r.URL] = a
	}
	if a != nil {
		a.add(r)
	}
}

// accounts lists those that can be checked, in the order of their pages.
func (t *tester) accounts() []*account {
	var accounts []*account
	for _, p := range t.pages {
		a := t.pooled
		if a == nil {
			a = t.byHost[hostOf(p.url)]
		}
		broken := slices.ContainsFunc(a.pages, func(p *page) bool { return p.broken })
		if !broken && !slices.Contains(accounts, a) {
			accounts = append(accounts, a)
		}
	}
	return accounts
}

// account is some pages of metrics, and the requests that went to the servers behind them.
type account struct {
	pages []*page
	// Every page's readings span the time from fromMS to toMS.
	fromMS, toMS float64
	// certain holds the successes that lie well inside that span, which the counters must include.
	all, certain sums
	// unfinished counts the requests that failed or were cancelled, of which the server may have done any part.
	unfinished int
	// outputConfirmed says that the counters gave the same output tokens as the replies.
	outputConfirmed bool
}

// with adds a page to an account, which may be nil.
func (a *account) with(p *page) *account {
	if a == nil {
		a = &account{fromMS: math.Inf(-1), toMS: math.Inf(1)}
	}
	a.pages = append(a.pages, p)
	a.fromMS = max(a.fromMS, p.samples[0].AtMS+p.first().TookMS)
	a.toMS = min(a.toMS, p.samples[len(p.samples)-1].AtMS)
	return a
}

func (a *account) add(r *record.Request) {
	if r.Outcome != record.Succeeded {
		a.unfinished++
		return
	}
	a.all.add(r)
	if r.StartMS >= a.fromMS && r.StartMS+r.E2EMS+bookingMS <= a.toMS {
		a.certain.add(r)
	}
}
