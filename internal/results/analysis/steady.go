package analysis

import (
	"math"

	"github.com/inferpace/inferpace/loadtest/summary"
)

// onPlateau says whether a request started on the plateau, which must exist.
func (a *Analysis) onPlateau(r *Request) bool {
	fromMS, toMS := a.plateauOf(r)
	// The plateau ends when the last request was due, and a real one starts a moment later.
	dueMS := r.StartMS - r.sendLag + r.slotWait
	return r.StartMS >= fromMS-roundingMS && dueMS <= toMS+roundingMS
}

// steady has no ITL, since the gaps between tokens are pooled as they are read.
func (a *Analysis) steady() *summary.Client {
	if a.Summary.Plateau == nil {
		return nil
	}
	of := func(name string) *summary.Figure {
		metric := MetricNamed("client." + name)
		return a.measured.distribution(func(r *Request) float64 {
			if !a.onPlateau(r) {
				return math.NaN()
			}
			return metric(r)
		}).Figure()
	}
	return &summary.Client{
		TTFTMS: of("ttft"), TPOTMS: of("tpot"), E2EMS: of("e2e"), TokensPerS: of("tokens_per_s"),
		E2EFromScheduleMS: of("e2e_from_schedule"), SendLagMS: of("send_lag"), ConnectMS: of("connect"), FirstContentMS: of("first_content"),
	}
}
