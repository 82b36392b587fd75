package analysis

import (
	"slices"
	"testing"

	"github.com/inferpace/inferpace/internal/results/runtest"
	"github.com/inferpace/inferpace/loadtest/record"
)

// The server sends a token every 10 ms, and most are read four at a time.
func TestALateReadIsNeitherITLNorBuffering(t *testing.T) {
	for _, testersFault := range []bool{true, false} {
		s := summarize(t, healthy(func(r *record.Request) {
			r.Exchange = runtest.Success(0, 10, 20, 60, 60, 60, 60, 100, 100, 100, 100, 110).Exchange
			r.Server = &record.Server{TTFTMS: new(10.0), E2EMS: new(110.0), IncludesQueue: true}
			if testersFault {
				r.LateReadsMS = []float64{60, 100}
			}
		}))
		var codes []string
		for _, w := range s.Warnings {
			codes = append(codes, w.Code)
		}
		itl := s.Client.ITLMS
		trueITL := itl.Min > 9.9 && itl.Max < 10.1
		if trueITL != testersFault || slices.Contains(codes, "late_reads") != testersFault || slices.Contains(codes, "buffered_stream") == testersFault {
			t.Errorf("with the tester at fault: %v, ITL is from %v to %v, and the warnings are %v", testersFault, itl.Min, itl.Max, codes)
		}
	}
}
