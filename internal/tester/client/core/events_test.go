package core

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// pieces is a body that gives one piece to each read.
type pieces struct {
	left  []string
	reads int
}

func (p *pieces) Read(into []byte) (int, error) {
	p.reads++
	if len(p.left) == 0 {
		return 0, io.EOF
	}
	n := copy(into, p.left[0])
	p.left = p.left[1:]
	return n, nil
}

// frameAll lists each event with the read that completed it, which gives it its time, and then any stray error.
func frameAll(frame framing, stream []string) (seen []string) {
	body := &pieces{left: stream}
	var strays strays
	for e, err := range frame(body, 1<<20, &strays) {
		if e.name != "" || e.data != "" || err != nil {
			seen = append(seen, fmt.Sprintf("%q %q cut=%v read=%d %v", e.name, e.data, e.cut, body.reads, err))
		}
	}
	return append(seen, fmt.Sprint(strays.end()))
}

func TestTheFastFramingAgreesWithGoSSE(t *testing.T) {
	word := rapid.SampledFrom([]string{
		"\n", "\n", "\n\n", "\r", "\r\n", "\r\n\r\n", "data: ", "\ndata:", "data", "\nevent: ", "id: 1", "retry: 5", ":", " ", "x", "é",
		"error: ", `{"error":"no"}`, strings.Repeat("y", 600),
	})
	words := rapid.SliceOfN(word, 0, 25)
	lengths := rapid.SliceOfN(rapid.IntRange(1, 30), 1, 20)
	for seed := range 3000 {
		text := strings.Join(words.Example(seed), "")
		if len(text) > 2000 {
			continue // a piece must fit any read
		}
		if seed%10 == 0 {
			text = "\uFEFFdata: " + text
		}
		var stream []string
		for _, length := range append(lengths.Example(seed), len(text)) {
			length = min(length, len(text))
			if length > 0 {
				stream = append(stream, text[:length])
			}
			text = text[length:]
		}
		got, want := frameAll(frameFast, stream), frameAll(frameStandard, stream)
		if !slices.Equal(got, want) {
			t.Fatalf("%q gives\n%q, and go-sse\n%q", stream, got, want)
		}
	}
}
