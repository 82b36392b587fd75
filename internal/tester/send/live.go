package send

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/inferpace/inferpace/internal/redact"
	"github.com/inferpace/inferpace/internal/text/printable"
)

// liveText prints the first reply as it arrives, and the others of a batch after it.
// It prints from its own goroutine, so that a slow terminal or pipe holds up no stream, and changes no time.
type liveText struct {
	out  io.Writer
	wake chan struct{}
	done chan error
	// maskers has one for each reply, which only the goroutine that prints uses.
	maskers []*redact.Stream

	mu sync.Mutex
	// unprinted holds each reply's text.
	unprinted []strings.Builder
}

func newLiveText(out io.Writer, replies int, secrets *redact.Secrets) *liveText {
	l := &liveText{out: out, wake: make(chan struct{}, 1), done: make(chan error, 1), unprinted: make([]strings.Builder, replies)}
	for range replies {
		l.maskers = append(l.maskers, secrets.Stream())
	}
	go l.print()
	return l
}

func (l *liveText) add(reply int, text string) {
	l.mu.Lock()
	l.unprinted[reply].WriteString(text)
	l.mu.Unlock()
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// finish prints what is left. Nothing may be added after it.
func (l *liveText) finish() error {
	close(l.wake)
	return <-l.done
}

func (l *liveText) print() {
	var err error
	current, atLineStart := -1, true
	show := func(reply int, text string) {
		if text == "" {
			return
		}
		if reply != current && len(l.unprinted) > 1 {
			text = fmt.Sprintf("[%d] %s", reply+1, text)
			if !atLineStart {
				text = "\n" + text
			}
		}
		_, failed := io.WriteString(l.out, printable.Text(text))
		err = cmp.Or(err, failed)
		current = reply
		atLineStart = strings.HasSuffix(text, "\n")
	}
	for range l.wake {
		show(0, l.maskers[0].Next(l.take(0)))
	}
	for reply, masker := range l.maskers {
		show(reply, masker.Next(l.take(reply)))
		show(reply, masker.Rest())
	}
	if !atLineStart {
		fmt.Fprintln(l.out)
	}
	l.done <- err
}

func (l *liveText) take(reply int) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.unprinted[reply].Reset()
	return l.unprinted[reply].String()
}
