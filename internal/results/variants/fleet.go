package variants

import (
	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// routers has the grade of each value's router. It is empty where no run had a fleet.
func (s *Set) routers() render.Section {
	t := s.table(fleetFigures())
	if len(t.Columns) == 1 {
		return render.Section{}
	}
	return render.Section{Title: "What the replicas saw", Table: t}
}

func fleetFigures() []figure {
	type fleet = summary.Fleet
	return []figure{
		{"attempts", "a request", render.Number, ofFleet(func(f *fleet) *float64 { return f.AttemptsPerRequest })},
		{"", "imbalance", render.Number, ofFleet(func(f *fleet) *float64 { return f.Imbalance })},
		{"cached", "found", render.Percent, ofFleet(func(f *fleet) *float64 { return f.CachedShare })},
		{"cached", "if shared", render.Percent, ofFleet(func(f *fleet) *float64 { return f.BestCachedShare })},
		{"wasted", "tokens", count, ofFleet(func(f *fleet) *float64 { return asFloat(f.WastedTokens) })},
		{"queued", "while idle", count, ofFleet(func(f *fleet) *float64 { return asFloat(f.QueuedWhileIdle) })},
		{"added TTFT ms", "p50", render.Number, ofFleet(func(f *fleet) *float64 { return p50(f.AddedTTFTMS) })},
		{"added TTFT ms", "p99", render.Number, ofFleet(func(f *fleet) *float64 { return p99(f.AddedTTFTMS) })},
	}
}

func ofFleet(read func(*summary.Fleet) *float64) func(*summary.Summary) *float64 {
	return func(s *summary.Summary) *float64 {
		if s.Fleet == nil {
			return nil
		}
		return read(s.Fleet)
	}
}

func asFloat(n *int) *float64 {
	if n == nil {
		return nil
	}
	return new(float64(*n))
}
