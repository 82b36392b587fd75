package sglangapi

import (
	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/jsonbuf"
	"github.com/inferpace/inferpace/internal/mock/reply"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
)

// logprobs holds a choice's lists of [logprob, id, text or null]. Its zero value adds nothing.
type logprobs struct {
	// input holds the prompt's lists, with their keys.
	input  jsonbuf.Buffer
	output []namedColumn
}

type namedColumn struct {
	key string
	column
}

func (l logprobs) write(b *jsonbuf.Buffer, from, to int) {
	b.Copy(l.input.Bytes)
	for _, list := range l.output {
		list.writeList(b.Key(list.key), from, to)
	}
}

func (l logprobs) size() int {
	size := len(l.input.Bytes)
	for _, list := range l.output {
		size += len(list.key) + len(list.data) + len(`,"":[]`)
	}
	return size
}

// logprobStart is the first prompt token that is listed. By default that is the last one.
func (r *request) logprobStart(prompt, length int) int {
	if start := settings.ValueOr(r.LogprobStart.of(prompt), -1); start >= 0 {
		return min(start, length)
	}
	return max(length-1, 0)
}

func (r *request) countLogprobs(choices []generate.Choice) (count float64) {
	for i := range choices {
		if c := &choices[i]; r.ReturnLogprob.of(c.Prompt) {
			tokens := len(c.PromptIDs) - r.logprobStart(c.Prompt, len(c.PromptIDs)) + len(c.IDs)
			count += float64(tokens) * (1 + float64(max(r.TopLogprobs.of(c.Prompt), 0)) + float64(len(r.LogprobIDs.of(c.Prompt))))
		}
	}
	return count
}

// logprobTextSize is the text of the tokens that the request chooses to list: its own, twice at most, and those that it names.
func (r *request) logprobTextSize(choices []generate.Choice, tok *tokenizer.Tokenizer) (size int) {
	for i := range choices {
		c := &choices[i]
		if !r.TextWithLogprob || !r.ReturnLogprob.of(c.Prompt) {
			continue
		}
		prompt := c.PromptIDs[r.logprobStart(c.Prompt, len(c.PromptIDs)):]
		size += 2 * (generate.TextSize(tok, prompt) + generate.TextSize(tok, c.IDs))
		size += (len(prompt) + len(c.IDs)) * generate.TextSize(tok, r.LogprobIDs.of(c.Prompt))
	}
	return size
}

func (r *request) logprobs(c *generate.Choice, tok *tokenizer.Tokenizer) (l logprobs) {
	if !r.ReturnLogprob.of(c.Prompt) {
		return l
	}
	s := scorer{tok: tok, withText: r.TextWithLogprob, top: min(r.TopLogprobs.of(c.Prompt), tok.Size()), named: r.LogprobIDs.of(c.Prompt)}
	prompt := c.PromptIDs[r.logprobStart(c.Prompt, len(c.PromptIDs)):]
	add := func(name string, entry func(b *jsonbuf.Buffer, id, position int)) {
		entries := func(ids []int, first int) column {
			return newColumn(len(ids), func(b *jsonbuf.Buffer, token int) { entry(b.Raw(","), ids[token], first+token) })
		}
		entries(prompt, 0).writeList(l.input.Raw(`,"input_`+name+`":`), 0, len(prompt))
		l.output = append(l.output, namedColumn{"output_" + name, entries(c.IDs, len(c.PromptIDs)+1)})
	}
	add("token_logprobs", s.writeOwn)
	if s.top > 0 {
		add("top_logprobs", s.writeTop)
	}
	if len(s.named) > 0 {
		add("token_ids_logprobs", s.writeNamed)
	}
	return l
}

// scorer makes up log probabilities. The token at position 0 has nothing before it, and so has none.
type scorer struct {
	tok      *tokenizer.Tokenizer
	withText bool
	top      int
	named    []int
}

func (s scorer) writeOwn(b *jsonbuf.Buffer, id, position int) {
	if position == 0 {
		s.endEntry(b.Raw("[null"), id)
	} else {
		s.endEntry(b.Raw("[").Float(reply.Logprob(id, position, 0)), id)
	}
}

// writeTop lists the token, and then its rivals.
func (s scorer) writeTop(b *jsonbuf.Buffer, id, position int) {
	s.writeRow(b, id, position, s.top, func(i int) (candidate, rank int) { return reply.Rival(s.tok, id, i), i })
}

func (s scorer) writeNamed(b *jsonbuf.Buffer, id, position int) {
	s.writeRow(b, id, position, len(s.named), func(i int) (candidate, rank int) {
		if s.named[i] == id {
			return id, 0
		}
		return s.named[i], max(s.top, 1) + i
	})
}

// writeRow scores candidates for the position that chosen took.
func (s scorer) writeRow(b *jsonbuf.Buffer, chosen, position, count int, nth func(i int) (candidate, rank int)) {
	if position == 0 {
		b.Raw("null")
		return
	}
	b.Raw("[")
	for i := range count {
		candidate, rank := nth(i)
		s.endEntry(b.Next().Raw("[").Float(reply.Logprob(chosen, position, rank)), candidate)
	}
	b.Raw("]")
}

func (s scorer) endEntry(b *jsonbuf.Buffer, id int) {
	b.Next().Int(id).Next()
	if s.withText {
		b.Quote(string(s.tok.Bytes(id))).Raw("]")
	} else {
		b.Raw("null]")
	}
}
