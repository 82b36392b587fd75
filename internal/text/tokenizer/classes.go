package tokenizer

import (
	"regexp"
	"strings"
)

// Hugging Face's patterns can nest and intersect classes. Our engine would read those signs as plain characters,
// and so give a wrong count with no error.

// member is one character or escape of a class, but no bracket.
const member = `(?:\\.|[^\[\]\\])`

var (
	// patternPart is an escape, a class that may hold others, or a bracket that opens something deeper.
	patternPart  = regexp.MustCompile(`(?s)\\.|\[(?:` + member + `|\[` + member + `*\])*\]|\[`)
	intersection = regexp.MustCompile(`(?s)^\[(` + member + `+)&&(\[` + member + `+\])\]$`)
	innerPart    = regexp.MustCompile(`(?s)\\.|&&|\[` + member + `*\]`)
)

// flattenClasses rewrites [a&&[b]] and [a[b]]. It returns false for the forms that it does not know.
func flattenClasses(pattern string) (flat string, ok bool) {
	ok = true
	flat = patternPart.ReplaceAllStringFunc(pattern, func(part string) string {
		if part[0] == '\\' {
			return part
		}
		class, known := flattenClass(part)
		ok = ok && known
		return class
	})
	return flat, ok
}

func flattenClass(class string) (flat string, ok bool) {
	if class == "[" || class == "[]" || class == "[^]" {
		return class, false
	}
	if sides := intersection.FindStringSubmatch(class); sides != nil {
		left, right := sides[1], sides[2]
		isPlain := left[0] != '^' && !strings.Contains(left+right, "&&") && right[1] != ':'
		return "(?:(?=" + right + ")[" + left + "])", isPlain
	}
	ok = true
	members := innerPart.ReplaceAllStringFunc(class[1:len(class)-1], func(part string) string {
		if part[0] == '\\' {
			return part
		}
		inner := part[1 : len(part)-1]
		// A hyphen at either end would join its new neighbour in a range.
		if inner == "" || strings.ContainsAny(inner[:1], "^:-") || strings.HasSuffix(inner, "-") || strings.Contains(inner, "&&") {
			ok = false
		}
		return inner
	})
	return "[" + members + "]", ok
}
