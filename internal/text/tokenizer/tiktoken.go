package tokenizer

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A tiktoken.model holds no split pattern, so only a vocabulary that is known by its size can be counted with.
const (
	kimiSize    = 163584
	kimiUpper   = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]`
	kimiLower   = `[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]`
	kimiLead    = `[^\r\n\p{L}\p{N}]?`
	kimiEnding  = `(?i:'s|'t|'re|'ve|'m|'ll|'d)?`
	kimiPattern = `\p{Han}+|` + kimiLead + kimiUpper + `*` + kimiLower + `+` + kimiEnding + `|` +
		kimiLead + kimiUpper + `+` + kimiLower + `*` + kimiEnding + `|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
)

var firstRank = regexp.MustCompile(`^[A-Za-z0-9+/]+=* 0\s`)

func isTiktoken(data []byte) bool { return firstRank.Match(data) }

// parseTiktoken reads lines of a token in base64 and its id. As in the built-in vocabulary, there are no special tokens.
func parseTiktoken(data []byte) (*Tokenizer, error) {
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	if len(lines) != kimiSize {
		return nil, fmt.Errorf("is a tiktoken vocabulary of %d tokens, whose split pattern is unknown: only Kimi's, of %d, is supported; "+
			"give a tokenizer.json", len(lines), kimiSize)
	}
	model := &bpe{ids: newIndex(kimiSize), wholeWords: true, byteLevel: true, unknown: none}
	t := &Tokenizer{tokens: make([]extent, kimiSize)}
	for id, line := range lines {
		encoded, rank, _ := strings.Cut(strings.TrimSpace(line), " ")
		token, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil || len(token) == 0 || rank != strconv.Itoa(id) {
			return nil, fmt.Errorf("line %d is not a token in base64 and the id %d", id+1, id)
		}
		t.tokens[id] = model.ids.set(string(token), int32(id))
	}
	t.meanings = model.ids.texts
	model.indexBytes()
	split, err := byExpression(kimiPattern, false, false)
	t.encode = (&pipeline{model: model, splitters: []splitter{split}}).encode
	return t, err
}
