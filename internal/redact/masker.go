package redact

import (
	"errors"
	"os"
	"regexp"
	"strings"
)

// minGuessedLength keeps a setting such as USE_AUTH=true from blotting out a whole log.
const minGuessedLength = 6

var urlInText = regexp.MustCompile(`://[^\s'"]+`)

// Masker keeps secrets out of another program's command line, log and errors.
// Besides those that it knows, it masks the secret parts of URLs, and whatever follows a label such as "api_key=".
type Masker struct {
	given, guessed Secrets
}

// NewMasker knows the given secrets, and those that names give away in lists of arguments or of NAME=value variables.
func NewMasker(given Secrets, lists ...[]string) *Masker {
	m := &Masker{given: given}
	for _, list := range lists {
		for _, secret := range secretArguments(list) {
			if len(secret) >= minGuessedLength && !isPath(secret) {
				m.guessed.Add(secret)
			}
		}
	}
	return m
}

// isPath spares the file that holds a secret, whose name a message may need.
func isPath(value string) bool {
	_, err := os.Stat(value)
	return err == nil && strings.ContainsRune(value, os.PathSeparator)
}

// secretArguments finds "NAME=secret" and "--name secret", and gives each secret under its index.
func secretArguments(args []string) map[int]string {
	found := map[int]string{}
	secretFlag := "" // the flag whose value comes next, if that is a secret
	for i, arg := range args {
		isFlag := strings.HasPrefix(arg, "-")
		if secretFlag != "" && !isFlag {
			found[i] = arg
			if secretFlag != "--api-key" { // vLLM takes several keys after that one.
				secretFlag = ""
			}
			continue
		}
		if secret := assignedSecret(arg); secret != "" {
			found[i] = secret
		}
		secretFlag = ""
		if isFlag && !strings.Contains(arg, "=") && isSecretName(arg) {
			secretFlag = arg
		}
	}
	return found
}

// assignedSecret returns the secret in "NAME=secret" or "--env=NAME=secret", or else "".
func assignedSecret(arg string) string {
	name, value, _ := strings.Cut(arg, "=")
	if isSecretName(name) {
		return value
	}
	name, value, _ = strings.Cut(value, "=")
	if isSecretName(name) {
		return value
	}
	return ""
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
		if secret, ok := secrets[i]; ok {
			arg = strings.TrimSuffix(arg, secret) + Mask
		}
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
