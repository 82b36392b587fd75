package redact

import "encoding/json"

// MasksHeader says whether ReceivedHeader hides the whole value of a header with this name.
func MasksHeader(name string) bool { return isSecretHeader(name) }

// ReceivedBody returns a body as the mock's journal shows it: as it came, unless it holds a secret.
// A body that is not JSON stays readable, since what is wrong with it may be why someone looks.
func ReceivedBody(text string) string {
	if json.Valid([]byte(text)) {
		return JSON(text)
	}
	return maskLabelled(text)
}
