package sweep

import (
	"context"
	"fmt"

	"github.com/inferpace/inferpace/internal/tester/workload"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// datasetExtent is the number of prompts in the plan's dataset, or 0 without one, and the most turns in a conversation.
func datasetExtent(ctx context.Context, p plan.Plan) (size, turns int, err error) {
	if p.Dataset == "" {
		return 0, p.Turns, nil
	}
	tok, err := tokenizer.Load(ctx, p.Tokenizer)
	if err != nil {
		return 0, 0, err
	}
	source, err := workload.Open(ctx, p.Prompts, 0, tok)
	if err != nil {
		return 0, 0, err
	}
	size, turns = source.DatasetSize(), source.Turns()
	return size, turns, source.Close()
}

// promptsRepeat warns from the first step that sent a prompt which the server's cache could still hold.
func (s Settings) promptsRepeat(steps []Step, datasetSize int) []summary.Message {
	used := 0
	for _, step := range steps {
		startsEmpty := s.ResetCache || s.Virtual
		if startsEmpty {
			used = step.Conversations(step.Summary) / max(1, step.Summary.Run.Folders)
		} else {
			used += step.Conversations(step.Summary)
		}
		if datasetSize > 0 && used > datasetSize {
			return []summary.Message{{Code: "prompts_repeat", Message: fmt.Sprintf(
				"The dataset's %d prompts were used up at %s %v. A prefix cache finds those that come again, which makes a step look faster. "+
					"Use a larger dataset or synthetic prompts, or --reset-cache with steps that the dataset can fill.", datasetSize, s.Over, step.Value)}}
		}
	}
	return nil
}
