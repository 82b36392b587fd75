package redact

import (
	"unicode"
	"unicode/utf8"
)

// Stream masks a model's text that arrives in pieces, where a secret may lie across several.
// It holds back the last words for that, unless there are no secrets.
type Stream struct {
	secrets *Secrets
	// mostWords is how many words the longest secret has.
	mostWords int
	held      string
}

// Stream returns a masker for one text.
func (s *Secrets) Stream() *Stream {
	stream := &Stream{secrets: s}
	for _, secret := range s.distinct {
		words := 1
		for _, r := range secret.text {
			if endsWord(r) {
				words++
			}
		}
		stream.mostWords = max(stream.mostWords, words)
	}
	return stream
}

// endsWord counts each character beyond ASCII as a word, since some scripts have no spaces.
func endsWord(r rune) bool { return unicode.IsSpace(r) || r >= utf8.RuneSelf }

// Next takes a piece, and returns the text that has become safe to show.
func (s *Stream) Next(piece string) string {
	if s.mostWords == 0 {
		return piece
	}
	text := s.secrets.Prose(s.held + piece)
	words := 0
	for end := len(text); end > 0; {
		r, size := utf8.DecodeLastRuneInString(text[:end])
		if endsWord(r) {
			words++
		}
		if words == s.mostWords {
			s.held = text[end:]
			return text[:end]
		}
		end -= size
	}
	s.held = text
	return ""
}

// Rest returns what was held back, once the text has ended.
func (s *Stream) Rest() string {
	rest := s.held
	s.held = ""
	return rest
}
