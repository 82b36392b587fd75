package openaiclient

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/tester/client/core"
)

// pattern spares a chat stream most of its parsing. Nearly all of its chunks differ only in their text,
// so once a chunk is known to say nothing else, another with the same bytes around its text needs no parser.
type pattern struct {
	before, after string
	index         int
	// parsed counts the chunks that did not fit.
	parsed int
}

// read is readCompletion, for the messages of one response.
func (p *pattern) read(x *core.Exchange, name, data string) error {
	text, fits := p.textOf(data)
	if fits && name == "" && !x.Ended() {
		x.Output(p.index, core.Answer, text)
		return nil
	}
	err := readCompletion(x, name, data)
	p.parsed++
	// Learning costs a second parse, so a stream that has no pattern is tried ever more rarely.
	isPowerOfTwo := p.parsed&(p.parsed-1) == 0
	if err == nil && name == "" && p.parsed >= 4 && isPowerOfTwo && !x.Ended() {
		p.learn(data)
	}
	return err
}

// textOf returns the text of a chunk that fits, unless that is empty or needs decoding.
func (p *pattern) textOf(data string) (text string, fits bool) {
	rest, starts := strings.CutPrefix(data, p.before)
	text, ends := strings.CutSuffix(rest, p.after)
	if p.before == "" || !starts || !ends || text == "" {
		return "", false
	}
	special := func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }
	return text, !strings.ContainsFunc(text, special)
}

// learn takes a valid chunk as the pattern, if it holds one choice's text and nothing else that is read.
func (p *pattern) learn(data string) {
	chunk := gjson.Parse(data)
	choices := chunk.Get("choices").Array()
	if len(choices) != 1 || !chunk.Get("choices").IsArray() {
		return
	}
	plain := hasOnly(chunk, "id", "object", "created", "model", "system_fingerprint", "choices") &&
		hasOnly(choices[0], "index", "delta") && hasOnly(choices[0].Get("delta"), "content")
	content := gjson.Get(data, "choices.0.delta.content")
	if !plain || content.Type != gjson.String || content.Index == 0 {
		return
	}
	p.before = data[:content.Index+1]
	p.after = data[content.Index+len(content.Raw)-1:]
	p.index = int(choices[0].Get("index").Int())
}

// hasOnly says that an object has no key twice, and that all but the given ones are null.
func hasOnly(object gjson.Result, keys ...string) bool {
	seen := map[string]bool{}
	for key, value := range object.ForEach {
		if seen[key.Str] || value.Type != gjson.Null && !slices.Contains(keys, key.Str) {
			return false
		}
		seen[key.Str] = true
	}
	return object.IsObject()
}
