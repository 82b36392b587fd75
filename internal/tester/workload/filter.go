package workload

import (
	"context"
	"fmt"

	"github.com/inferpace/inferpace/internal/text/tokenizer"
	"github.com/inferpace/inferpace/loadtest/plan"
)

// filter leaves out the samples whose prompts are shorter or longer than the plan allows.
func (d *dataset) filter(ctx context.Context, p plan.Prompts, tok *tokenizer.Tokenizer) error {
	if (p.DatasetMinTokens == 0 && p.DatasetMaxTokens == 0) || len(d.samples) == 0 {
		return nil
	}
	var kept []sample
	var short, long int
	for _, s := range d.samples {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		switch tokens := s.tokens(tok); {
		case tokens < p.DatasetMinTokens:
			short++
		case p.DatasetMaxTokens > 0 && tokens > p.DatasetMaxTokens:
			long++
		default:
			kept = append(kept, s)
		}
	}
	if len(kept) == 0 {
		return fmt.Errorf("has no prompt within --dataset-min-tokens and --dataset-max-tokens: %d too short, %d too long", short, long)
	}
	d.notes = append(d.notes, fmt.Sprintf("of the dataset's %d prompts, %d are kept: %d too short, %d too long", len(d.samples), len(kept), short, long))
	d.samples = kept
	return nil
}

// tokens counts the messages of all turns, without the replies to come.
func (s sample) tokens(tok *tokenizer.Tokenizer) (count int) {
	for _, t := range s.turns {
		for _, message := range t.messages {
			count += len(tok.Encode(textOf(message)))
		}
	}
	return count
}
