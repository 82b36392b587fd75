// Package tokenizer turns text into token ids and back by byte-pair encoding, with the built-in
// cl100k vocabulary or a Hugging Face tokenizer.json.
package tokenizer

// Tokenizer is safe for concurrent use.
type Tokenizer struct {
	name string
	// tokens says which of the meanings each id stands for.
	tokens   []extent
	meanings packed
	encode   func(ids []int, text string) []int
	// stripSpace drops the space that a SentencePiece vocabulary puts before the first word.
	stripSpace bool
}

// Name is what the tokenizer was loaded by.
func (t *Tokenizer) Name() string { return t.name }

// Size is one more than the highest id.
func (t *Tokenizer) Size() int { return len(t.tokens) }

// Encode returns the ids of text. It adds no start or end token.
func (t *Tokenizer) Encode(text string) []int {
	const bytesPerToken = 4
	return t.encode(make([]int, 0, len(text)/bytesPerToken+1), text)
}

// Bytes returns what id stands for, which may be part of a character, or nothing for an unknown id.
// The caller must not change the result.
func (t *Tokenizer) Bytes(id int) []byte {
	if id < 0 || id >= len(t.tokens) {
		return nil
	}
	return t.meanings.at(t.tokens[id])
}

// Decode returns the text of ids. Unknown ids give nothing, and broken characters give U+FFFD.
func (t *Tokenizer) Decode(ids []int) string {
	size := 0
	for _, id := range ids {
		size += len(t.Bytes(id))
	}
	text := make([]byte, 0, size)
	for _, id := range ids {
		text = append(text, t.Bytes(id)...)
	}
	if t.stripSpace && size > 0 && text[0] == ' ' {
		text = text[1:]
	}
	return repaired(text)
}
