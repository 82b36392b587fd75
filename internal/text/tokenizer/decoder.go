package tokenizer

import "unicode/utf8"

// Decoder decodes a stream one id at a time, and never splits a character.
// Its results, joined, equal Decode of all the ids.
type Decoder struct {
	tokenizer *Tokenizer
	started   bool
	pending   []byte
}

// NewDecoder starts a stream.
func (t *Tokenizer) NewDecoder() *Decoder { return &Decoder{tokenizer: t} }

// Add returns the characters that id completes, which may be none.
func (d *Decoder) Add(id int) string {
	token := d.tokenizer.Bytes(id)
	if !d.started && len(token) > 0 {
		d.started = true
		if d.tokenizer.stripSpace && token[0] == ' ' {
			token = token[1:]
		}
	}
	d.pending = append(d.pending, token...)
	whole := wholeCharacters(d.pending)
	text := repaired(d.pending[:whole])
	d.pending = d.pending[:copy(d.pending, d.pending[whole:])]
	return text
}

// Flush ends the stream. A character that was left unfinished becomes U+FFFD.
func (d *Decoder) Flush() string {
	text := repaired(d.pending)
	d.pending = d.pending[:0]
	return text
}

// wholeCharacters is the length of text without a last character that more bytes could finish.
func wholeCharacters(text []byte) int {
	for start := len(text) - 1; start >= max(0, len(text)-utf8.UTFMax+1); start-- {
		if utf8.RuneStart(text[start]) && !utf8.FullRune(text[start:]) {
			return start
		}
	}
	return len(text)
}

// repaired replaces each broken character by one U+FFFD, as Python and Rust do.
func repaired(text []byte) string {
	if utf8.Valid(text) {
		return string(text)
	}
	var out []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError {
			for size < len(text) && !utf8.FullRune(text[:size+1]) {
				size++
			}
		}
		out = utf8.AppendRune(out, r)
		text = text[size:]
	}
	return string(out)
}
