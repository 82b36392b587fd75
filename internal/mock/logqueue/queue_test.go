package logqueue

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
)

func TestAStuckReaderCostsLinesAndNoTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		lost, line := 0, strings.Repeat("x", 1<<20)
		q := New(writer, func(lines int) { lost += lines })
		for range 20 {
			_, _ = q.Write([]byte(line))
			synctest.Wait()
		}
		go func() {
			q.Close()
			writer.Close()
		}()
		kept, _ := io.Copy(io.Discard, reader)
		if lost == 0 || int(kept)/len(line)+lost != 20 {
			t.Errorf("%d bytes kept and %d lines reported lost, of 20 lines", kept, lost)
		}
	})
}
