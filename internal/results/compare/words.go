package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/internal/results/verdict"
	"github.com/inferpace/inferpace/loadtest/summary"
)

const runLonger = "Send at least five times as many requests as run at once."

// labels lists the figures that pass a test.
func (c *Comparison) labels(test func(Figure) bool) string {
	var labels []string
	for _, f := range c.where(test) {
		labels = append(labels, report.FigureLabel(f.Name))
	}
	return strings.Join(labels, ", ")
}

func (c *Comparison) having(outcome verdict.Outcome) string {
	return c.labels(func(f Figure) bool { return f.Outcome == outcome })
}

// reason puts first what decides the verdict, and leaves out no failure of either run.
func (c *Comparison) reason() string {
	var sentences []string
	say := func(format, list string) {
		if list != "" {
			sentences = append(sentences, fmt.Sprintf(format, list))
		}
	}
	say("B is worse in %s.", c.having(verdict.Worse))
	for _, side := range c.sides() {
		sentences = append(sentences, side.troubles()...)
	}
	if c.B.served() {
		say("Not measured in both runs: %s.", c.labels(func(f Figure) bool { return f.Regression && f.Outcome == verdict.Unmeasured }))
	}
	say("B is better in %s.", c.having(verdict.Better))
	say("B differs in %s, where neither more nor less is better.", c.having(verdict.Different))
	say("B looks worse in %s, but that may be noise.", c.labels(func(f Figure) bool { return f.Outcome == verdict.Uncertain && f.LooksWorse }))
	say("The runs cannot tell whether %s changed.", c.labels(func(f Figure) bool { return f.Outcome == verdict.Uncertain && !f.LooksWorse }))

	settled := c.having(verdict.WithinNoise) + c.having(verdict.WithinTolerance)
	switch {
	case c.Verdict == verdict.NoChange:
		say("Every difference is within noise or the tolerance, and a change of over %s is ruled out.", render.Percent(verdict.Large(c.Tolerance)))
	case c.Verdict == verdict.CannotTell && settled != "" && c.A.served():
		sentences = append(sentences, "The other figures show no change.")
	}
	return strings.Join(sentences, " ")
}

// troubles says what went wrong in a run by its own standards.
func (s namedSide) troubles() []string {
	var sentences []string
	if !s.served() {
		sentences = append(sentences, "No request of "+s.name+" succeeded.")
	}
	if len(s.FailedGates) > 0 {
		var gates []string
		for _, g := range s.FailedGates {
			gates = append(gates, g.Gate)
		}
		sentences = append(sentences, s.name+" failed its own gates: "+strings.Join(gates, ", ")+".")
	}
	switch {
	case s.Summary.Partial:
		sentences = append(sentences, s.name+" is partial.")
	case s.Summary.Verdict == summary.Inconclusive:
		sentences = append(sentences, s.name+" was inconclusive by its own gates.")
	}
	if s.Summary.Overload != nil {
		sentences = append(sentences, s.name+" was overloaded.")
	}
	return sentences
}

// remedy says what would settle the comparison. A regression needs nothing more.
func (c *Comparison) remedy() string {
	open := c.where(func(f Figure) bool { return f.Outcome == verdict.Uncertain })
	switch {
	case c.Verdict == verdict.IsWorse || c.Verdict == verdict.NoChange:
		return ""
	case !c.A.served() || c.A.Summary.Partial || c.B.Summary.Partial:
		return "Compare runs that reached their end, with requests that succeeded."
	case len(open) == 0 && c.Verdict == verdict.CannotTell:
		return "Name with --figure a latency, a throughput or a share that both runs measured."
	case len(open) == 0:
		return ""
	case c.A.Summary.Overload != nil || c.B.Summary.Overload != nil:
		return "An overloaded run's latency depends on its length. Lower the rate, or compare throughput under --concurrency."
	case min(c.A.batches.Count(), c.B.batches.Count()) == 1:
		return runLonger
	case slices.ContainsFunc(open, func(f Figure) bool { return f.Longer == 0 }):
		return "Run each side with --repeat 5, and keep --tolerance above 0."
	}
	longer := 0.0
	for _, f := range open {
		longer = max(longer, f.Longer)
	}
	sent := min(c.A.Summary.Requests.Sent, c.B.Summary.Requests.Sent)
	return fmt.Sprintf("About %s requests on each side should settle it, in longer runs or with --repeat. Or name the figures that matter with --figure.",
		render.Count(roundUp(longer*float64(sent))))
}

// roundUp keeps one digit, since the number is an estimate.
func roundUp(number float64) int {
	const most = 1e9
	number = min(number, most)
	unit := math.Pow(10, math.Floor(math.Log10(number)))
	return int(math.Ceil(number/unit) * unit)
}

// banner is green only for an answer that is sure, about a run that passed its own gates.
func (c *Comparison) banner() render.Verdict {
	v := render.Verdict{Tone: render.Good, Word: "No change", Reason: c.Reason, Remedy: c.Remedy}
	switch c.Verdict {
	case verdict.IsWorse:
		v.Tone, v.Word = render.Bad, "Regression"
		return v
	case verdict.CannotTell:
		v.Tone, v.Word = render.Doubt, "Uncertain"
	case verdict.IsBetter:
		v.Word = "Better"
	case verdict.NoChange:
	}
	if !c.B.Summary.Passed {
		v.Tone = render.Doubt
	}
	return v
}

func (c *Comparison) warnings() []summary.Message {
	// enoughBatches is how many a run needs for intervals that are not mostly a guess at its noise.
	const enoughBatches = 5
	var warnings []summary.Message
	if len(c.PlanDifferences) > 0 {
		warnings = append(warnings, summary.Message{
			Code: "plans_differ", Message: "The two plans differ, which may explain a difference. To test a server, run one plan twice.",
		})
	}
	if open := c.having(verdict.Uncertain); open != "" && c.tooFewRounds(enoughBatches) {
		warnings = append(warnings, summary.Message{Code: "short_runs", Message: "Runs this short cannot tell a difference from noise. " + runLonger})
	}
	for _, side := range c.sides() {
		if side.Summary.Partial {
			warnings = append(warnings, summary.Message{Code: "partial", Message: side.name + " did not run to its end. Run it again."})
		}
		for _, w := range side.Summary.Warnings {
			warnings = append(warnings, summary.Message{Code: w.Code, Message: "In " + side.name + ": " + w.Message})
		}
	}
	return warnings
}

// tooFewRounds leaves out an overloaded run, whose backlog, and not its length, keeps its batches few.
func (c *Comparison) tooFewRounds(enough int) bool {
	return slices.ContainsFunc(c.sides(), func(s namedSide) bool { return s.batches.Count() < enough && s.Summary.Overload == nil })
}
