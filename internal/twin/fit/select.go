package fit

import "math"

// beats reports whether m explains the runs clearly better than a simpler model does.
func (m model) beats(simpler model) bool { return m.loss < 0.97*simpler.loss-0.002 }

// bestOf keeps the simple model unless a rival beats it.
func bestOf(simple model, rivals ...model) model {
	best := simple
	for _, rival := range rivals {
		if rival.beats(simple) && rival.loss < best.loss {
			best = rival
		}
	}
	return best
}

// refined keeps the simple model unless the best of many tries beats it by more than luck would: by far, or on most requests.
// A replay is chaotic, so on a noisy server one of them always looks a little better.
func refined(simple model, tries ...model) model {
	const noticeable, standardErrors = 0.02, 3
	best := bestOf(simple, tries...)
	// changed counts the requests on which the two differ, and lead is how many more of them got better than worse.
	var lead, changed float64
	for i, loss := range simple.losses {
		if gain := loss - best.losses[i]; math.Abs(gain) > noticeable {
			lead += math.Copysign(1, gain)
			changed++
		}
	}
	betterByFar := best.loss < 0.75*simple.loss
	betterOnMost := best.loss < 0.9*simple.loss && lead > standardErrors*math.Sqrt(changed)
	if betterByFar || betterOnMost {
		return best
	}
	return simple
}

// search tries a grid in ratio steps, and then ever closer on both sides of its best point.
// The loss is too rough for a gradient.
func search(low, high float64, with func(float64) model) model {
	const intervals, halvings = 6, 6
	best, centre := model{loss: math.Inf(1)}, low
	try := func(value float64) {
		m := with(value)
		if m.loss < best.loss {
			best, centre = m, value
		}
	}
	step := math.Pow(high/low, 1.0/intervals)
	for i := range intervals + 1 {
		try(low * math.Pow(step, float64(i)))
	}
	for range halvings {
		step = math.Sqrt(step)
		for _, value := range []float64{centre / step, centre * step} {
			if value > low && value < high {
				try(value)
			}
		}
	}
	return best
}
