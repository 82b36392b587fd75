package core

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// minEchoLetters keeps a reply that merely begins as a short prompt does from being taken for an inexact echo.
const minEchoLetters = 16

// openingTokens are special tokens, such as <s>, that a server decodes in front of a prompt.
var openingTokens = regexp.MustCompile(`^(\s*(<[^<>\s]{1,32}>|\[[A-Z]{3,4}\]))+`)

// WithoutEcho removes the prompt from the start of a reply. A server decodes its echo from
// tokens, which can add special ones and change spaces and case.
func WithoutEcho(reply, prompt string) string {
	if rest, found := strings.CutPrefix(reply, prompt); found {
		return rest
	}
	rest, letters := openingTokens.ReplaceAllString(reply, ""), 0
	for _, want := range openingTokens.ReplaceAllString(prompt, "") {
		if unicode.IsSpace(want) {
			continue
		}
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		got, size := utf8.DecodeRuneInString(rest)
		if unicode.ToLower(got) != unicode.ToLower(want) {
			return reply
		}
		rest = rest[size:]
		letters++
	}
	if letters < minEchoLetters {
		return reply
	}
	return rest
}
