package rerankapi

import (
	"math"
	"strings"
	"unicode"
)

// scores rates each pair from 0 to 1 by the words that its texts share, so that a retrieval test finds what it should.
func (r *request) scores() []float64 {
	scores := make([]float64, len(r.documents))
	var query map[string]bool
	for i, document := range r.documents {
		if i < len(r.queries) {
			query = wordsOf(r.queries[i])
		}
		scores[i] = similarity(query, wordsOf(document))
	}
	return scores
}

func wordsOf(text string) map[string]bool {
	words := map[string]bool{}
	isGap := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), isGap) {
		words[word] = true
	}
	return words
}

// similarity is the cosine of two sets.
func similarity(query, document map[string]bool) float64 {
	shared := 0.0
	for word := range document {
		if query[word] {
			shared++
		}
	}
	if shared == 0 {
		return 0
	}
	return shared / math.Sqrt(float64(len(query))*float64(len(document)))
}
