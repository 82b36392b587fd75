package fit

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// terms is the number of costs in a linear model. The first is the constant.
const terms = 4

type vector [terms]float64

func (v vector) dot(w vector) (sum float64) {
	for i := range v {
		sum += v[i] * w[i]
	}
	return sum
}

// row is a time in milliseconds, and how much of each cost it is made of.
type row struct {
	amounts vector
	ms      float64
	// count is how many measurements ms is the mean of.
	count float64
}

const (
	// resolution is the relative error below which a fit counts as exact.
	resolution = 0.002
	// Residuals count in full up to huberAt standard deviations, less beyond, and not at all past outlierAt.
	huberAt, outlierAt = 2, 8
	// madToStd turns a median absolute deviation into a normal standard deviation.
	madToStd = 1.4826
	// significance is the gain in log-likelihood, doubled, that a term must bring: two standard errors.
	significance = 4
	// Least absolute deviations come first, so that outliers cannot hide by pulling the start their way.
	medianRounds, huberRounds = 15, 8
)

// regress fits costs that are never negative, on relative errors, and discounts outliers.
// A term that is not offered, or that the rows do not call for, stays 0.
func regress(rows []row, offered [terms]bool) vector {
	var allowed uint
	for i, ok := range offered {
		if ok {
			allowed |= 1 << i
		}
	}
	weights := startingWeights(rows)
	for round := range medianRounds + huberRounds {
		costs := solve(rows, weights, allowed, 0)
		reweigh(rows, weights, costs, round < medianRounds)
	}
	return solve(rows, weights, allowed, significance)
}

// startingWeights make errors relative, but to no less than the median time.
// Events that arrive in a burst have gaps of nearly nothing, and one of those would outweigh all the rest.
func startingWeights(rows []row) []float64 {
	times := make([]float64, len(rows))
	for i, r := range rows {
		times[i] = r.ms
	}
	usual := median(times)
	weights := make([]float64, len(rows))
	for i, r := range rows {
		weights[i] = r.count / math.Pow(max(r.ms, usual), 2)
	}
	return weights
}

// reweigh gives less weight to the rows that the costs explain badly.
// With toMedian, the next solution moves towards least absolute deviations. Without, it follows Huber's loss.
func reweigh(rows []row, weights []float64, costs vector, toMedian bool) {
	residuals := make([]float64, len(rows))
	for i, r := range rows {
		predicted := max(costs.dot(r.amounts), shortestMS)
		weights[i] = r.count / (predicted * predicted)
		residuals[i] = math.Abs(r.ms-predicted) * math.Sqrt(weights[i])
	}
	std := max(resolution, madToStd*median(residuals))
	for i, residual := range residuals {
		switch {
		case toMedian:
			weights[i] /= max(residual, resolution)
		case residual > max(outlierAt*std, 0.25):
			weights[i] = 0
		case residual > huberAt*std:
			weights[i] *= huberAt * std / residual
		}
	}
}

// solve is non-negative least squares. With so few terms it can try every subset of them,
// and charges a subset penalty for each term beside the constant.
func solve(rows []row, weights []float64, allowed uint, penalty float64) (best vector) {
	var gram [terms]vector
	var moments vector
	var total float64
	for k, r := range rows {
		for i, x := range r.amounts {
			for j, y := range r.amounts {
				gram[i][j] += weights[k] * x * y
			}
			moments[i] += weights[k] * x * r.ms
		}
		total += weights[k] * r.ms * r.ms
	}
	bestScore := math.Inf(1)
	// This visits each subset of the allowed bits, apart from the empty one.
	for subset := allowed; subset > 0; subset = (subset - 1) & allowed {
		costs, ok := solveSubset(gram, moments, subset)
		if !ok {
			continue
		}
		unexplained := max(0, 1-costs.dot(moments)/total) + resolution*resolution
		extraTerms := bits.OnesCount(subset >> 1)
		score := float64(len(rows))*math.Log(unexplained) + penalty*float64(extraTerms)
		if score <= bestScore {
			best, bestScore = costs, score
		}
	}
	return best
}

// solveSubset solves the normal equations, scaled to a unit diagonal, for the terms in subset.
func solveSubset(gram [terms]vector, moments vector, subset uint) (costs vector, ok bool) {
	var used []int
	for i := range terms {
		if subset&(1<<i) != 0 {
			used = append(used, i)
		}
	}
	left := mat.NewSymDense(len(used), nil)
	right := mat.NewVecDense(len(used), nil)
	for a, i := range used {
		for b, j := range used {
			left.SetSym(a, b, gram[i][j]/math.Sqrt(gram[i][i]*gram[j][j]))
		}
		right.SetVec(a, moments[i]/math.Sqrt(gram[i][i]))
	}
	// Terms that nearly repeat each other would split their cost by chance.
	const worstCondition = 1e6
	var factors mat.Cholesky
	factored := factors.Factorize(left)
	distinct := factored && factors.Cond() < worstCondition
	if !distinct {
		return costs, false
	}
	var solution mat.VecDense
	if err := factors.SolveVecTo(&solution, right); err != nil {
		return costs, false
	}
	for a, i := range used {
		costs[i] = solution.AtVec(a) / math.Sqrt(gram[i][i])
		if costs[i] < 0 || math.IsNaN(costs[i]) {
			return costs, false
		}
	}
	return costs, true
}

// levels counts the values that lie well apart, each at least half as large again as the one before.
func levels(values []float64) int {
	count, last := 0, math.Inf(-1)
	for _, value := range slices.Sorted(slices.Values(values)) {
		if value > last && value >= 1.5*last {
			count++
			last = value
		}
	}
	return count
}

// quantile interpolates between sorted values.
func quantile(sorted []float64, p float64) float64 {
	whole, part := math.Modf(p * float64(len(sorted)-1))
	below := int(whole)
	above := min(below+1, len(sorted)-1)
	return sorted[below]*(1-part) + sorted[above]*part
}

// median is 0 for no values.
func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return quantile(slices.Sorted(slices.Values(values)), 0.5)
}
