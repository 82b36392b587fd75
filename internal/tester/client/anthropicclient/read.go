package anthropicclient

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/internal/wire/timings"
)

// reader reads one response.
type reader struct {
	x *core.Exchange
	// calls holds the index of each tool_use block. Tools that the server runs itself have an input too.
	calls map[int]bool
	// stopReason comes an event before the end.
	stopReason string
	// A prompt is the sum of these three. A later usage may restate any of them.
	uncached, cacheRead, cacheWritten int
}

func (r *reader) read(name, data string) error {
	if r.x.Ended() || core.IsDone(data) { // some gateways add one
		return nil
	}
	event, err := core.ParseJSON(data)
	if err != nil {
		return err
	}
	switch cmp.Or(event.Get("type").Str, name) {
	case "content_block_delta":
		r.readDelta(event)
	case "content_block_start":
		r.readBlock(int(event.Get("index").Int()), event.Get("content_block"))
	case "message_start":
		// Its count of the output is a placeholder.
		r.readInput(event.Get("message.usage"))
	case "message_delta":
		r.stopReason = cmp.Or(event.Get("delta.stop_reason").Str, r.stopReason)
		r.readUsage(event.Get("usage"))
	case "message_stop":
		r.end(event)
	case "message":
		for i, block := range event.Get("content").Array() {
			r.readBlock(i, block)
		}
		r.stopReason = event.Get("stop_reason").Str
		r.readUsage(event.Get("usage"))
		r.end(event)
		r.x.FinishAll()
	case "error":
		return core.ServerError(event)
	default:
		if core.IsError(event.Get("error")) {
			return core.ServerError(event)
		}
	}
	return nil
}

func (r *reader) readDelta(event gjson.Result) {
	switch delta := event.Get("delta"); delta.Get("type").Str {
	case "text_delta":
		r.x.Output(0, core.Answer, delta.Get("text").Str)
		r.x.Blank(0)
	case "thinking_delta":
		r.x.Output(0, core.Reasoning, delta.Get("thinking").Str)
	case "input_json_delta":
		piece := delta.Get("partial_json").Str
		r.x.Output(0, core.ToolCall, piece)
		if index := int(event.Get("index").Int()); r.calls[index] {
			r.x.ToolCallPiece(index, prompt.ToolCall{Arguments: piece})
		}
	}
}

// readBlock reads a block of a whole reply, or the start of a streamed one, which is usually empty.
func (r *reader) readBlock(index int, block gjson.Result) {
	switch block.Get("type").Str {
	case "text":
		r.x.Output(0, core.Answer, block.Get("text").Str)
	case "thinking":
		r.x.Output(0, core.Reasoning, block.Get("thinking").Str)
	case "tool_use":
		call := prompt.ToolCall{ID: block.Get("id").Str, Name: block.Get("name").Str}
		// In a stream, an empty input only holds the place of the pieces that follow.
		if input := block.Get("input"); r.x.ArrivedWhole() || len(input.Map()) > 0 {
			call.Arguments = input.Raw
		}
		r.x.MarkOutput(0) // the model wrote the tool's name
		r.x.Output(0, core.ToolCall, call.Arguments)
		r.x.ToolCallPiece(index, call)
		r.calls[index] = true
	}
}

func (r *reader) readUsage(usage gjson.Result) {
	r.readInput(usage)
	r.x.ReadUsage(core.Usage{
		Output:    int(usage.Get("output_tokens").Int()),
		Reasoning: int(usage.Get("output_tokens_details.thinking_tokens").Int()),
	})
}

// readInput adds up the prompt, since input_tokens leaves out what was read from the cache or written to it.
func (r *reader) readInput(usage gjson.Result) {
	uncached, read, written := usage.Get("input_tokens"), usage.Get("cache_read_input_tokens"), usage.Get("cache_creation_input_tokens")
	if uncached.Int()+read.Int()+written.Int() <= 0 {
		return // a gateway's placeholder, which does not say that the cache was missed
	}
	restate(&r.uncached, uncached)
	restate(&r.cacheRead, read)
	restate(&r.cacheWritten, written)
	r.x.InputTokens(r.uncached + r.cacheRead + r.cacheWritten)
	r.x.CachedTokens(read)
}

func restate(count *int, given gjson.Result) {
	if given.Type == gjson.Number {
		*count = int(given.Int())
	}
}

// end reads the last message. A stream without a stop reason stays unfinished: a gateway may close one whose server broke off.
func (r *reader) end(last gjson.Result) {
	r.x.End()
	r.x.ReadMock(last.Get(timings.Key).Raw)
	if r.stopReason != "" {
		r.x.Finish(0, finishReason(r.stopReason))
	}
}

// finishReason gives the names that records have on every API.
func finishReason(stopReason string) string {
	switch stopReason {
	case "end_turn", "stop_sequence":
		return "stop"
	case "max_tokens":
		return "length"
	case "tool_use":
		return "tool_calls"
	}
	return stopReason
}
