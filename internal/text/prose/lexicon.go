package prose

import (
	"slices"
	"strings"

	"github.com/inferpace/inferpace/internal/text/tokenizer"
)

// lexicon spells the words of the grammar in one vocabulary.
type lexicon struct {
	tok     *tokenizer.Tokenizer
	classes map[string]string
	slots   map[[2]string]slot
	// missing is a word of the grammar that has no spelling.
	missing string
}

func newLexicon(tok *tokenizer.Tokenizer) *lexicon {
	classes := wordClasses()
	for _, class := range []string{"adjective", "person", "people", "thing", "things", "place"} {
		classes["topic"] += " " + classes[class]
	}
	return &lexicon{tok: tok, classes: classes, slots: map[[2]string]slot{}}
}

func (l *lexicon) sentence(line string) sentence {
	names := strings.Fields(line)
	s := sentence{opening: l.slot("", names[0])}
	for _, name := range names {
		if name == "." || name == "," {
			s.slots = append(s.slots, l.slot("it", name))
		} else {
			s.slots = append(s.slots, l.slot("it ", name))
		}
	}
	return s
}

// slot spells the words that name stands for, as they are encoded after context.
func (l *lexicon) slot(context, name string) slot {
	if known, ok := l.slots[[2]string{context, name}]; ok {
		return known
	}
	var words slot
	for _, word := range l.words(name) {
		if ids := l.spell(context, word); len(ids) > 0 {
			words = append(words, ids)
		}
	}
	if len(words) == 0 {
		l.missing = name
	}
	// Words of one token are best, unless the vocabulary is too small to have a fair share of them.
	single := slices.DeleteFunc(slices.Clone(words), func(word []int) bool { return len(word) > 1 })
	if len(single) > len(words)/8 {
		words = single
	}
	l.slots[[2]string{context, name}] = words
	return words
}

func (l *lexicon) words(name string) []string {
	class, ok := l.classes[strings.ToLower(name)]
	if !ok {
		return []string{name}
	}
	words := strings.Fields(class)
	if name != strings.ToLower(name) {
		for i, word := range words {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return words
}

// spell returns the tokens that word adds to context, or nil if the two run together or do not decode.
func (l *lexicon) spell(context, word string) []int {
	before, ids := l.tok.Encode(strings.TrimSuffix(context, " ")), l.tok.Encode(context+word)
	staysApart := len(ids) > len(before) && slices.Equal(ids[:len(before)], before)
	if !staysApart || !slices.Equal(l.tok.Encode(l.tok.Decode(ids)), ids) {
		return nil
	}
	return ids[len(before):]
}
