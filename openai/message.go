// Package openai holds the parts of OpenAI's wire format, with vLLM's additions,
// that both the mock and the load tester use.
//
// The mock serves that API in internal/mock/api/openaiapi, and the tester speaks it under internal/tester/client.
package openai

import (
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"
)

// Message is one turn of a conversation.
type Message struct {
	Role    string  `json:"role"`
	Content Content `json:"content"`
	// ToolCalls are the calls that an assistant's turn made.
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
}

// Content is what a message says. On the wire, a lone text part is a plain string.
type Content []Part

// Part is text, an image or a sound.
type Part struct {
	// Type is "text", "image_url", "input_audio", or one of vLLM's "audio_url" and "video_url".
	Type       string `json:"type"`
	Text       string `json:"text,omitempty"`
	ImageURL   *Link  `json:"image_url,omitempty"`
	AudioURL   *Link  `json:"audio_url,omitempty"`
	VideoURL   *Link  `json:"video_url,omitempty"`
	InputAudio *Audio `json:"input_audio,omitempty"`
}

// Link is the address of an image, a sound or a video, or its content as a data URL.
type Link struct {
	URL string `json:"url"`
}

// Audio is a sound, in base64.
type Audio struct {
	Data   string `json:"data"`
	Format string `json:"format"`
}

// ToolCall is a model's call of a function.
type ToolCall struct {
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function FunctionCall `json:"function"`
}

// FunctionCall names a function and gives its arguments, as JSON text.
type FunctionCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// MarshalJSON writes a lone text part as a string, which every server accepts.
func (c Content) MarshalJSON() ([]byte, error) {
	if len(c) == 1 && c[0].Type == "text" {
		return json.Marshal(c[0].Text)
	}
	return json.Marshal([]Part(c))
}

// UnmarshalJSON reads a string, a list of parts, or null. A bare string stands for a text part, or for a link.
//
// It does not hand the parts back to encoding/json, which would scan an image's data again at every level.
func (c *Content) UnmarshalJSON(data []byte) error {
	content := gjson.ParseBytes(data)
	*c = nil
	ok := !content.IsObject()
	if content.Type != gjson.Null {
		content.ForEach(func(_, value gjson.Result) bool {
			part, isPart := readPart(value)
			*c, ok = append(*c, part), ok && isPart
			return ok
		})
	}
	if !ok {
		return errors.New("a message's content must be a string or a list of content parts")
	}
	return nil
}

func readPart(value gjson.Result) (part Part, ok bool) {
	ok = true
	text := func(field gjson.Result) string {
		ok = ok && (field.Type == gjson.String || field.Type == gjson.Null)
		return field.Str
	}
	link := func(field gjson.Result) *Link {
		if field.IsObject() {
			field = field.Get("url")
		}
		if url := text(field); url != "" {
			return &Link{URL: url}
		}
		return nil
	}
	if !value.IsObject() {
		return Part{Type: "text", Text: value.Str}, value.Type == gjson.String
	}
	for key, field := range value.ForEach {
		switch key.Str {
		case "type":
			part.Type = text(field)
		case "text":
			part.Text = text(field)
		case "image_url":
			part.ImageURL = link(field)
		case "audio_url":
			part.AudioURL = link(field)
		case "video_url":
			part.VideoURL = link(field)
		case "input_audio":
			if field.IsObject() {
				part.InputAudio = &Audio{Data: text(field.Get("data")), Format: text(field.Get("format"))}
			}
		}
	}
	return part, ok
}
