package analysis

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/loadtest/summary"
)

func TestImpossibleCountsAreNamedAndNotCounted(t *testing.T) {
	for name, damage := range map[string]func(*record.Request){
		"output":     func(r *record.Request) { r.Tokens.Output = 1 << 62 },
		"input":      func(r *record.Request) { r.Tokens.Input = 1 << 62 },
		"cached":     func(r *record.Request) { r.Tokens.Cached = new(1 << 62) },
		"a negative": func(r *record.Request) { r.Tokens.Output = -5 },
	} {
		t.Run(name, func(t *testing.T) {
			run := oneByOne(100)
			for i := range 4 {
				run.Requests[i].Asked.InputTokens = 100
				damage(&run.Requests[i])
			}
			s := summarize(t, run)
			figures{"tokens.output": 40, "tokens.input": 4000, "tokens.sources.events": 4}.check(t, s)
			expectMessage(t, s.Warnings, "damaged_records: number 1, 2, 3, 4")
		})
	}
}

func TestARecordWithAnImpossibleTimeIsLost(t *testing.T) {
	run := oneByOne(100)
	run.Requests[0].E2EMS = -1
	run.Requests[1].StartMS = 1e300
	s := summarize(t, run)
	figures{"requests.sent": 38, "throughput.requests_per_s": 10}.check(t, s)
	expectMessage(t, s.Warnings, "damaged_records: number 1, 2")
	if s.Verdict != summary.Inconclusive {
		t.Errorf("the verdict is %s", s.Verdict)
	}
}

func TestARepeatedLineCountsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		damage  func(lines [][]byte) [][]byte
		sent    float64
		partial bool
	}{
		"the whole file, twice": {func(lines [][]byte) [][]byte { return slices.Concat(lines, lines) }, 40, false},
		"in place of another":   {func(lines [][]byte) [][]byte { return append(lines[:39], lines[0]) }, 39, true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := oneByOne(100).Write(t).Dir
			path := filepath.Join(dir, record.RequestsFile)
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			lines := c.damage(slices.Collect(bytes.Lines(text)))
			if err := os.WriteFile(path, slices.Concat(lines...), 0o644); err != nil {
				t.Fatal(err)
			}
			s := opened(t, dir)
			figures{"requests.sent": c.sent, "throughput.requests_per_s": 10}.check(t, s)
			expectMessage(t, s.Warnings, "damaged_records: repeated an earlier one")
			if s.Partial != c.partial {
				t.Errorf("partial is %v", s.Partial)
			}
		})
	}
}
