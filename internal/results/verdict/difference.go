package verdict

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Confidence is that of every interval. It is high because a dozen figures are judged at once, and one false alarm fails a build.
const Confidence = 0.99

const (
	// sameConfidence is that of the interval that must rule out a large change: 95% on each side, as is usual in a test of
	// equivalence. It needs no allowance for a dozen figures, since "no change" asks that every one of them pass.
	sameConfidence = 0.9
	// A large change is largeFactor times the tolerance, and at most largeShare of A's figure beyond it.
	largeFactor, largeShare = 5, 0.2
	// A difference is plain when one run's typical latency is plainFactor times what the other's slowest requests saw.
	plainFactor = 3
	// Fewer samples or parts than these cannot show what is typical of a run, or what its slowest requests see.
	plainSamples, plainParts = 50, 3
	// mostPersistence bounds the correlation between neighbouring parts that an error is widened for.
	mostPersistence = 0.8
	// widestRatio bounds an interval that says nothing anyway, so that it stays a number.
	widestRatio = 1e6
)

// Outcome is the verdict on one figure of B, against A's.
type Outcome string

// The outcomes.
const (
	// WithinNoise is a difference that may be chance, where the runs rule out a large one.
	WithinNoise Outcome = "within_noise"
	// WithinTolerance is a difference that is real, but too small to count.
	WithinTolerance Outcome = "within_tolerance"
	Better          Outcome = "better"
	Worse           Outcome = "worse"
	// Different is a real difference in a figure of which neither more nor less is better, such as a count of tokens.
	Different Outcome = "different"
	// Uncertain says that the runs can neither show a difference nor rule out a large one.
	Uncertain  Outcome = "uncertain"
	Unmeasured Outcome = "not_measured"
)

// Estimate is one side's value of a figure, with what is known of its noise.
type Estimate struct {
	Value float64
	// Error is the standard error, with Freedom degrees of freedom. Freedom is 0 where the noise is unknown.
	Error   float64
	Freedom int
	// Parts holds a latency figure in each consecutive part of the run or, if Repeats is set, in each run.
	Parts   []float64
	Repeats bool
	// Samples counts the values behind a latency figure, and Slowest is their p99.
	Samples int
	Slowest float64
	// Queue is set for a latency that includes waiting, in a single run with random arrivals.
	Queue Queue
}

// Direction says which way a figure gets worse.
type Direction int

// The directions.
const (
	Neither Direction = iota
	LowerIsBetter
	HigherIsBetter
)

// Rule says how a figure is judged.
type Rule struct {
	Direction Direction
	// A difference counts if it passes both Tolerance, a share of A's value, and Least, in the figure's unit.
	Tolerance, Least float64
	// ByRatio is for a latency, whose noise grows with it. Its interval is that of B over A, so that a slow run's
	// large swings cannot explain how it came to be a hundred times the other.
	ByRatio bool
}

// Finding is what two runs say of one figure.
type Finding struct {
	// Interval is the confidence interval of B less A. It is nil where the noise is unknown.
	Interval *[2]float64 `json:"interval"`
	Outcome  Outcome     `json:"outcome"`
	// Plain says that the runs lie too far apart for noise, though one is too unsteady for the interval to show it.
	Plain bool `json:"plain,omitempty"`
	// LooksWorse says that B is worse by more than the tolerance, and LooksMuchWorse by a large change, be it noise or not.
	LooksWorse     bool `json:"-"`
	LooksMuchWorse bool `json:"-"`
	// Longer is about how many times longer the runs must be to settle an uncertain figure, or 0 if that is unknown.
	Longer float64 `json:"-"`
}

// Large is the share of A's figure that must be ruled out before "no change" is said.
func Large(tolerance float64) float64 { return min(largeFactor*tolerance, tolerance+largeShare) }

