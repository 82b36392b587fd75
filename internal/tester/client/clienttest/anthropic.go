package clienttest

import "fmt"

func anthropicSpeaker() Speaker {
	event := func(name, members string) string {
		return "event: " + name + "\n" + Data(`{"type":%q%s}`, name, members)
	}
	const overloaded = `,"error":{"type":"overloaded_error","message":"overloaded"}`
	return Speaker{
		Opening: event("message_start", `,"message":{"type":"message","content":[],"usage":{"output_tokens":1}}`) +
			event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`),
		Text: func(text string, _ int) string {
			return event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":`+Quote(text)+`}`)
		},
		Finish: func(tokens int) string {
			delta := fmt.Sprintf(`,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":%d}`, tokens)
			return event("content_block_stop", `,"index":0`) + event("message_delta", delta) + event("message_stop", "")
		},
		Failures: []string{event("error", overloaded), Data(`{"type":"error"%s}`, overloaded), Data(`{"error":{"message":"overloaded"}}`)},
		Whole: func(text string) string {
			return fmt.Sprintf(`{"type":"message","content":[{"type":"text","text":%s}],"stop_reason":"end_turn"}`, Quote(text))
		},
	}
}
