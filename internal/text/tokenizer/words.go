package tokenizer

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// The patterns that cut text into words in most vocabularies. They are matched by hand, which is
// ten times as fast as a regular expression.
const (
	cl100kPattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	qwenPattern   = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
)

// cl100kWord, which Llama 3 shares, and qwenWord give the length of the first word of a text that is not empty.
func cl100kWord(text string) int { return firstWord(text, 3) }

func qwenWord(text string) int { return firstWord(text, 1) }

// gpt2Word matches 's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
func gpt2Word(text string) int {
	if ending := contraction(text); ending != "" && ending != "'ſ" && strings.HasPrefix(text, ending) {
		return len(ending)
	}
	rest := strings.TrimPrefix(text, " ")
	if length := span(rest, unicode.IsLetter) + span(rest, unicode.IsNumber) + span(rest, isSymbol); length > 0 {
		return len(text) - len(rest) + length
	}
	return spaces(text)
}

func firstWord(text string, maxDigits int) int {
	first, size := utf8.DecodeRuneInString(text)
	if ending := contraction(text); ending != "" {
		return len(ending)
	}
	if unicode.IsNumber(first) {
		digits := 0
		return span(text, func(r rune) bool {
			digits++
			return digits <= maxDigits && unicode.IsNumber(r)
		})
	}
	if !isNewline(first) {
		if letters := span(text[size:], unicode.IsLetter); letters > 0 || unicode.IsLetter(first) {
			return size + letters
		}
	}
	rest := strings.TrimPrefix(text, " ")
	if symbols := span(rest, isSymbol); symbols > 0 {
		return len(text) - len(rest) + symbols + span(rest[symbols:], isNewline)
	}
	if newline := strings.LastIndexAny(text[:span(text, unicode.IsSpace)], "\r\n"); newline >= 0 {
		return newline + 1
	}
	return spaces(text)
}

// contraction is the English ending that text starts with, in any letter case. The long s is a case of s.
func contraction(text string) string {
	if text[0] != '\'' {
		return ""
	}
	for _, ending := range [...]string{"'s", "'t", "'re", "'ve", "'m", "'ll", "'d", "'ſ"} {
		if len(text) >= len(ending) && strings.EqualFold(text[:len(ending)], ending) {
			return ending
		}
	}
	return ""
}

// spaces takes white space, but leaves the last to a word that follows.
func spaces(text string) int {
	end := span(text, unicode.IsSpace)
	if _, last := utf8.DecodeLastRuneInString(text[:end]); end < len(text) && end > last {
		return end - last
	}
	return end
}

func span(text string, belongs func(rune) bool) int {
	for i, r := range text {
		if !belongs(r) {
			return i
		}
	}
	return len(text)
}

func isNewline(r rune) bool { return r == '\r' || r == '\n' }

func isSymbol(r rune) bool {
	return !unicode.IsSpace(r) && !unicode.IsLetter(r) && !unicode.IsNumber(r)
}
