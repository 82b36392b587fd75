package bench

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/inferpace/inferpace/internal/tester/schedule"
	"github.com/inferpace/inferpace/internal/text/printable"
	"github.com/inferpace/inferpace/loadtest/plan"
)

const (
	redrawEvery = 200 * time.Millisecond
	// A log gets a line after logAfter, and then ever more rarely, down to one in logAtLeast.
	logAfter   = 5 * time.Second
	logAtLeast = time.Minute
	barWidth   = 16
)

// progress tells how a run is going: on a terminal in one line that it rewrites, and elsewhere in sparse plain lines.
type progress struct {
	mu  sync.Mutex
	out io.Writer
	// drawn is the width of the line that is on the terminal.
	drawn int
}

// width returns the terminal's width, or 0 if out is not one.
func (p *progress) width() int {
	file, ok := p.out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 10 {
		return width
	}
	return 80
}

// say prints a line that stays.
func (p *progress) say(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	fmt.Fprintln(p.out, printable.Line(fmt.Sprintf(format, args...), 400))
}

// erase uses spaces, which need no escape codes from the terminal.
func (p *progress) erase() {
	if p.drawn > 0 {
		fmt.Fprintf(p.out, "\r%*s\r", p.drawn, "")
		p.drawn = 0
	}
}

func (p *progress) draw(line string, width int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	line = line[:min(len(line), width-1)]
	fmt.Fprintf(p.out, "\r%-*s", p.drawn, line)
	p.drawn = len(line)
}

// follow shows a run's counts until done is closed.
func (p *progress) follow(done <-chan struct{}, settled plan.Plan, counts func() tally) {
	conversations, length := schedule.Extent(settled)
	began := time.Now()
	nextLog := logAfter
	warned := false
	ticker := time.NewTicker(redrawEvery)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			p.mu.Lock()
			defer p.mu.Unlock()
			p.erase()
			return
		case <-ticker.C:
		}
		t := counts()
		if t.firstError != nil && !warned {
			warned = true
			p.say("a request failed (%s): %s", t.firstError.Kind, t.firstError.Message)
		}
		elapsed := time.Since(began)
		if width := p.width(); width > 0 {
			p.draw(t.describe(conversations, length, true), width)
		} else if elapsed >= nextLog {
			nextLog = elapsed + min(max(logAfter, elapsed/2), logAtLeast)
			p.say("%s", t.describe(conversations, length, false))
		}
	}
}

// describe words the counts of a run that ends after so many conversations or so much time. Either may be 0.
func (t tally) describe(conversations int, length time.Duration, withBar bool) string {
	elapsed := time.Since(t.epoch)
	if t.epoch.IsZero() || elapsed <= 0 {
		return fmt.Sprintf("warming up: %d done, %d in flight", t.warmedUp, t.inFlight)
	}
	clock := elapsed.Truncate(time.Second).String()
	count := fmt.Sprint(t.ended)
	fractionDone := 0.0
	if length > 0 {
		clock = fmt.Sprintf("%s of %v", clock, length)
		fractionDone = elapsed.Seconds() / length.Seconds()
	}
	if conversations > 0 {
		count = fmt.Sprintf("%d/%d", t.conversations, conversations)
		fractionDone = max(fractionDone, float64(t.conversations)/float64(conversations))
	}
	line := fmt.Sprintf("%s: %s done, %d in flight, %d failed", clock, count, t.inFlight, t.failed)
	if withBar && (length > 0 || conversations > 0) {
		bar := strings.Repeat("=", int(min(1, fractionDone)*barWidth))
		return fmt.Sprintf("[%-*s] %s", barWidth, bar, line)
	}
	return line
}
