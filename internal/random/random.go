// Package random derives all randomness from one seed, per purpose and per request,
// so that no result depends on the order in which goroutines ask.
package random

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"
)

// Seed derives the seed of one purpose and one item, such as a request, from a parent seed.
func Seed(parent uint64, purpose string, item uint64) uint64 {
	return mix(mix(parent^Hash(purpose)) + item)
}

// Rand returns the generator of one purpose and one item.
func Rand(parent uint64, purpose string, item uint64) *rand.Rand {
	seed := Seed(parent, purpose, item)
	return rand.New(rand.NewPCG(seed, mix(seed)))
}

// Hash is 64-bit FNV-1a, which is the same in every process.
func Hash[T string | []byte](data T) uint64 {
	hash := uint64(14695981039346656037)
	for i := range len(data) {
		hash = (hash ^ uint64(data[i])) * 1099511628211
	}
	return hash
}

// mix is the SplitMix64 finaliser: neighbouring inputs give unrelated outputs.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Distributions names the shapes that Factor knows. Pareto has the heavy tail.
func Distributions() []string { return []string{"normal", "uniform", "lognormal", "gamma", "pareto"} }

// Factor draws a multiplier with mean 1 and standard deviation spread. It is never negative:
// normal and uniform are cut evenly at 0 and 2, which keeps the mean and narrows a wide spread.
func Factor(r *rand.Rand, distribution string, spread float64) float64 {
	if spread == 0 {
		return 1
	}
	switch distribution {
	case "uniform":
		return 1 + min(1, spread*math.Sqrt(3))*(2*r.Float64()-1)
	case "lognormal":
		variance := math.Log1p(spread * spread)
		return math.Exp(math.Sqrt(variance)*r.NormFloat64() - variance/2)
	case "gamma":
		shape := 1 / (spread * spread)
		return distuv.Gamma{Alpha: shape, Beta: shape, Src: r}.Rand()
	case "pareto":
		alpha := 1 + math.Sqrt(1+1/(spread*spread))
		return distuv.Pareto{Xm: (alpha - 1) / alpha, Alpha: alpha, Src: r}.Rand()
	default:
		return min(2, max(0, 1+spread*r.NormFloat64()))
	}
}
