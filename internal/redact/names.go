package redact

import (
	"regexp"
	"slices"
	"strings"
)

// This file holds every rule by which a name gives a secret away. They differ in how readily they
// guess, because masking too much costs little in a header, and hides a setting such as --max-tokens elsewhere.

var (
	secretEnding = regexp.MustCompile(`(?i)(key|token|secret|password|passwd|auth|authorization|credentials?|cookie|signature|sig)$`)
	// secretHeaderWords count anywhere in a header's name.
	secretHeaderWords = []string{"auth", "key", "token", "secret", "cookie", "pass", "credential", "signature", "session", "jwt", "assertion"}
	// publicHeader matches the headers that decide what was measured, and so belong in a run's files.
	publicHeader = regexp.MustCompile(`(?i)^(accept|accept-encoding|content-type|host|user-agent|x-inferpace)$`)

	// labelledSecret finds a secret in free text by what stands before it, which is the first group.
	labelledSecret = regexp.MustCompile(`(?i)((?:api[-_]?key|(?:hf|hub|access|auth|api)[-_]token|secret|password)['"]?\s*[=:]\s*\[?['"]?|bearer\s+)[^\s'",&)\]}]+`)
	// labelWords has a part of every label that labelledSecret matches.
	labelWords = []string{"key", "_token", "-token", "secret", "password", "bearer"}
)

// isSecretName says whether a field, flag or variable of this name usually holds a secret.
func isSecretName(name string) bool {
	const llamaCppToken = "-hft"
	return name == llamaCppToken || secretEnding.MatchString(name)
}

// isSecretHeader says whether a header that someone else sent may hold a secret.
func isSecretHeader(name string) bool {
	// The mock asks for each header of each request, so this covers secretEnding without the slower pattern.
	return containsAny(name, secretHeaderWords) || strings.HasSuffix(strings.ToLower(name), "sig")
}

// maskLabelled masks what follows a label such as "api_key=" or "Bearer".
func maskLabelled(text string) string {
	// The pattern is slow, and a busy server's log is read in the process that measures.
	if !containsAny(text, labelWords) {
		return text
	}
	return labelledSecret.ReplaceAllString(text, "${1}"+Mask)
}

// containsAny ignores the case of the text. The words are in lower case.
func containsAny(text string, words []string) bool {
	lower := strings.ToLower(text)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(lower, word) })
}
