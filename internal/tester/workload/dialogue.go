package workload

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/text/printable"
	"github.com/inferpace/inferpace/internal/text/prompt"
)

// dialogue is a list of messages, in ShareGPT's spelling or OpenAI's.
type dialogue struct {
	messages []prompt.Message
	images   []gjson.Result
	// usesTools says that the messages hold more than their text and images.
	usesTools bool
	// otherPart names the first part of a prompt that is neither text nor an image.
	otherPart string
	// calls counts the tool calls, and unanswered has the ids of those that wait for a result.
	calls      int
	unanswered []string
}

// isMessage tells a message from a row of a dataset.
func isMessage(entry gjson.Result) bool {
	hasSpeaker := entry.Get("role").Exists() || entry.Get("from").Exists()
	hasContent := entry.Get("content").Exists() || entry.Get("value").Exists()
	return hasSpeaker && hasContent && !entry.Get("prompt").Exists()
}

// readDialogue also takes bare text, alone or in the list, for what the user says.
func readDialogue(list gjson.Result) (dialogue, error) {
	var d dialogue
	for _, entry := range list.Array() {
		if entry.Type == gjson.String {
			d.messages = append(d.messages, prompt.Message{Role: "user", Content: entry.Str})
			continue
		}
		if !entry.IsObject() {
			return d, errors.New("has a message that is neither text nor an object, such as a token id")
		}
		if err := d.add(entry); err != nil {
			return d, err
		}
	}
	return d, nil
}

func (d *dialogue) add(entry gjson.Result) error {
	var speaker, kind string
	var content gjson.Result
	for key, value := range entry.ForEach {
		switch strings.ToLower(key.Str) {
		case "from", "role":
			speaker = value.Str
		case "value", "content":
			content = value
		case "output":
			if !content.Exists() {
				content = value
			}
		case "type":
			kind = value.Str
		}
	}
	role := roleOf(speaker)
	// The Responses API lists tool calls and their results without a role.
	if speaker == "" && kind != "" {
		role = "tool"
	}
	switch {
	case role == "":
		return fmt.Errorf("has a message from %q; the speakers are human or user, gpt or assistant, system and tool", printable.Line(speaker, 40))
	case role == "user" && content.Type != gjson.String && !content.IsArray():
		return errors.New(`has a user's message without text under "value" or "content"`)
	}
	d.usesTools = d.usesTools || role == "tool"
	message := prompt.Message{Role: role, Content: d.readParts(role, content)}
	calls := callsIn(entry, content, speaker)
	if role == "user" {
		d.unanswered = nil
	}
	if role == "tool" && len(calls) == 0 && kind != "reasoning" {
		message.ToolCallID = d.answered(entry)
	}
	if role != "tool" || len(calls) == 0 {
		d.messages = append(d.messages, message)
	}
	if len(calls) > 0 {
		d.addCalls(calls)
	}
	return nil
}

func roleOf(speaker string) string {
	speaker = strings.ToLower(strings.TrimSpace(speaker))
	switch speaker {
	case "human", "user":
		return "user"
	case "gpt", "assistant", "chatgpt", "bing", "bard", "bot", "model":
		return "assistant"
	case "system", "developer":
		return speaker
	case "tool", "function", "function_call", "observation":
		return "tool"
	default:
		return ""
	}
}

// readParts returns the text of a message's content, and collects its images.
func (d *dialogue) readParts(role string, content gjson.Result) string {
	if role == "tool" && content.IsObject() && !content.Get("text").Exists() {
		return content.Raw
	}
	if !content.IsArray() && !content.IsObject() {
		return content.Str
	}
	var texts []string
	for _, part := range content.Array() {
		kind := part.Get("type").Str
		switch image := part.Get("image_url"); {
		case part.Type == gjson.String:
			texts = append(texts, part.Str)
		case image.IsObject():
			d.images = append(d.images, image.Get("url"))
		case image.Exists():
			d.images = append(d.images, image)
		case part.Get("text").Type == gjson.String:
			texts = append(texts, part.Get("text").Str)
		case kind == "text" && part.Get("value").Type == gjson.String:
			texts = append(texts, part.Get("value").Str)
		case kind == "image" && !part.Get("source").Exists():
			// In Hugging Face's spelling. Without any of these keys, it marks the place of one of the row's "images".
			d.images = append(d.images, part.Get("[image,url,path]").Array()...)
		case role != "assistant" && role != "tool":
			d.otherPart = cmp.Or(d.otherPart, kind, part.Raw)
		}
	}
	return strings.Join(texts, "\n")
}
