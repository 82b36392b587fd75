package sweep

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// judged is the summary of a run with one gate.
func judged(passed bool) *summary.Summary {
	s := &summary.Summary{Passed: passed, Gates: []summary.Gate{{Gate: "requests.error_rate<=0", Passed: passed}}}
	s.Requests.Succeeded = 1
	return s
}

func run(t *testing.T, s Settings, passes func(Step) bool) (Result, []float64) {
	t.Helper()
	if err := s.Validate(plan.Default()); err != nil {
		t.Fatal(err)
	}
	var values []float64
	result, err := s.takeSteps(t.Context(), plan.Default(), func(_ context.Context, step Step) (*summary.Summary, error) {
		values = append(values, step.Value)
		return judged(passes(step)), nil
	}, func(Result) error { return nil })
	if err != nil || result.Partial {
		t.Fatalf("partial %v, error %v", result.Partial, err)
	}
	return result, values
}

func TestStepsRunInOrderWithFreshSeedsAndFolders(t *testing.T) {
	result, values := run(t, Settings{Over: InputTokens, Values: []string{"100..500", "7, 7"}}, func(Step) bool { return false })
	if want := []float64{100, 200, 400, 500, 7, 7}; !slices.Equal(values, want) {
		t.Errorf("took %v, want %v", values, want)
	}
	seeds, folders := map[uint64]bool{}, map[string]bool{}
	for _, step := range result.Steps {
		seeds[*step.Plan.Seed], folders[step.Plan.Out] = true, true
		if *step.Plan.InputTokens != int(step.Value) {
			t.Errorf("step %v has prompts of %d tokens", step.Value, *step.Plan.InputTokens)
		}
	}
	if len(seeds) != len(values) || len(folders) != len(values) || result.Best != nil {
		t.Errorf("%d seeds, %d folders, best %v", len(seeds), len(folders), result.Best)
	}
}

func TestASearchFindsEveryWholeLimit(t *testing.T) {
	for limit := 1; limit <= 130; limit++ {
		result, values := run(t, Settings{Over: Concurrency, Search: true}, func(s Step) bool { return s.Plan.Concurrency <= limit })
		if *result.Best != float64(limit) || len(values) > 16 {
			t.Errorf("concurrency %d: found %v by %v", limit, *result.Best, values)
		}
		result, values = run(t, Settings{Over: Replicas, Search: true}, func(s Step) bool { return s.Replicas >= limit })
		if *result.Best != float64(limit) {
			t.Errorf("%d replicas: found %v by %v", limit, *result.Best, values)
		}
	}
}

func TestASearchComesNearARate(t *testing.T) {
	for _, limit := range []float64{0.11, 1, 3.3, 77, 999} {
		result, values := run(t, Settings{Over: Rate, Search: true, Values: []string{"0.1..2000"}}, func(s Step) bool { return s.Plan.Rate <= limit })
		if best := *result.Best; best > limit || best*(1+tolerance) < limit {
			t.Errorf("rate %v: found %v by %v", limit, best, values)
		}
	}
}

func TestASearchStaysInItsRange(t *testing.T) {
	s := Settings{Over: Concurrency, Search: true, Values: []string{"3..10"}}
	if result, values := run(t, s, func(Step) bool { return false }); result.Best != nil || !slices.Equal(values, []float64{3}) {
		t.Errorf("with no load passing: best %v after %v", result.Best, values)
	}
	if result, values := run(t, s, func(Step) bool { return true }); *result.Best != 10 || len(values) != 3 {
		t.Errorf("with every load passing: best %v after %v", *result.Best, values)
	}
}

