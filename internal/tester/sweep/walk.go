package sweep

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"strconv"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/tester/runner"
	"github.com/inferpace/inferpace/internal/tester/schedule"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// tolerance is how near a search comes to a limit that is not a small whole number, as a fraction of it.
const tolerance = 0.05

// Step is one run of a sweep.
type Step struct {
	Value float64
	// Job has the step's own seed and folder. Only a sweep over replicas sets their number.
	runner.Job
	// Summary is set once the step has run.
	Summary *summary.Summary
}

// stepFunc runs one step.
type stepFunc func(context.Context, Step) (*summary.Summary, error)

// Result is a sweep so far.
type Result struct {
	// Steps are those that ran to their end, in the order they ran.
	Steps []Step
	// Best is the highest load, or the fewest replicas, at which every gate held.
	Best *float64
	// Partial says that steps are still to come.
	Partial bool
}

// takeSteps takes the steps of valid settings, each in a folder of its own under base.Out, and calls save after each.
// On an error the result holds the steps that had finished.
func (s Settings) takeSteps(ctx context.Context, base plan.Plan, run stepFunc, save func(Result) error) (Result, error) {
	values, err := s.steps(base)
	if err != nil {
		return Result{}, err
	}
	base.Seed = schedule.Settle(base).Seed
	if base.Dataset != "" && base.DatasetSkip == nil {
		base.DatasetSkip = new(0)
		if base.DatasetOrder == "shuffled" {
			base.DatasetSkip = new(int(random.Seed(*base.Seed, "sweep start", 0) >> 34))
		}
	}
	w := &walk{settings: s, base: base, run: run, save: save, result: Result{Partial: true}}
	if s.Search {
		err = w.search(ctx, values)
	} else {
		err = w.each(ctx, values)
	}
	if err != nil {
		return w.result, err
	}
	w.result.Partial = false
	return w.result, save(w.result)
}

type walk struct {
	settings Settings
	base     plan.Plan
	run      stepFunc
	save     func(Result) error
	result   Result
}

func (w *walk) each(ctx context.Context, values []float64) error {
	for _, value := range values {
		if _, err := w.take(ctx, value); err != nil {
			return err
		}
	}
	return nil
}

// search climbs the values until the verdict turns, and then halves the gap in which it did.
func (w *walk) search(ctx context.Context, values []float64) error {
	// The limit lies above low and at most at high. Each is 0 until a step has shown it.
	var low, high float64
	try := func(value float64) error {
		passed, err := w.take(ctx, value)
		// A load passes until it is too high, and a fleet fails until it is large enough.
		pastLimit := !passed
		if w.settings.Over == Replicas {
			pastLimit = passed
		}
		if pastLimit {
			high = value
		} else {
			low = value
		}
		return err
	}
	for _, value := range values {
		if err := try(value); err != nil {
			return err
		}
		if high > 0 {
			break
		}
	}
	for {
		middle, ok := w.between(low, high)
		if !ok {
			return nil
		}
		if err := try(middle); err != nil {
			return err
		}
	}
}

// between returns the value to try next, unless the limit is known well enough or lies outside the range.
func (w *walk) between(low, high float64) (float64, bool) {
	middle := math.Floor((low + high) / 2)
	if w.settings.Over == Rate {
		threeDigits := strconv.FormatFloat((low+high)/2, 'g', 3, 64)
		middle, _ = strconv.ParseFloat(threeDigits, 64)
	}
	inGap := low > 0 && low < middle && middle < high
	wantsExact := w.settings.Over == Concurrency || w.settings.Over == Replicas
	nearEnough := !wantsExact && high <= low*(1+tolerance)
	return middle, inGap && !nearEnough
}

// take runs one step, and says whether its gates held.
func (w *walk) take(ctx context.Context, value float64) (bool, error) {
	number := len(w.result.Steps) + 1
	step := w.settings.step(w.base, value)
	name := fmt.Sprintf("%02d-%s-%s", number, w.settings.Over, strconv.FormatFloat(value, 'f', -1, 64))
	step.Plan.Out = filepath.Join(w.base.Out, name)
	// Each step gets prompts that no cache holds. Fleets start empty, and are best compared on the same prompts.
	freshPrompts := w.settings.Over != Replicas
	if freshPrompts {
		step.Plan.Seed = new(random.Seed(*w.base.Seed, "sweep", uint64(number)) >> 32)
	}
	var err error
	step.Summary, err = w.run(ctx, step)
	if err != nil {
		return false, err
	}
	w.result.Steps = append(w.result.Steps, step)
	// The next step goes on in a dataset where this one ended.
	if freshPrompts && w.base.DatasetSkip != nil {
		w.base.DatasetSkip = new(*w.base.DatasetSkip + conversations(step))
	}
	if step.Summary.Passed && w.beatsBest(value) {
		w.result.Best = &value
	}
	return step.Summary.Passed, w.save(w.result)
}

// beatsBest says whether a value is a higher load, or a smaller fleet, than any that has passed so far.
func (w *walk) beatsBest(value float64) bool {
	switch {
	case w.result.Best == nil:
		return true
	case w.settings.Over == Replicas:
		return value < *w.result.Best
	default:
		return value > *w.result.Best
	}
}

// conversations is how many a step used: at least that, where only its requests were counted.
func conversations(step Step) int {
	if planned, _ := schedule.Extent(schedule.Settle(step.Plan)); planned > 0 {
		return planned
	}
	if step.Plan.BaselineURL != "" {
		return 2*step.Summary.Requests.Sent + 1
	}
	return step.Summary.Requests.Sent
}
