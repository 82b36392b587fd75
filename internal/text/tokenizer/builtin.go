package tokenizer

import (
	"sync"

	"github.com/tiktoken-go/tokenizer/codec"
)

const (
	builtinName = "cl100k"
	cl100kSize  = 100256
)

// builtin is built once, since it never changes and a test suite starts many mocks.
var builtin = sync.OnceValue(newBuiltin)

// newBuiltin takes only the vocabulary from the library, whose own encoder is several times slower.
// Special tokens are left out, so text that spells one is ordinary text.
func newBuiltin() *Tokenizer {
	library := codec.NewCl100kBase()
	model := &bpe{ids: newIndex(cl100kSize), wholeWords: true, byteLevel: true, unknown: none}
	t := &Tokenizer{name: builtinName, tokens: make([]extent, cl100kSize)}
	for id := range t.tokens {
		// Every id below cl100kSize exists, so there is no error.
		token, _ := library.Decode([]uint{uint(id)})
		t.tokens[id] = model.ids.set(token, int32(id))
	}
	t.meanings = model.ids.texts
	model.indexBytes()
	t.encode = func(ids []int, text string) []int {
		var scratch merger
		for text != "" {
			end := cl100kWord(text)
			ids = model.appendWord(ids, text[:end], &scratch)
			text = text[end:]
		}
		return ids
	}
	return t
}
