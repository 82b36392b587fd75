package anthropicapi

import (
	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/jsonbuf"
	"github.com/inferpace/inferpace/internal/mock/reply"
	"github.com/inferpace/inferpace/internal/wire/timings"
)

// Event adds to each block that the delta touches, and starts and stops blocks as it passes their ends.
func (m *message) Event(out *generate.Frames, d generate.Delta) {
	if !m.started {
		m.started = true
		m.start(out, d.CachedTokens)
	}
	for i, part := range m.choice.Parts {
		if part.To <= d.From || part.From >= d.To {
			continue
		}
		if d.From <= part.From {
			m.startBlock(out, i, part)
		}
		m.addToBlock(out, i, part.Kind, m.choice.Slice(max(d.From, part.From), min(d.To, part.To)))
		if d.To >= part.To {
			m.stopBlock(out, i, part.Kind)
		}
	}
	if d.Last {
		m.stop(out, d)
	}
}

// Fail sends the error, which ends a stream.
func (m *message) Fail(out *generate.Frames, err *generate.Error) {
	_, body := word(err, m.job.ID)
	out.Named("error", m.Reset().Value(body).Bytes)
}

func (m *message) start(out *generate.Frames, cachedTokens int) {
	m.open("message_start").Key("message")
	m.head().Raw(`,"content":[],"stop_reason":null,"stop_sequence":null`)
	m.usage(cachedTokens, false)
	m.Raw("}")
	m.send(out)
	// Anthropic sends one near the start, so a client that cannot take it fails here too.
	m.open("ping")
	m.send(out)
}

func (m *message) startBlock(out *generate.Frames, index int, part reply.Part) {
	empty := ""
	if part.Kind == reply.ToolCall {
		empty = "{}"
	}
	m.open("content_block_start").Key("index").Int(index).Key("content_block")
	m.block(part, empty, "")
	m.send(out)
}

func (m *message) addToBlock(out *generate.Frames, index int, kind reply.PartKind, text string) {
	switch kind {
	case reply.Content:
		m.delta(out, index, "text_delta", "text", text)
	case reply.Reasoning:
		m.delta(out, index, "thinking_delta", "thinking", text)
	case reply.ToolCall:
		m.delta(out, index, "input_json_delta", "partial_json", text)
	}
}

func (m *message) stopBlock(out *generate.Frames, index int, kind reply.PartKind) {
	if kind == reply.Reasoning {
		m.delta(out, index, "signature_delta", "signature", m.signature)
	}
	m.open("content_block_stop").Key("index").Int(index)
	m.send(out)
}

func (m *message) delta(out *generate.Frames, index int, kind, key, text string) {
	m.open("content_block_delta").Key("index").Int(index).Raw(`,"delta":{"type":`).Quote(kind).Key(key).Quote(text).Raw("}")
	m.send(out)
}

func (m *message) stop(out *generate.Frames, d generate.Delta) {
	m.open("message_delta").Key("delta").Raw("{")
	m.ending()
	m.Raw("}")
	m.usage(d.CachedTokens, true)
	m.send(out)
	m.open("message_stop").Key(timings.Key).Value(d.Timings)
	m.send(out)
}

func (m *message) open(event string) *jsonbuf.Buffer {
	m.event = event
	return m.Reset().Raw(`{"type":"`).Raw(event).Raw(`"`)
}

func (m *message) send(out *generate.Frames) { out.Named(m.event, m.Raw("}").Bytes) }
