package core

import "github.com/inferpace/inferpace/internal/text/prompt"

// toolCalls puts a reply's tool calls together from the pieces in which they are streamed.
type toolCalls struct {
	calls []*partialCall
	// newest finds the last call that began at each of the API's positions.
	newest map[int]*partialCall
}

type partialCall struct {
	id, name  string
	arguments []byte
}

// ToolCallPiece notes a tool call, or a further piece of the one at that position in the reply.
// It serves Result.ToolCalls alone: the arguments are timed and counted by Output.
func (x *Exchange) ToolCallPiece(position int, piece prompt.ToolCall) {
	t := &x.toolCalls
	call := t.newest[position]
	// Calls that come whole may all have one position, and then only their ids tell them apart.
	hasOtherID := call != nil && call.id != "" && piece.ID != "" && piece.ID != call.id
	if call == nil || hasOtherID {
		if t.newest == nil {
			t.newest = map[int]*partialCall{}
		}
		call = &partialCall{}
		t.newest[position] = call
		t.calls = append(t.calls, call)
	}
	if call.id == "" {
		call.id = piece.ID
	}
	if call.name == "" {
		call.name = piece.Name
	}
	call.arguments = append(call.arguments, piece.Arguments...)
}

func (x *Exchange) wholeToolCalls() []prompt.ToolCall {
	var calls []prompt.ToolCall
	for _, call := range x.toolCalls.calls {
		calls = append(calls, prompt.ToolCall{ID: call.id, Name: call.name, Arguments: string(call.arguments)})
	}
	return calls
}
