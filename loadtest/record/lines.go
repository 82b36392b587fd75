package record

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
)

// batchBytes is how much of a file is decoded at once, on all cores.
const batchBytes = 1 << 20

type line[T any] struct {
	number int
	text   []byte
	value  T
	err    error
}

func readLines[T any](path string, decode func([]byte, *T) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var zero T
		file, err := os.Open(path)
		if err != nil {
			yield(zero, err)
			return
		}
		defer file.Close()
		lines := lineReader[T]{in: bufio.NewReaderSize(file, 64<<10)}
		for err == nil {
			err = lines.fill()
			lines.decode(decode)
			for i := range lines.batch {
				line := &lines.batch[i]
				if line.err != nil {
					if bytes.HasSuffix(line.text, []byte("\n")) { // else it is the torn last line
						yield(zero, fmt.Errorf("%s: line %d is damaged; delete it to use the rest: %w", path, line.number, line.err))
					}
					return
				}
				if !yield(line.value, nil) {
					return
				}
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(zero, err)
		}
	}
}

type lineReader[T any] struct {
	in     *bufio.Reader
	number int
	batch  []line[T]
}

func (r *lineReader[T]) fill() error {
	r.batch = r.batch[:0]
	for size := 0; size < batchBytes; {
		text, err := r.in.ReadBytes('\n')
		r.number++
		size += len(text)
		if len(bytes.TrimSpace(text)) > 0 {
			r.batch = append(r.batch, line[T]{number: r.number, text: text})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *lineReader[T]) decode(decode func([]byte, *T) error) {
	var workers sync.WaitGroup
	count := runtime.GOMAXPROCS(0)
	for worker := range count {
		part := r.batch[worker*len(r.batch)/count : (worker+1)*len(r.batch)/count]
		workers.Go(func() {
			for i := range part {
				part[i].err = decode(part[i].text, &part[i].value)
			}
		})
	}
	workers.Wait()
}

// decodeRequest reads the client's event times itself: they are most of a line, and encoding/json is slow at them.
func decodeRequest(text []byte, request *Request) error {
	const key = `"events_ms":[`
	before, rest, _ := bytes.Cut(text, []byte(key))
	list, after, closed := bytes.Cut(rest, []byte("]"))
	// Only the top level's key is wanted, and only once; any other layout takes the general path.
	topLevel := bytes.Count(before, []byte("{")) == bytes.Count(before, []byte("}"))+1
	if !closed || !topLevel || bytes.Contains(before, []byte(`"server"`)) {
		return json.Unmarshal(text, request)
	}
	events, ok := parseTimes(list)
	if !ok {
		return json.Unmarshal(text, request)
	}
	withoutEvents := slices.Concat(before, []byte(key+"]"), after)
	err := json.Unmarshal(withoutEvents, request)
	request.EventsMS = events
	return err
}

func parseTimes(list []byte) ([]float64, bool) {
	times := make([]float64, 0, bytes.Count(list, []byte(","))+1)
	for number := range bytes.SplitSeq(list, []byte(",")) {
		// ParseFloat also takes words, such as NaN, which JSON does not.
		if len(number) == 0 || number[0] < '0' || number[0] > '9' {
			return nil, false
		}
		ms, err := strconv.ParseFloat(string(number), 64)
		if err != nil {
			return nil, false
		}
		times = append(times, ms)
	}
	return times, true
}
