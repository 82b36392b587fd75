package tokenizer

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
	"github.com/tidwall/gjson"
)

// splitter is a pre-tokenizer: it cuts text, which is not empty, into pieces.
// atStart says that nothing of the whole text came before.
type splitter func(text string, atStart bool, emit func(string))

func (p *pipeline) readSplitters(part gjson.Result) error {
	for _, step := range steps(part, "pretokenizers") {
		kind := step.Get("type").Str
		// A later step would see GPT-2's alphabet, where this package keeps the bytes themselves.
		if p.model.byteLevel {
			return unsupported("pre-tokenizer after ByteLevel", kind)
		}
		switch kind {
		case "ByteLevel":
			p.model.byteLevel = true
			if step.Get("add_prefix_space").Bool() {
				p.splitters = append(p.splitters, metaspace(" ", "always", false))
			}
			if step.Get("use_regex").Type != gjson.False {
				p.splitters = append(p.splitters, wordByWord(gpt2Word))
			}
		case "Digits":
			p.splitters = append(p.splitters, digits(step.Get("individual_digits").Bool()))
		case "Metaspace":
			mark := strings.Clone(cmp.Or(step.Get("replacement").Str, "▁"))
			p.splitters = append(p.splitters, metaspace(mark, prependScheme(step), step.Get("split").Type != gjson.False))
		case "Split":
			split, err := byPattern(step)
			if err != nil {
				return err
			}
			p.splitters = append(p.splitters, split)
		default:
			return unsupported("pre-tokenizer", kind)
		}
	}
	return nil
}

func wordByWord(firstLength func(text string) int) splitter {
	return func(text string, _ bool, emit func(string)) {
		for text != "" {
			end := firstLength(text)
			emit(text[:end])
			text = text[end:]
		}
	}
}

func digits(individual bool) splitter {
	return wordByWord(func(text string) int {
		first, size := utf8.DecodeRuneInString(text)
		isDigit := unicode.IsNumber(first)
		if isDigit && individual {
			return size
		}
		return span(text, func(r rune) bool { return unicode.IsNumber(r) == isDigit })
	})
}

// prependScheme also reads the older add_prefix_space.
func prependScheme(step gjson.Result) string {
	if step.Get("add_prefix_space").Type == gjson.False {
		return "never"
	}
	return strings.Clone(cmp.Or(step.Get("prepend_scheme").Str, "always"))
}

// metaspace writes spaces as mark, puts one first as the scheme says, and may cut before each.
func metaspace(mark, scheme string, cut bool) splitter {
	beforeMarks := wordByWord(func(text string) int {
		if next := strings.Index(text[1:], mark); cut && next >= 0 {
			return next + 1
		}
		return len(text)
	})
	return func(text string, atStart bool, emit func(string)) {
		text = strings.ReplaceAll(text, " ", mark)
		wantsMark := scheme == "always" || (scheme == "first" && atStart)
		if wantsMark && !strings.HasPrefix(text, mark) {
			text = mark + text
		}
		beforeMarks(text, atStart, emit)
	}
}

func byPattern(step gjson.Result) (splitter, error) {
	pattern := strings.Clone(cmp.Or(step.Get("pattern.Regex").Str, regexp2.Escape(step.Get("pattern.String").Str)))
	behavior, inverted := step.Get("behavior").Str, step.Get("invert").Bool()
	// An inverted Removed keeps only the matches, and MergedWithPrevious ends a piece with each.
	onlyMatches := behavior == "Removed" && inverted
	merged := behavior == "MergedWithPrevious" && !inverted
	switch {
	case behavior != "Isolated" && !onlyMatches && !merged:
		return nil, unsupported("Split behavior", behavior)
	case pattern == cl100kPattern && !merged:
		return wordByWord(cl100kWord), nil
	case pattern == qwenPattern && !merged:
		return wordByWord(qwenWord), nil
	}
	return byExpression(pattern, merged, onlyMatches)
}

func byExpression(pattern string, merged, onlyMatches bool) (splitter, error) {
	flat, ok := flattenClasses(pattern)
	expression, err := regexp2.Compile(flat, regexp2.None)
	if !ok || err != nil {
		return nil, fmt.Errorf("the Split pattern %q is not supported", pattern)
	}
	return func(text string, _ bool, emit func(string)) {
		done := 0
		// If matching gives up on a text, the rest of it stays one piece.
		matches, _ := expression.FindAllStringIndex(text, -1)
		for _, match := range matches {
			if !merged {
				if !onlyMatches {
					emit(text[done:match[0]])
				}
				done = match[0]
			}
			emit(text[done:match[1]])
			done = match[1]
		}
		if !onlyMatches {
			emit(text[done:])
		}
	}, nil
}
