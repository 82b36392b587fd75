package openaiapi

import (
	"iter"
	"unicode/utf8"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/jsonbuf"
	"github.com/inferpace/inferpace/internal/mock/reply"
	"github.com/inferpace/inferpace/internal/settings"
)

const maxAlternatives = 20

// ranking yields a token and then its rivals, the most likely first, with their log probabilities.
func (s span) ranking(token, count int) iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		rivals := [maxAlternatives + 1]string{
			" the", " a", " of", " and", " to", " in", " is", " that", " it", " for", " with",
			" as", " was", " on", " by", " at", " this", " from", " or", ",", ".",
		}
		own := s.Slice(token, token+1)
		text, next := own, s.IDs[token]
		for rank := 0; rank < count && yield(text, reply.Logprob(s.IDs[token], token, rank)); rank++ {
			next++
			if rivals[next%len(rivals)] == own {
				next++
			}
			text = rivals[next%len(rivals)]
		}
	}
}

func (c *completion) chatLogprobs(d generate.Delta) {
	if !c.logprobs || d.From == d.To {
		c.Raw("null")
		return
	}
	s := c.shown(d)
	c.Raw(`{"content":[`)
	for token := s.from; token < s.to; token++ {
		for text, logprob := range s.ranking(token, 1) {
			c.openLogprob(text, logprob).Key("top_logprobs").Raw("[")
		}
		for text, logprob := range s.ranking(token, c.alternatives) {
			c.openLogprob(text, logprob).Raw("}")
		}
		c.Raw("]}")
	}
	c.Raw("]")
	if c.dialect == openAIDialect {
		c.Raw(`,"refusal":null`)
	}
	c.Raw("}")
}

func (c *completion) openLogprob(text string, logprob float64) *jsonbuf.Buffer {
	c.Next().Raw(`{"token":`).Quote(text).Key("logprob").Float(logprob).Key("bytes").Raw("[")
	for i := range len(text) {
		c.Next().Int(int(text[i]))
	}
	return c.Raw("]")
}

// textLogprobs writes the four columns of a text completion, whose text starts at offset.
func (c *completion) textLogprobs(offset int, spans []span) {
	if !c.logprobs {
		c.Raw("null")
		return
	}
	c.Raw("{")
	for _, column := range [...]string{"tokens", "text_offset", "token_logprobs", "top_logprobs"} {
		c.Key(column).Raw("[")
		for _, s := range spans {
			for token := s.from; token < s.to; token++ {
				c.Next()
				switch column {
				case "tokens":
					c.Quote(s.Slice(token, token+1))
				case "text_offset":
					c.Int(offset)
					offset += utf8.RuneCountInString(s.Slice(token, token+1))
				default:
					c.textLogprob(s, token, column == "top_logprobs")
				}
			}
		}
		c.Raw("]")
	}
	c.Raw("}")
}

func (c *completion) textLogprob(s span, token int, withRivals bool) {
	switch {
	case s.isPrompt && token == 0:
		c.Raw("null") // Nothing came before it to predict it.
	case withRivals:
		c.Raw("{")
		for text, logprob := range s.ranking(token, max(1, c.alternatives)) {
			c.Next().Quote(text).Raw(":").Float(logprob)
		}
		c.Raw("}")
	default:
		for _, logprob := range s.ranking(token, 1) {
			c.Float(logprob)
		}
	}
}

func (c *completion) countLogprobs() float64 {
	count := 0
	for i := range c.job.Choices {
		choice := &c.job.Choices[i]
		if c.logprobs {
			count += len(choice.IDs) * (1 + c.alternatives)
		}
		if c.logprobs && c.echo {
			count += len(choice.PromptIDs) * (1 + c.alternatives)
		}
		if c.promptRivals != nil {
			count += len(choice.PromptIDs) * (1 + *c.promptRivals)
		}
	}
	return float64(count)
}

// promptLogprobs writes vLLM's scores of a prompt: for each token but the first, its own and its rivals', by id.
func (c *completion) promptLogprobs(choice *generate.Choice) {
	if c.promptRivals == nil {
		return
	}
	c.Key("prompt_logprobs").Raw("[null")
	for position := 1; position < len(choice.PromptIDs); position++ {
		own := choice.PromptIDs[position]
		c.Next().Raw("{")
		for rank := range max(1, *c.promptRivals) {
			id := reply.Rival(c.tokenizer, own, rank)
			c.Next().Raw(`"`).Int(id).Raw(`":{"logprob":`).Float(reply.Logprob(own, position, rank))
			c.Key("rank").Int(rank + 1).Key("decoded_token").Quote(string(c.tokenizer.Bytes(id))).Raw("}")
		}
		c.Raw("}")
	}
	c.Raw("]")
}

// promptScoring is vLLM's way to ask for the log probabilities of a prompt.
type promptScoring struct {
	PromptLogprobs *int `json:"prompt_logprobs"`
}

func (p promptScoring) check(stream bool) error {
	rivals := settings.ValueOr(p.PromptLogprobs, 0)
	if stream && rivals > 0 {
		return invalid("prompt_logprobs", "`prompt_logprobs` are not available when `stream=True`.")
	}
	return between("prompt_logprobs", rivals, 0, maxAlternatives)
}
