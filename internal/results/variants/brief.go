package variants

import (
	"slices"
	"strings"

	"github.com/inferpace/inferpace/internal/results/compare"
	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/internal/results/verdict"
)

// brief words a comparison for someone who chooses between values. The comparison's own banner guards a build,
// so it says "Regression" or "Uncertain" of a value that is far better in most figures and loses in one.
func brief(c *compare.Comparison) render.Verdict {
	banner := c.Document().Verdict
	having := func(outcome verdict.Outcome) string {
		return labels(c, func(f compare.Figure) bool { return f.Outcome == outcome })
	}
	better, worse := having(verdict.Better), having(verdict.Worse)
	doubtful := labels(c, func(f compare.Figure) bool { return f.Outcome == verdict.Uncertain && f.LooksWorse })
	isSound := c.A.Summary.Passed && c.B.Summary.Passed
	if better == "" || !isSound {
		return banner
	}
	var sentences []string
	if worse != "" {
		banner.Tone, banner.Word = render.Doubt, "Mixed"
		sentences = append(sentences, "B is worse in "+worse+".")
	} else if c.Verdict == verdict.CannotTell {
		banner.Word = "Partly better"
	}
	sentences = append(sentences, "B is better in "+better+".")
	if doubtful != "" {
		sentences = append(sentences, "It may be worse in "+doubtful+".")
	}
	missed := slices.ContainsFunc(c.Figures, func(f compare.Figure) bool { return f.Regression && f.Outcome == verdict.Unmeasured })
	if !missed {
		banner.Reason = strings.Join(sentences, " ")
	}
	return banner
}

func labels(c *compare.Comparison, test func(compare.Figure) bool) string {
	var found []string
	for _, f := range c.Figures {
		if test(f) {
			found = append(found, report.FigureLabel(f.Name))
		}
	}
	return strings.Join(found, ", ")
}
