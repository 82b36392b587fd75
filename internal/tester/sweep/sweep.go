// Package sweep runs one plan at a series of loads, or searches them for the last at which the gates hold.
package sweep

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/tester/schedule"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// tolerance is how near a search comes to a limit that is not a small whole number, as a share of it.
const tolerance = 0.05

// Step is one run of a sweep.
type Step struct {
	Value float64
	// Plan has the step's own seed and folder.
	Plan plan.Plan
	// Replicas is set only by a sweep over replicas.
	Replicas int
	// Summary is set once the step has run.
	Summary *summary.Summary
}

// Runner runs a step's plan, live or simulated, and leaves an ordinary run folder.
type Runner func(context.Context, Step) (*summary.Summary, error)

// Result is a sweep so far.
type Result struct {
	// Steps are those that ran to their end, in the order they ran.
	Steps []Step
	// Best is the highest load, or the fewest replicas, at which every gate held.
	Best *float64
	// Partial says that steps are still to come.
	Partial bool
}

// Run takes the steps of valid settings, each in a folder of its own under base.Out, and calls save after each.
// On an error the result holds the steps that had finished.
func (s Settings) Run(ctx context.Context, base plan.Plan, runner Runner, save func(Result) error) (Result, error) {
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
	w := &walk{settings: s, base: base, runner: runner, save: save, result: Result{Partial: true}}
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
	runner   Runner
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
	// A load passes until it is too high, and a fleet fails until it is large enough.
	isPast := func(value float64) (bool, error) {
		passed, err := w.take(ctx, value)
		return passed == (w.settings.Over == Replicas), err
	}
	var low, high float64
	for _, value := range values {
		past, err := isPast(value)
		if err != nil {
			return err
		} else if past {
			high = value
			break
		}
		low = value
	}
	for middle, ok := w.between(low, high); ok; middle, ok = w.between(low, high) {
		switch past, err := isPast(middle); {
		case err != nil:
			return err
		case past:
			high = middle
		default:
			low = middle
		}
	}
	return nil
}

// between returns the value to try next, unless the limit is known well enough or lies outside the range.
func (w *walk) between(low, high float64) (float64, bool) {
	middle := math.Floor((low + high) / 2)
	if w.settings.Over == Rate {
		middle, _ = strconv.ParseFloat(strconv.FormatFloat((low+high)/2, 'g', 3, 64), 64)
	}
	exact := w.settings.Over == Concurrency || w.settings.Over == Replicas
	return middle, low > 0 && low < middle && middle < high && (exact || high > low*(1+tolerance))
}

// take runs one step, and says whether its gates held.
func (w *walk) take(ctx context.Context, value float64) (bool, error) {
	number := len(w.result.Steps) + 1
	step := w.settings.step(w.base, value)
	step.Plan.Out = filepath.Join(w.base.Out, fmt.Sprintf("%02d-%s-%s", number, w.settings.Over, strconv.FormatFloat(value, 'f', -1, 64)))
	// A seed of its own gives a step prompts that no cache holds. Fleets start empty, and are best compared on the same load.
	if w.settings.Over != Replicas {
		step.Plan.Seed = new(random.Seed(*w.base.Seed, "sweep", uint64(number)) >> 32)
	}
	var err error
	if step.Summary, err = w.runner(ctx, step); err != nil {
		return false, err
	}
	w.result.Steps = append(w.result.Steps, step)
	// The next step goes on in a dataset where this one ended.
	if skip := w.base.DatasetSkip; skip != nil && w.settings.Over != Replicas {
		w.base.DatasetSkip = new(*skip + conversations(step))
	}
	var passed []float64
	for _, step := range w.result.Steps {
		if step.Summary.Passed {
			passed = append(passed, step.Value)
		}
	}
	if len(passed) > 0 && w.settings.Over == Replicas {
		w.result.Best = new(slices.Min(passed))
	} else if len(passed) > 0 {
		w.result.Best = new(slices.Max(passed))
	}
	return step.Summary.Passed, w.save(w.result)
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