// Judge sets b against a.
func (r Rule) Judge(a, b Estimate) Finding {
	difference := b.Value - a.Value
	tolerance := max(r.Tolerance*math.Abs(a.Value), r.Least)
	large := max(Large(r.Tolerance)*math.Abs(a.Value), 2*r.Least)
	counts := math.Abs(difference) > tolerance
	moved := r.outcomeOf(difference)
	f := Finding{Interval: r.interval(a, b, Confidence), Outcome: Uncertain}
	f.LooksWorse = counts && moved == Worse
	f.LooksMuchWorse = f.LooksWorse && math.Abs(difference) > large

	known := f.Interval != nil
	beyondNoise := known && (f.Interval[0] > 0 || f.Interval[1] < 0)
	likely := r.interval(a, b, sameConfidence)
	noneLarge := known && likely[0] >= -large && likely[1] <= large
	switch {
	case counts && beyondNoise:
		f.Outcome = moved
	case counts && (plainlyAbove(a, b) || plainlyAbove(b, a)):
		f.Outcome = moved
		f.Plain = true
	case beyondNoise, !known && difference == 0:
		f.Outcome = WithinTolerance
	case noneLarge:
		f.Outcome = WithinNoise
	case known:
		f.Longer = longer(a, b, large)
	}
	return f
}

func (r Rule) outcomeOf(difference float64) Outcome {
	switch {
	case r.Direction == Neither:
		return Different
	case (difference > 0) == (r.Direction == LowerIsBetter):
		return Worse
	default:
		return Better
	}
}

func (r Rule) interval(a, b Estimate, confidence float64) *[2]float64 {
	if a.Freedom == 0 || b.Freedom == 0 {
		return nil
	}
	a.Error = a.noise()
	b.Error = b.noise()
	if !r.ByRatio || min(a.Value, b.Value) <= r.Least {
		margin := marginAt(confidence, a, b)
		return &[2]float64{b.Value - a.Value - margin, b.Value - a.Value + margin}
	}
	a.Error /= a.Value
	b.Error /= b.Value
	factor := min(math.Exp(marginAt(confidence, a, b)), widestRatio)
	return &[2]float64{b.Value/factor - a.Value, b.Value*factor - a.Value}
}

// noise is the standard error, with room for what the run's own parts understate.
func (e Estimate) noise() float64 { return max(e.Error, e.persistentError(), e.Queue.noise()) }

// persistentError is the error of the mean of a run's parts, where each resembles the one before. A slow spell can
// outlast a part, and then ten parts are fewer than ten samples.
func (e Estimate) persistentError() float64 {
	n := len(e.Parts)
	if e.Repeats || n < 4 {
		return 0
	}
	mean := stat.Mean(e.Parts, nil)
	var together, total float64
	for i, part := range e.Parts {
		total += (part - mean) * (part - mean)
		if i > 0 {
			together += (part - mean) * (e.Parts[i-1] - mean)
		}
	}
	if total == 0 {
		return 0
	}
	correlation := together / total
	// A short series understates its correlation by about this much.
	correlation += (1 + 4*correlation) / float64(n)
	correlation = max(0, min(correlation, mostPersistence))
	independent := float64(n) * (1 - correlation) / (1 + correlation)
	return stat.StdErr(stat.StdDev(e.Parts, nil), independent)
}

// Margin is half of Welch's interval for the sum or difference of independent estimates, or of Student's for one.
func Margin(estimates ...Estimate) float64 { return marginAt(Confidence, estimates...) }

func marginAt(confidence float64, estimates ...Estimate) float64 {
	var variance, weights float64
	for _, e := range estimates {
		own := e.Error * e.Error
		variance += own
		weights += own * own / float64(e.Freedom)
	}
	if variance < 1e-18 {
		return 0
	}
	return distuv.StudentsT{Sigma: math.Sqrt(variance), Nu: variance * variance / weights}.Quantile((1 + confidence) / 2)
}

// plainlyAbove says that for at least half of its length, the slow run was far beyond the fast run's slowest requests.
// It asks nothing of the slow run's noise, which is huge while a backlog grows.
func plainlyAbove(slow, fast Estimate) bool {
	if len(slow.Parts) == 0 || len(fast.Parts) < plainParts || min(slow.Samples, fast.Samples) < plainSamples {
		return false
	}
	typical := slices.Sorted(slices.Values(slow.Parts))[len(slow.Parts)/2]
	ceiling := max(fast.Slowest, fast.Value, 0)
	return slow.Value > ceiling && typical > plainFactor*ceiling
}

// longer takes noise to fall with the root of a run's length, until it is less than the difference that was seen,
// or less than the room between that and a large change.
func longer(a, b Estimate, large float64) float64 {
	const errorsInMargin, leastGain = 3.5, 2
	difference := math.Abs(b.Value - a.Value)
	wanted := max(difference, large-difference)
	if wanted == 0 {
		return 0
	}
	margin := errorsInMargin * math.Hypot(a.noise(), b.noise())
	return max(leastGain, margin*margin/(wanted*wanted))
}
