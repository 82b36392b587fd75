package redact

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// longestPattern is the length beyond which a secret is sought only as it stands, since its pattern would be huge.
const longestPattern = 8 << 10

// spelling finds one text, however each of its signs has been escaped, and in either case.
type spelling struct {
	text string
	// clue is a part that no escape changes, in lower case. It spares most messages the slow pattern.
	clue    string
	pattern *regexp.Regexp // nil for a text that is too long
}

func newSpelling(text string) spelling {
	s := spelling{text: text}
	if len(text) > longestPattern {
		return s
	}
	for run := range strings.FieldsFuncSeq(text, isSign) {
		if len(run) > len(s.clue) {
			s.clue = strings.ToLower(run)
		}
	}
	var pattern strings.Builder
	for _, r := range text {
		if isSign(r) {
			pattern.WriteString("(?:" + strings.Join(escapesOf(r), "|") + ")")
		} else {
			pattern.WriteRune(r)
		}
	}
	s.pattern = regexp.MustCompile("(?i)" + pattern.String())
	return s
}

// isSign says that some encoder escapes the character.
func isSign(r rune) bool { return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// namedEscapes are the spellings that do not follow from a character's number.
var namedEscapes = map[rune]string{
	' ': `\+|%2B`, '&': "&amp;", '<': "&lt;", '>': "&gt;", '"': "&quot;", '\'': "&apos;", '\n': `\\+n`, '\r': `\\+r`, '\t': `\\+t`,
}

// escapesOf lists patterns for a character in JSON, Python, a URL and HTML. Text that is quoted again gains backslashes.
func escapesOf(r rune) []string {
	var inURL, asBytes, inJSON string
	for _, b := range []byte(string(r)) {
		inURL += fmt.Sprintf("%%(?:25)*%02x", b)
		asBytes += fmt.Sprintf(`\\+x%02x`, b)
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		inJSON += fmt.Sprintf(`\\+u%04x`, unit)
	}
	escapes := []string{inURL, asBytes, inJSON, fmt.Sprintf(`\\+x%02x|&#0*%d;|&#x0*%x;`, r, r, r)}
	if named, ok := namedEscapes[r]; ok {
		escapes = append(escapes, named)
	}
	return append(escapes, `\\*`+regexp.QuoteMeta(string(r)))
}

// mask is given the text in lower case too, which all spellings share.
func (s spelling) mask(text, lower string) string {
	switch {
	case s.pattern == nil:
		return strings.ReplaceAll(text, s.text, Mask)
	case strings.Contains(lower, s.clue):
		return s.pattern.ReplaceAllLiteralString(text, Mask)
	}
	return text
}

// encodingsOf returns a secret in hexadecimal and in base64. Within a longer text, such as "Bearer KEY",
// its base64 depends on where it starts, and shares a character at either end with its neighbours.
func encodingsOf(secret string) []string {
	encodings := []string{hex.EncodeToString([]byte(secret))}
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for offset := range 3 {
			encoded := alphabet.EncodeToString(append(make([]byte, offset), secret...))
			first, last := (8*offset+5)/6, 8*(offset+len(secret))/6
			encodings = append(encodings, encoded[first:last])
		}
	}
	return encodings
}
