package launch

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/inferpace/inferpace/internal/redact"
)

// minGuessedLength keeps a setting such as USE_AUTH=true from blotting out a whole log.
const minGuessedLength = 6

var (
	// secretInText finds secrets that we were never told, by what comes before them.
	secretInText = regexp.MustCompile(`(?i)((?:api[-_]?key|(?:hf|hub|access|auth|api)[-_]token|secret|password)['"]?\s*[=:]\s*\[?['"]?|bearer\s+)[^\s'",&)\]}]+`)
	urlInText    = regexp.MustCompile(`://[^\s'"]+`)
)

// masker keeps secrets out of logs, command lines and errors.
type masker struct {
	given, guessed redact.Secrets
}

// newMasker knows the given secrets, and the values of arguments and variables whose names give them away.
func newMasker(given redact.Secrets, env map[string]string, commands ...[]string) *masker {
	m := &masker{given: given}
	for _, list := range append(commands, environment(env, nil)) {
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

// namesSecret adds llama.cpp's short flag for a Hugging Face token to the usual names.
func namesSecret(name string) bool { return name == "-hft" || redact.IsSecretName(name) }

// secretArguments finds "NAME=secret" and "--name secret…", and gives each secret under its index.
func secretArguments(args []string) map[int]string {
	found := map[int]string{}
	flag := "" // the one before, if it names a secret
	for i, arg := range args {
		name, value, assigns := strings.Cut(arg, "=")
		if inner, innerValue, ok := strings.Cut(value, "="); ok && !namesSecret(name) {
			name, value = inner, innerValue // As in --env=HF_TOKEN=secret.
		}
		switch {
		case flag != "" && !isFlag(arg):
			if found[i] = arg; flag == "--api-key" {
				continue // vLLM takes several.
			}
		case assigns && value != "" && namesSecret(name):
			found[i] = value
		}
		if flag = ""; isFlag(arg) && !assigns && namesSecret(arg) {
			flag = arg
		}
	}
	return found
}

func (m *masker) text(text string) string {
	text = m.guessed.Message(m.given.Message(text))
	if strings.Contains(text, "://") {
		text = urlInText.ReplaceAllStringFunc(text, redact.URL)
	}
	// The pattern is slow, and a busy server's log is read in the process that measures.
	lower := strings.ToLower(text)
	if slices.ContainsFunc([]string{"key", "_token", "-token", "secret", "password", "bearer"}, func(word string) bool { return strings.Contains(lower, word) }) {
		text = secretInText.ReplaceAllString(text, "${1}"+redact.Mask)
	}
	return text
}

func (m *masker) command(args []string) []string {
	secrets := secretArguments(args)
	clean := make([]string, len(args))
	for i, arg := range args {
		if secret, ok := secrets[i]; ok {
			arg = strings.TrimSuffix(arg, secret) + redact.Mask
		}
		clean[i] = m.text(arg)
	}
	return clean
}

// error returns err itself unless its message holds a secret.
func (m *masker) error(err error) error {
	if err == nil || m.text(err.Error()) == err.Error() {
		return err
	}
	return maskedError(m.text(err.Error()))
}

// maskedError has no cause to unwrap, because the cause holds the secret.
type maskedError string

func (e maskedError) Error() string { return string(e) }
