package tokenizer

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// spelling says which bytes a token of the file stands for.
type spelling struct {
	// alphabet is GPT-2's printable character for each byte, in a byte-level vocabulary.
	alphabet map[rune]byte
	// Otherwise a mark stands for the space, and <0x0A> may stand for a byte.
	mark, marked string
	byteFallback bool
	stripSpace   bool
}

func readSpelling(decoder gjson.Result, byteLevel bool) (spelling, error) {
	var s spelling
	if byteLevel {
		s.alphabet = byteAlphabet()
	}
	for _, step := range steps(decoder, "decoders") {
		switch kind := step.Get("type").Str; {
		case kind == "Fuse", kind == "ByteLevel" && byteLevel:
		case kind == "ByteFallback":
			s.byteFallback = true
		case kind == "Metaspace":
			s.mark, s.marked = step.Get("replacement").Str, " "
			s.stripSpace = prependScheme(step) != "never"
		case kind == "Replace" && step.Get("pattern.String").Str != "":
			s.mark, s.marked = step.Get("pattern.String").Str, step.Get("content").Str
		case kind == "Strip" && step.Get("content").Str == " " && step.Get("start").Int() <= 1 && step.Get("stop").Int() == 0:
			s.stripSpace = step.Get("start").Int() == 1
		default:
			return s, unsupported("decoder", kind)
		}
	}
	return s, nil
}

// byteAlphabet keeps the visible characters of Latin-1, and numbers the other bytes from U+0100.
func byteAlphabet() map[rune]byte {
	alphabet, next := map[rune]byte{}, rune(0x100)
	for value := range rune(0x100) {
		if value > ' ' && value < 0x7F || value > 0xA0 && value != 0xAD {
			alphabet[value] = byte(value)
		} else {
			alphabet[next] = byte(value)
			next++
		}
	}
	return alphabet
}

// meaning decodes a token. isBytes says that it was written in the byte-level alphabet.
func (s spelling) meaning(token string) (meaning string, isBytes bool) {
	if s.alphabet != nil {
		raw := make([]byte, 0, len(token))
		for _, r := range token {
			value, ok := s.alphabet[r]
			if !ok {
				return token, false
			}
			raw = append(raw, value)
		}
		return string(raw), true
	}
	if s.byteFallback && len(token) == len("<0x00>") && strings.HasPrefix(token, "<0x") && token[5] == '>' {
		if value, err := strconv.ParseUint(token[3:5], 16, 8); err == nil {
			return string([]byte{byte(value)}), false
		}
	}
	if s.mark == "" {
		return token, false
	}
	return strings.ReplaceAll(token, s.mark, s.marked), false
}
