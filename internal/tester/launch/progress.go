package launch

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/inferpace/inferpace/internal/text/printable"
)

// progress tells the user that a slow start is still going, in plain lines that suit a terminal and a CI log alike.
type progress struct {
	name  string
	began time.Time
	stop  func()

	mu  sync.Mutex
	out io.Writer
	log *serverLog
	// answer is why the server last counted as not ready.
	answer string
}

func startProgress(out io.Writer, name string) *progress {
	if out == nil {
		out = io.Discard
	}
	done := make(chan struct{})
	var reporter sync.WaitGroup
	p := &progress{out: out, name: printable.Line(name, 80), began: time.Now()}
	p.stop = sync.OnceFunc(func() {
		close(done)
		reporter.Wait()
	})
	reporter.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(min(2*time.Second+time.Since(p.began)/4, 15*time.Second)):
				p.waiting()
			}
		}
	})
	return p
}

func (p *progress) started(command []string, log *serverLog) {
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = word
		if word == "" || strings.ContainsAny(word, " \t\n\"'") {
			words[i] = strconv.Quote(word)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log = log
	fmt.Fprintf(p.out, "starting %s: %s\n", p.name, printable.Line(strings.Join(words, " "), 1000))
}

func (p *progress) heard(answer string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answer = "; " + printable.Line(answer, 200)
}

func (p *progress) waiting() {
	p.mu.Lock()
	defer p.mu.Unlock()
	doing := "checking what is installed"
	if p.log != nil {
		doing = "no output yet"
		if tail := p.log.tail(); len(tail) > 0 {
			doing = printable.Line(tail[len(tail)-1], 120)
		}
	}
	fmt.Fprintf(p.out, "waiting for %s (%v%s): %s\n", p.name, time.Since(p.began).Round(time.Second), p.answer, doing)
}

func (p *progress) ready(url string) {
	p.stop()
	fmt.Fprintf(p.out, "%s is ready at %s after %v\n", p.name, printable.Line(url, 200), time.Since(p.began).Round(10*time.Millisecond))
}
