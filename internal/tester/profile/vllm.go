package profile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client"
	"github.com/inferpace/inferpace/internal/wire/timings"
)

const (
	// smallestBudget is the least of vLLM's defaults for the prompt tokens of one step.
	smallestBudget = 2048
	// What a chat template and an image can add to a prompt.
	templateTokens, imageTokens = 64, 4096
)

// window is vLLM's choice of steps. It records from step number delay, counting from 1, for at most limit steps; 0 is no limit.
type window struct{ delay, limit int }

// window chooses steps that are sure to be of the stage, given the prompt tokens in a step: 0 if that is not known.
// The server's tokenizer may count a prompt up to half as long again as ours, or as much shorter.
func (p *Profiler) window(budget int) (window, error) {
	o, load := p.options, p.load
	if o.ByStage {
		return window{}, settings.Invalid("profile_by_stage", "cannot be used on vLLM: run once with --profile prefill and once with decode")
	}
	switch o.Stage {
	case both:
		return window{limit: o.Steps}, nil
	case prefill:
		sure := 1
		if budget > 0 {
			sure = max(divideUp(load.InputTokens*2/3, budget), 1)
		}
		return window{limit: p.stepsUpTo(sure)}, nil
	}
	// Each prompt may arrive for a step of its own.
	perPrompt := load.InputTokens*3/2 + templateTokens + load.Images*imageTokens
	prefillSteps := load.Together * divideUp(perPrompt, cmp.Or(budget, smallestBudget))
	left := load.OutputTokens - prefillSteps
	// Prefill can come at any step if requests start at any time, or replace ones whose length is not known.
	prefillAtAnyStep := load.Staggered || load.Refilled && load.OutputTokens == 0
	switch {
	case prefillAtAnyStep || load.InputTokens == 0:
		return window{}, settings.Invalid("profile", "decode cannot be isolated on vLLM under this load: use --concurrency with synthetic prompts and replies of fixed lengths, or --profile both")
	case load.OutputTokens > 0 && left < 1:
		return window{}, settings.Invalid("profile", "decode cannot be isolated on vLLM, where prefill may take %d steps: ask for more --output-tokens than that", prefillSteps)
	case load.Refilled:
		return window{delay: prefillSteps + 1, limit: p.stepsUpTo(left)}, nil
	}
	return window{delay: prefillSteps + 1, limit: o.Steps}, nil
}

// stepsUpTo is the number of steps that was asked for, or most if that is fewer or none was.
func (p *Profiler) stepsUpTo(most int) int {
	if p.options.Steps == 0 {
		return most
	}
	return min(p.options.Steps, most)
}

func divideUp(n, by int) int { return (n + by - 1) / by }

func (p *Profiler) vllmArguments(userArgs []string) ([]string, error) {
	for _, arg := range userArgs {
		if strings.HasPrefix(strings.ReplaceAll(arg, "_", "-"), "--profiler-config") {
			return nil, settings.Invalid("profile", "writes vLLM's --profiler-config itself: leave that argument out")
		}
	}
	budget, _ := strconv.Atoi(argument(userArgs, "--max-num-batched-tokens"))
	steps, err := p.window(max(budget, 0))
	if err != nil {
		return nil, err
	}
	// The front end's own profiler ignores the window, and would trace every stage.
	config, err := json.Marshal(map[string]any{
		"profiler": "torch", "torch_profiler_dir": p.options.Dir, "ignore_frontend": true,
		"delay_iterations": steps.delay, "max_iterations": steps.limit,
	})
	return []string{"--profiler-config", string(config)}, err
}

func (p *Profiler) startVLLM(ctx context.Context, server *client.Client) (*Session, error) {
	body := map[string]any{}
	if p.launched != "vllm" {
		steps, err := p.window(0)
		if err != nil {
			return nil, err
		}
		if steps != (window{}) {
			body["delay_iterations"], body["max_iterations"] = steps.delay, steps.limit
		}
		if p.options.Prefix != "" {
			body["profile_prefix"] = p.options.Prefix
		}
	}
	answer, err := start(ctx, server, body)
	if err != nil {
		return nil, err
	}
	watched := watch(cmp.Or(answer.Header.Get(timings.ProfileDirHeader), p.options.Dir))
	watched.serverDefault = "torch_profiler_dir in its --profiler-config"
	watched.fixed = true
	if p.launched == "vllm" {
		watched.required = true
		watched.prefix = p.options.Prefix
	}
	session := &Session{server: server, folder: watched}
	if len(body) > 0 && !takesOptions(ctx, server) {
		_, err := session.Stop(ctx)
		return nil, errors.Join(errors.New("this server takes no stage, steps or prefix in /start_profile, so its trace would not be the one asked for: "+
			"use --profile both alone, or let inferpace start vllm"), err)
	}
	return session, nil
}

// takesOptions tells a vLLM that reads the body of /start_profile from one that ignores it, and answers 200 all the same:
// only the first refuses a field of the wrong type.
// Starting twice would not tell them apart, because a vLLM with several API servers accepts that too.
func takesOptions(ctx context.Context, server *client.Client) bool {
	answer, _ := server.Control(ctx, http.MethodPost, "/start_profile", []byte(`{"max_iterations":"is this read?"}`))
	return answer.Status == http.StatusBadRequest
}