func TestAnInterruptedSweepKeepsItsFinishedSteps(t *testing.T) {
	var saved Result
	result, err := Default().takeSteps(t.Context(), plan.Default(), func(_ context.Context, step Step) (*summary.Summary, error) {
		if step.Value == 4 {
			return &summary.Summary{Partial: true}, context.Canceled
		}
		return &summary.Summary{Passed: true}, nil
	}, func(r Result) error { saved = r; return nil })
	if !errors.Is(err, context.Canceled) || len(result.Steps) != 2 || len(saved.Steps) != 2 || !saved.Partial {
		t.Errorf("error %v; %d steps, of which %d saved; partial %v", err, len(result.Steps), len(saved.Steps), saved.Partial)
	}
}

func TestBadSweepsAreRefused(t *testing.T) {
	for want, edit := range map[string]func(*Settings, *plan.Plan){
		"over: must be one of":    func(s *Settings, _ *plan.Plan) { s.Over = "users" },
		"values: must be numbers": func(s *Settings, _ *plan.Plan) { s.Values = []string{"1,,2"} },
		"values: must be whole":   func(s *Settings, _ *plan.Plan) { s.Values = []string{"1.5"} },
		"values: must rise":       func(s *Settings, _ *plan.Plan) { s.Values = []string{"8..1"} },
		"concurrency: is what":    func(_ *Settings, p *plan.Plan) { p.Concurrency = 4 },
		"requests: 4 cannot fill": func(s *Settings, p *plan.Plan) { s.Values, p.Requests = []string{"8"}, 4 },
		"batch: sets the load":    func(_ *Settings, p *plan.Plan) { p.Batch = 4 },
		"on one machine":          func(_ *Settings, p *plan.Plan) { p.StartAt = time.Now() },
	} {
		s, p := Default(), plan.Default()
		edit(&s, &p)
		if err := s.Validate(p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzValues(f *testing.F) {
	f.Add("0.5,2..64")
	f.Fuzz(func(t *testing.T, text string) {
		values, err := Settings{Over: Rate, Values: []string{text}}.steps(plan.Default())
		if err == nil && !(slices.Min(values) > 0) {
			t.Errorf("%q gave %v", text, values)
		}
	})
}

func TestStepsGoOnThroughADataset(t *testing.T) {
	base := plan.Default()
	base.Dataset, base.DatasetOrder, base.Requests = "prompts.txt", "file", 10
	var skips []int
	_, err := Settings{Over: Concurrency, Values: []string{"1..4"}}.takeSteps(t.Context(), base, func(_ context.Context, step Step) (*summary.Summary, error) {
		skips = append(skips, *step.Plan.DatasetSkip)
		return &summary.Summary{}, nil
	}, func(Result) error { return nil })
	if err != nil || !slices.Equal(skips, []int{0, 10, 20}) {
		t.Errorf("steps skipped %v prompts: %v", skips, err)
	}
}

// finish answers a search's steps from a function, and returns the values that it tried.
func finish(s *search, findingAt func(value float64) finding) (tried []float64) {
	for {
		value, _ := s.next()
		if value == 0 {
			value = s.toRepeat()
		}
		if value == 0 {
			return tried
		}
		tried = append(tried, value)
		s.add(value, findingAt(value))
	}
}

func TestARoughAnswerMustPassTwice(t *testing.T) {
	s := newSearch(Settings{Over: Rate}, []float64{1, 2})
	tried := finish(s, func(value float64) (f finding) {
		lucky := value == 1.5 && s.tries[value] == 0
		f.Passed = value <= 1.25 || lucky
		f.Rough = true
		return f
	})
	if best, _ := s.answer(); *best != 1.25 || s.passes[1.25] != 2 {
		t.Errorf("found %v by %v", *best, tried)
	}
}

func TestTheTopOfTheRangeIsNoAnswerUnlessItWasServed(t *testing.T) {
	s := newSearch(Settings{Over: Rate}, []float64{30, 60})
	tried := finish(s, func(value float64) (f finding) {
		f.Passed = true
		f.provenPerS = min(value, 58)
		return f
	})
	if best, _ := s.answer(); *best != 58 {
		t.Errorf("found %v by %v", *best, tried)
	}
}
