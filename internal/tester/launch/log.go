package launch

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/inferpace/inferpace/internal/redact"
)

const (
	tailLines     = 20
	tailLineBytes = 500
	// maxLineBytes bounds the memory that a line without an end can take.
	maxLineBytes = 1 << 20
)

var terminalColor = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")

// serverLog passes a server's output on a line at a time, so that no secret is split, and remembers the end.
type serverLog struct {
	masker *redact.Masker
	// onLine, if set, sees each line before it is masked.
	onLine func(string)

	mu      sync.Mutex
	out     io.Writer
	err     error
	pending []byte
	recent  []string
	// redrawn says that the last line ended with a carriage return, as a progress bar's do.
	redrawn bool
}

func newServerLog(out io.Writer, masker *redact.Masker) *serverLog {
	if out == nil {
		out = io.Discard
	}
	return &serverLog{out: out, masker: masker}
}

// Write never fails, because a server must not stall or die when its log cannot be kept.
func (l *serverLog) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for rest := data; len(rest) > 0; {
		end := bytes.IndexAny(rest, "\r\n") + 1
		if end == 0 {
			l.pending = append(l.pending, rest...)
			break
		}
		l.pending = append(l.pending, rest[:end]...)
		rest = rest[end:]
		l.flush()
	}
	if len(l.pending) > maxLineBytes {
		l.flush()
	}
	return len(data), nil
}

func (l *serverLog) flush() {
	if l.onLine != nil {
		l.onLine(string(l.pending))
	}
	line := l.masker.Text(terminalColor.ReplaceAllLiteralString(string(l.pending), ""))
	l.pending = l.pending[:0]
	if l.err == nil {
		_, l.err = io.WriteString(l.out, line)
	}
	if text := strings.TrimRight(line, " \t\r\n"); text != "" {
		if l.redrawn {
			l.recent = l.recent[:len(l.recent)-1]
		}
		text = text[:min(len(text), tailLineBytes)]
		l.recent = append(l.recent, strings.ToValidUTF8(text, ""))
		if len(l.recent) > tailLines {
			l.recent = l.recent[1:]
		}
		l.redrawn = true
	}
	l.redrawn = l.redrawn && strings.HasSuffix(line, "\r")
}

// tail is the last lines that were not blank.
func (l *serverLog) tail() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.recent)
}

// close writes an unfinished line, and lets go of the writer.
func (l *serverLog) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flush()
	l.out = io.Discard
	if l.err != nil {
		return fmt.Errorf("cannot keep the server's log: %w", l.err)
	}
	return nil
}
