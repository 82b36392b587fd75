package workload

import (
	"slices"

	"github.com/inferpace/inferpace/internal/text/prompt"
)

// Turn is one request of a conversation.
type Turn struct {
	// Prompt holds the whole conversation so far.
	Prompt prompt.Prompt
	// Next makes the turn that follows a reply, or returns nil if that reply ends the conversation.
	// Next itself is nil if this turn is the last, whatever its reply.
	Next func(prompt.Reply) *Turn
}

// First returns the turn that opens the item's conversation.
func (item Item) First() *Turn {
	return scripted(item.Turns[0], item.Turns[1:])
}

// scripted returns a turn after which the user's messages are known in advance.
func scripted(sent prompt.Prompt, later []prompt.Prompt) *Turn {
	turn := &Turn{Prompt: sent}
	if len(later) == 0 {
		return turn
	}
	turn.Next = func(reply prompt.Reply) *Turn {
		// A script that has the assistant's message, such as the call that its results answer, needs no reply.
		if next := later[0].Messages; len(next) > 0 && next[0].Role == "assistant" {
			return scripted(follow(sent, later[0]), later[1:])
		}
		// A script has no results for the reply's tool calls, and servers refuse a call that has none.
		reply.ToolCalls = nil
		return scripted(extend(sent, reply, later[0]), later[1:])
	}
	return turn
}

// follow puts a prompt before the messages of the next.
func follow(sent, next prompt.Prompt) prompt.Prompt {
	next.Messages = slices.Concat(sent.Messages, next.Messages)
	next.InputTokens += sent.InputTokens
	if sent.IDs != nil && next.IDs != nil {
		next.IDs = slices.Concat(sent.IDs, next.IDs)
	} else {
		next.IDs = nil
	}
	return next
}

// extend puts a prompt and its reply before the messages of the next prompt.
func extend(sent prompt.Prompt, reply prompt.Reply, next prompt.Prompt) prompt.Prompt {
	answer := prompt.Message{Role: "assistant", Content: reply.Text, ToolCalls: reply.ToolCalls}
	next.Messages = slices.Concat(sent.Messages, []prompt.Message{answer}, next.Messages)
	next.InputTokens += sent.InputTokens + reply.Tokens
	if sent.IDs != nil && reply.IDs != nil && next.IDs != nil {
		next.IDs = slices.Concat(sent.IDs, reply.IDs, next.IDs)
	} else {
		next.IDs = nil
	}
	return next
}
