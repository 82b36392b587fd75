// Package reply decides what the mock says: text, reasoning and tool calls, as tokens.
// A reply is a function of the seed and the request, and knows nothing of time.
package reply

import (
	"encoding/json"

	"github.com/inferpace/inferpace/internal/text/tokenizer"
)

// Spec is what a request asks of its reply, in no API's format.
type Spec struct {
	// MaxTokens is the request's limit, or its API's default. It is 0 where there is neither.
	MaxTokens int
	MinTokens int
	// IgnoreEOS runs the reply to MaxTokens.
	IgnoreEOS bool
	Stop      []string
	StopIDs   []int
	// StopPatterns are regular expressions. The token that completes a match ends the reply, and is kept.
	StopPatterns []string
	// KeepStop leaves the matched stop string in the text.
	KeepStop bool
	// Seed is the request's own seed.
	Seed uint64
	// Schema makes the text a JSON value that fits it.
	Schema json.RawMessage
	// Tools may be called. With MustCall one is; with Parallel several can be.
	Tools    []Tool
	MustCall bool
	Parallel bool
	// AfterTool says that the conversation ends with a tool's result, which is answered in text.
	AfterTool bool
	// Reason allows reasoning before the answer, in an API that has a place for it.
	Reason bool
	// ReasoningTokens, if above 0, replaces the configured length of the reasoning.
	ReasoningTokens int
	// OneOf makes the text one of these strings.
	OneOf []string
	// Pattern makes the text match a regular expression.
	Pattern string
	// Grammar makes the text a sentence of an EBNF grammar.
	Grammar string
}

// Tool is a function that a reply can call.
type Tool struct {
	Name       string
	Parameters json.RawMessage
}

// Finish says why a reply ended.
type Finish uint8

const (
	// Natural is the model's own end.
	Natural Finish = iota
	// Length is the token limit.
	Length
	// Stopped is a stop string or id.
	Stopped
	// ToolCalls is the model's own end after it called tools.
	ToolCalls
)

// PartKind is the channel that a run of tokens goes to.
type PartKind uint8

// The kinds of part.
const (
	Content PartKind = iota
	Reasoning
	ToolCall
)

// Part is the tokens From up to To, all on one channel.
type Part struct {
	Kind     PartKind
	From, To int
	// Name and CallID belong to a tool call, whose text is its arguments.
	Name, CallID string
}

// Reply is one choice, whole. It has at least one token.
type Reply struct {
	IDs   []int
	Parts []Part
	// Text is the text of all parts, joined.
	Text string
	// Ends holds where each token's text ends in Text, always between characters.
	Ends   []int32
	Finish Finish
	// StopString is the string or pattern that a Stopped reply matched. It is empty where that was the last id.
	StopString string
}

// Slice is the text of the tokens from up to to. It does not allocate.
func (r *Reply) Slice(from, to int) string { return r.Text[r.offset(from):r.offset(to)] }

func (r *Reply) offset(token int) int32 {
	if token == 0 {
		return 0
	}
	return r.Ends[token-1]
}

// Count is how many of the reply's tokens are of one kind.
func (r *Reply) Count(kind PartKind) int {
	count := 0
	for _, part := range r.Parts {
		if part.Kind == kind {
			count += part.To - part.From
		}
	}
	return count
}

// Of gives known tokens, such as a prompt's, the form of a reply.
func Of(tok *tokenizer.Tokenizer, ids []int) Reply {
	r := Reply{IDs: ids}
	if len(ids) > 0 {
		r.Parts = []Part{{To: len(ids)}}
	}
	r.decode(tok)
	return r
}

// decode fills in the text. Each part is decoded apart, so that no character spans two.
func (r *Reply) decode(tok *tokenizer.Tokenizer) {
	const bytesPerToken = 6
	text := make([]byte, 0, len(r.IDs)*bytesPerToken)
	r.Ends = make([]int32, len(r.IDs))
	for _, part := range r.Parts {
		decoder := tok.NewDecoder()
		for i := part.From; i < part.To; i++ {
			text = append(text, decoder.Add(r.IDs[i])...)
			r.Ends[i] = int32(len(text))
		}
		text = append(text, decoder.Flush()...)
		r.Ends[part.To-1] = int32(len(text))
	}
	r.Text = string(text)
}
