package runner

import (
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/schedule"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// Conversations is how many a job used, given its summary: at least that, where only its requests were counted.
// Each prompt of a batch is one. The next job skips so many rows of a dataset.
func (j Job) Conversations(s *summary.Summary) int {
	return j.items(s) * settings.ValueOr(j.Plan.BatchSize, 1)
}

func (j Job) items(s *summary.Summary) int {
	runs := max(1, s.Run.Folders)
	if planned, _ := schedule.Extent(schedule.Settle(j.Plan)); planned > 0 {
		return runs * planned
	}
	if j.Plan.BaselineURL != "" {
		return 2*s.Requests.Sent + runs
	}
	return s.Requests.Sent
}
