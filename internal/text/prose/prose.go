// Package prose writes varied, readable English of an exact token count.
package prose

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
)

// Writer makes token ids that their own text encodes back to. It is safe for concurrent use.
type Writer struct {
	// sentences are indexed by their number of words, punctuation included.
	sentences [][]sentence
	title     sentence
	// filler takes the place of a word that has more tokens than are left.
	filler sentence
}

// A sentence has a slot for each word. opening stands in for the first at the start of a text,
// where no space comes before it.
type sentence struct {
	opening slot
	slots   []slot
}

// A slot holds the words that fit one place, each as its tokens.
type slot [][]int

// titleWords of some 400 give a title over 50 bits of chance.
const titleWords = 6

// New prepares the words of the grammar in one tokenizer's vocabulary.
func New(tok *tokenizer.Tokenizer) (*Writer, error) {
	words := newLexicon(tok)
	w := &Writer{title: words.sentence("Topic" + strings.Repeat(" topic", titleWords-1) + " ."), filler: words.sentence("filler")}
	for line := range strings.Lines(strings.TrimSpace(grammar)) {
		s := words.sentence(line)
		for len(w.sentences) <= len(s.slots) {
			w.sentences = append(w.sentences, nil)
		}
		w.sentences[len(s.slots)] = append(w.sentences[len(s.slots)], s)
	}
	if words.missing != "" {
		return nil, settings.Invalid("tokenizer", "%s cannot spell plain English, such as %q", tok.Name(), words.missing)
	}
	const trial = 5000
	if ids := w.Append(nil, random.Rand(0, "trial", 0), trial); !slices.Equal(tok.Encode(tok.Decode(ids)), ids) {
		return nil, settings.Invalid("tokenizer", "%s has tokens that span words, so no text of an exact length can be written with it", tok.Name())
	}
	return w, nil
}

// Append adds exactly n tokens of sentences to ids, which is empty or ends a word.
func (w *Writer) Append(ids []int, r *rand.Rand, n int) []int {
	end := len(ids) + n
	ids = slices.Grow(ids, n)
	for len(ids) < end {
		ids = w.write(ids, w.choose(r, end-len(ids)), r, end)
	}
	return ids
}

// AppendDistinct is Append with a title of unrelated words first, so that two texts part ways
// within a few tokens and never share a block of a prefix cache.
func (w *Writer) AppendDistinct(ids []int, r *rand.Rand, n int) []int {
	end := len(ids) + n
	ids = w.write(slices.Grow(ids, n), &w.title, r, end)
	return w.Append(ids, r, end-len(ids))
}

// choose picks a sentence that fills room, or leaves enough of it for another.
func (w *Writer) choose(r *rand.Rand, room int) *sentence {
	longest := len(w.sentences) - 1
	length := max(room, shortestSentence)
	if room > longest {
		length = shortestSentence + r.IntN(min(longest, room-shortestSentence)-shortestSentence+1)
	}
	return &w.sentences[length][r.IntN(len(w.sentences[length]))]
}

func (w *Writer) write(ids []int, s *sentence, r *rand.Rand, end int) []int {
	for i := 0; i < len(s.slots) && len(ids) < end; i++ {
		word := s.word(i, len(ids) == 0, r)
		if len(word) == 1 {
			ids = append(ids, word[0])
			continue
		}
		if len(word) > end-len(ids) {
			word = w.filler.word(0, len(ids) == 0, r)
		}
		ids = append(ids, word[:min(len(word), end-len(ids))]...)
	}
	return ids
}

func (s *sentence) word(i int, opening bool, r *rand.Rand) []int {
	words := s.slots[i]
	if opening {
		words = s.opening
	}
	return words[r.IntN(len(words))]
}
