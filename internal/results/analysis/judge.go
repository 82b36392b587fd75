package analysis

import (
	"math"
	"slices"
	"strconv"

	"github.com/inferpace/inferpace/internal/spec/gate"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// judge counts goodput first, since a gate can name it.
func (a *Analysis) judge() error {
	errorRate := "requests.error_rate<=" + strconv.FormatFloat(a.Plan.MaxErrorRate, 'f', -1, 64)
	for _, text := range slices.Concat([]string{errorRate}, a.Plan.SLOs) {
		g, err := gate.Parse(text)
		if err != nil {
			return err
		}
		a.gates = append(a.gates, g)
	}
	limits, err := a.goodputLimits()
	if err != nil {
		return err
	}
	s := a.Summary
	s.Goodput = a.goodput(limits)
	s.Verdict = summary.Passed
	if s.Partial {
		s.Verdict = summary.Inconclusive
	}
	for _, g := range a.gates {
		judged := g.Judge(s)
		judged.Verdict = summary.Passed
		if !judged.Passed {
			judged.Verdict = summary.Failed
			s.Verdict = summary.Failed
		}
		s.Gates = append(s.Gates, judged)
	}
	s.Passed = s.Verdict == summary.Passed
	return nil
}

// goodputLimits are the plan's own, or else those that its gates imply.
func (a *Analysis) goodputLimits() ([]gate.Limit, error) {
	var limits []gate.Limit
	for _, text := range a.Plan.Goodput {
		limit, err := gate.ParseLimit(text)
		if err != nil {
			return nil, err
		}
		limits = append(limits, limit)
	}
	if len(limits) > 0 {
		return limits, nil
	}
	return gate.Limits(a.gates), nil
}

func (a *Analysis) goodput(limits []gate.Limit) *summary.Goodput {
	s := a.Summary
	judged := s.Requests.Succeeded + s.Requests.Failed
	if len(limits) == 0 || judged == 0 || *s.DurationS <= 0 {
		return nil
	}
	g := &summary.Goodput{}
	var metrics []Metric
	for _, limit := range limits {
		g.Limits = append(g.Limits, limit.String())
		metrics = append(metrics, MetricNamed(limit.Metric))
	}
	tokens := 0
	for r := range a.Requests() {
		good := r.Succeeded
		for i, limit := range limits {
			// A reply of one event has no TPOT, and so cannot miss a limit on it.
			value := metrics[i](r)
			if !math.IsNaN(value) && !limit.Holds(denoise(value)) {
				good = false
			}
		}
		if good {
			g.Requests++
			tokens += r.OutputTokens()
		}
	}
	g.Share = *ratio(g.Requests, judged)
	g.RequestsPerS = *ratio(g.Requests, *s.DurationS)
	g.OutputTokensPerS = *ratio(tokens, *s.DurationS)
	return g
}
