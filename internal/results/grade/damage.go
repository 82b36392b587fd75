package grade

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/loadtest/record"
)

// checkAttempt refuses numbers that no replica can have measured, which would spoil every sum.
func checkAttempt(dir string, a *record.Attempt) error {
	const thirtyYearsMS = 1e12
	times := []float64{math.Abs(a.ArrivedMS), a.E2EMS, settings.ValueOr(a.QueueMS, 0), settings.ValueOr(a.FirstTokenMS, 0), settings.ValueOr(a.TTFTMS, 0)}
	cached := settings.ValueOr(a.CachedTokens, 0)
	counts := []int{a.InputTokens, a.OutputTokens, a.BlockSize, cached}
	soundTimes := slices.Min(times) >= 0 && slices.Max(times) <= thirtyYearsMS
	soundCounts := slices.Min(counts) >= 0 && slices.Max(counts) <= math.MaxInt32 && cached <= a.InputTokens
	if soundTimes && soundCounts {
		return nil
	}
	return fmt.Errorf("%s: the attempt with arrived_ms %v holds an impossible time or count; delete its line to use the rest",
		filepath.Join(dir, record.AttemptsFile), a.ArrivedMS)
}

// checkNames refuses an attempt at a replica that is not listed, which would be in no row.
func checkNames(dir string, attempts []*attempt, replicas []record.Replica) error {
	listed := map[string]bool{}
	for _, r := range replicas {
		listed[r.Name] = true
	}
	for _, a := range attempts {
		if !listed[a.Replica] {
			return fmt.Errorf("%s names the replica %q, which %s does not list", filepath.Join(dir, record.AttemptsFile), a.Replica, record.ReplicasFile)
		}
	}
	return nil
}
