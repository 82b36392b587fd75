// Package chattemplate turns a conversation into the prompt that the mock counts and caches.
package chattemplate

import (
	"strings"

	"github.com/inferpace/inferpace/internal/text/prompt"
)

// Render writes each turn as its role, a colon, and its text on the next line, and then opens the assistant's turn.
// So a conversation's prompt and reply are the start of its next prompt, and the prefix cache serves later turns.
func Render(messages []prompt.Message) string {
	var text strings.Builder
	for _, message := range messages {
		for _, piece := range [...]string{message.Role, ":\n", message.Content, "\n\n"} {
			text.WriteString(piece)
		}
	}
	text.WriteString("assistant:\n")
	return text.String()
}
