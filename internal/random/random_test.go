package random

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

func TestFactorsHaveMeanOneAndTheirSpread(t *testing.T) {
	for _, distribution := range Distributions() {
		r, factors := Rand(1, distribution, 0), make([]float64, 100_000)
		for i := range factors {
			factors[i] = Factor(r, distribution, 0.2)
		}
		if mean, std := stat.MeanStdDev(factors, nil); math.Abs(mean-1) > 0.005 || math.Abs(std-0.2) > 0.01 || floats.Min(factors) < 0 {
			t.Errorf("%s: mean %.4f, deviation %.4f, least %.4f", distribution, mean, std, floats.Min(factors))
		}
	}
}

func TestNeighboursGetUnrelatedSeeds(t *testing.T) {
	seen := map[uint64]bool{}
	for parent := range uint64(30) {
		for item := range uint64(30) {
			seen[Seed(parent, "a", item)], seen[Seed(parent, "b", item)] = true, true
		}
	}
	if len(seen) != 1800 {
		t.Errorf("%d different seeds of 1800", len(seen))
	}
}
