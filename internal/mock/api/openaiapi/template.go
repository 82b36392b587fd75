package openaiapi

import (
	"encoding/json"
	"strings"

	"github.com/inferpace/inferpace/internal/mock/chattemplate"
	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/reply"
	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/openai"
)

// render makes one prompt of a conversation and the tools that it offers.
func render(param string, messages []openai.Message, tools []json.RawMessage, spec reply.Spec) (generate.Prompt, error) {
	rendered := generate.Prompt{Reply: spec}
	if messages == nil {
		return rendered, malformed(param, "`%s` is required.", param)
	} else if len(messages) == 0 {
		return rendered, invalid(param, "`%s` cannot be empty.", param)
	}
	turns := make([]prompt.Message, 0, len(tools)+len(messages))
	for _, tool := range tools {
		turns = append(turns, prompt.Message{Role: "function", Content: string(tool)})
	}
	for i, message := range messages {
		if message.Role == "" {
			return rendered, malformed(param, "%s[%d] needs a role.", param, i)
		}
		var lines []string
		for _, part := range message.Content {
			switch medium, known := mediumOf(part); {
			case !known:
				return rendered, invalid(param, "%s[%d] has a content part of type %.40q that is unknown or lacks its data.", param, i, part.Type)
			case medium != "":
				rendered.Media = append(rendered.Media, random.Hash(medium))
			case part.Text != "":
				lines = append(lines, part.Text)
			}
		}
		turn := prompt.Message{Role: message.Role, Content: strings.Join(lines, "\n")}
		for _, call := range message.ToolCalls {
			turn.ToolCalls = append(turn.ToolCalls, prompt.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
		}
		turns = append(turns, turn)
		if isResult := message.Role == "tool" || message.Role == "function"; isResult || message.Role == "user" {
			rendered.Said, rendered.Reply.AfterTool = chattemplate.Text(turn), isResult
		}
	}
	rendered.Text = chattemplate.Render(turns)
	return rendered, nil
}

// mediumOf returns the content or URL of an image, a sound or a video, and "" for any other part.
func mediumOf(part openai.Part) (medium string, known bool) {
	for _, link := range [...]*openai.Link{part.ImageURL, part.AudioURL, part.VideoURL} {
		if link != nil && link.URL != "" {
			return link.URL, true
		}
	}
	if part.InputAudio != nil && part.InputAudio.Data != "" {
		return part.InputAudio.Data, true
	}
	switch part.Type {
	case "text", "input_text", "output_text":
		return "", true
	case "refusal", "thinking", "tool_reference", "file", "input_file", "input_image", "image_embeds", "audio_embeds":
		// Real servers take these, and the mock has nothing in them to count.
		return "", true
	default:
		return "", false
	}
}
