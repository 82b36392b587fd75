package verdict

import "slices"

// Answer is the verdict of a whole comparison.
type Answer string

// The answers, each about B.
const (
	IsBetter   Answer = "better"
	IsWorse    Answer = "worse"
	NoChange   Answer = "no_change"
	CannotTell Answer = "uncertain"
)

// Comparison is all that the answer of a comparison rests on.
type Comparison struct {
	Findings []Finding
	// Missing says that a figure that was asked for was not measured in both runs.
	Missing bool
	// Partial says that a run did not reach its end.
	Partial bool
	// ServedA and ServedB say that some request of that run succeeded.
	ServedA, ServedB bool
}

// Answer weighs the evidence. One figure that is worse outranks all else, and no change needs every figure to be settled.
func (c Comparison) Answer() Answer {
	has := func(outcome Outcome) bool {
		return slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Outcome == outcome })
	}
	mayBeWorse := slices.ContainsFunc(c.Findings, func(f Finding) bool {
		return f.LooksMuchWorse || f.LooksWorse && f.Interval == nil
	})
	switch {
	case has(Worse), c.ServedA && !c.ServedB:
		return IsWorse
	case c.Missing, c.Partial, !c.ServedA, mayBeWorse:
		return CannotTell
	case has(Better):
		return IsBetter
	case has(Uncertain), has(Different):
		return CannotTell
	default:
		return NoChange
	}
}
