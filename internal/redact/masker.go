package redact

import (
	"errors"
	"regexp"
	"strings"
)

var urlInText = regexp.MustCompile(`://[^\s'"]+`)

// Masker keeps secrets out of another program's command line, log and errors.
// Besides those that it knows, it masks the secret parts of URLs, and whatever follows a label such as "api_key=".
type Masker struct {
	given, guessed Secrets
}

// NewMasker knows the given secrets, and those that names give away in lists of arguments or of NAME=value variables.
func NewMasker(given Secrets, lists ...[]string) *Masker {
	m := &Masker{given: given}
	for _, secret := range InArguments(lists...) {
		m.guessed.Add(secret)
	}
	return m
}

// Text masks a line of a log, or a message.
func (m *Masker) Text(text string) string {
	text = m.given.Message(text)
	text = m.guessed.Message(text)
	if strings.Contains(text, "://") {
		text = urlInText.ReplaceAllStringFunc(text, URL)
	}
	return maskLabelled(text)
}

// Command returns a masked copy of a command line.
func (m *Masker) Command(args []string) []string {
	secrets := secretArguments(args)
	masked := make([]string, len(args))
	for i, arg := range args {
		arg = maskArgument(arg, secrets[i])
		masked[i] = m.Text(arg)
	}
	return masked
}

// Err returns err itself unless its message holds a secret.
// A masked error has no cause to unwrap, because the cause holds the secret.
func (m *Masker) Err(err error) error {
	if err == nil {
		return nil
	}
	masked := m.Text(err.Error())
	if masked == err.Error() {
		return err
	}
	return errors.New(masked)
}
