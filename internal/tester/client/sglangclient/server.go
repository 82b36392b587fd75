package sglangclient

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/internal/text/prompt"
)

// ownMarker finds a placeholder that the user wrote, in the forms that models use.
var ownMarker = regexp.MustCompile(`<[|\w]*(?i:image|img|media)[|\w]*>|\[IMG\]`)

// marker is what is known of the placeholder that stands for an image in a model's prompt.
// /generate applies no chat template, and drops an image that has no placeholder.
type marker struct {
	// told is false if the server did not describe its model.
	told     bool
	textOnly bool
	known    bool
	text     string
}

// describe fetches /model_info or /server_info, which older releases have only with "get_" in front.
func describe(c *core.Caller, name string) (gjson.Result, error) {
	info, err := c.GetSchema(c.URL("/" + name))
	if core.LacksRoute(err) {
		return c.GetSchema(c.URL("/get_" + name))
	}
	return info, err
}

func findMarker(c *core.Caller) marker {
	info, err := describe(c, "model_info")
	m := marker{told: err == nil, textOnly: info.Get("has_image_understanding").Type == gjson.False, known: true}
	switch info.Get("model_type").Str {
	case "qwen2_vl", "qwen2_5_vl", "qwen3_vl", "qwen3_vl_moe":
		m.text = "<|vision_start|><|image_pad|><|vision_end|>"
	case "gemma3":
		m.text = "<start_of_image>"
	case "mock": // It counts each image without one.
	default:
		m.known = false
	}
	return m
}

// textOf is a prompt's text, with a placeholder for each image in front of the last turn.
func (s sglang) textOf(r *core.Request, p prompt.Prompt) (string, error) {
	text := core.PlainText(p)
	if len(p.Images) == 0 {
		return text, nil
	}
	m := s.imageMarker()
	switch {
	case m.textOnly:
		return "", settings.Invalid("images", "cannot reach the model: SGLang says that it does not take images")
	case ownMarker.MatchString(text):
		return text, nil
	case !m.told:
		r.Omit("a placeholder for each image, without which SGLang drops it (--api openai-chat needs none)")
		return text, nil
	case !m.known:
		return "", settings.Invalid("images", "would be dropped: SGLang's /generate needs this model's image placeholder in the prompt. "+
			"Use --api openai-chat, or write the placeholder in each prompt")
	}
	lastTurn := len(text) - len(p.Messages[len(p.Messages)-1].Content)
	return text[:lastTurn] + strings.Repeat(m.text, len(p.Images)) + text[lastTurn:], nil
}

// lacksSeed says that the server is known to be from before sampling_seed, and would fail on that key.
func lacksSeed(c *core.Caller) bool {
	info, _ := describe(c, "server_info") // a server that does not say is given the seed
	var major, minor, patch int
	if _, err := fmt.Sscanf(info.Get("version").Str, "%d.%d.%d", &major, &minor, &patch); err != nil {
		return false
	}
	// A build from source calls itself 0.0.0.
	return minor > 0 && slices.Compare([]int{major, minor, patch}, []int{0, 5, 3}) < 0
}
