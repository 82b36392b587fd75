package fit

import (
	"math"
	"slices"

	"github.com/inferpace/inferpace/internal/random"
)

// leastJitter is the spread below which the noise is more likely the measurement's than the server's.
const leastJitter = 0.02

// estimateJitter matches quartiles, which a few outliers do not move, and then picks the shape whose tails fit best.
func (m *model) estimateJitter() {
	slices.Sort(m.ttftRatios)
	slices.Sort(m.gapRatios)
	m.ttftRatios = withoutStalls(m.ttftRatios)
	m.gapRatios = withoutStalls(m.gapRatios)
	const enoughForAShape = 500
	ratios := m.gapRatios
	if spreadOf(ratios, m.JitterDistribution) == 0 {
		ratios = m.ttftRatios
	}
	if len(ratios) >= enoughForAShape && spreadOf(ratios, m.JitterDistribution) > 0 {
		best := shapeError(ratios, m.JitterDistribution) / 2 // the default stays unless another is much better
		for _, distribution := range random.Distributions() {
			distance := shapeError(ratios, distribution)
			if distance < best {
				best = distance
				m.JitterDistribution = distribution
			}
		}
	}
	m.TTFTJitter = spreadOf(m.ttftRatios, m.JitterDistribution)
	m.ITLJitter = spreadOf(m.gapRatios, m.JitterDistribution)
}

// withoutStalls drops sorted ratios that lie far above the rest. Among a dozen requests, three slow ones would reach the upper quartile.
func withoutStalls(ratios []float64) []float64 {
	const times, deviations = 3, 20
	middle := median(ratios)
	distances := make([]float64, len(ratios))
	for i, ratio := range ratios {
		distances[i] = math.Abs(ratio - middle)
	}
	limit := max(times*middle, middle+deviations*median(distances))
	return ratios[:upTo(ratios, limit)]
}

// spreadOf is the spread at which a distribution has the quartiles of the sorted ratios.
func spreadOf(ratios []float64, distribution string) float64 {
	const fewest, widest = 5, 2
	if len(ratios) < fewest {
		return 0
	}
	between := func(sorted []float64) float64 { return quantile(sorted, 0.75) - quantile(sorted, 0.25) }
	spread := between(ratios)
	if spread < leastJitter {
		return 0
	}
	// A spread is not the distance between the quartiles, but grows with it, so a few corrections find it.
	for range 4 {
		spread = min(widest, spread*between(ratios)/between(sample(distribution, spread)))
	}
	return math.Round(spread*1000) / 1000
}

// shapeError is how far the percentiles of the sorted ratios lie from those of a distribution with the same quartiles.
func shapeError(ratios []float64, distribution string) (sum float64) {
	drawn := sample(distribution, spreadOf(ratios, distribution))
	for percent := 2.0; percent < 100; percent += 2 {
		sum += math.Abs(quantile(ratios, percent/100) - quantile(drawn, percent/100))
	}
	return sum
}

func sample(distribution string, spread float64) []float64 {
	r := random.Rand(0, "jitter", 0)
	factors := make([]float64, 4096)
	for i := range factors {
		factors[i] = random.Factor(r, distribution, spread)
	}
	slices.Sort(factors)
	return factors
}
