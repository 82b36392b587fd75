package tokenizer

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// addedTokens are matched whole, such as <|im_start|>, before any other text is cut into words.
type addedTokens struct {
	byText map[string]addedToken
	// lengths lists those of the tokens that start with each byte, in rising order.
	lengths [256][]int
}

type addedToken struct {
	id int
	// A token may swallow the white space on either side, or match only as a word of its own.
	takesLeft, takesRight, singleWord bool
}

func (p *pipeline) readAdded(t *Tokenizer, list gjson.Result, spelling spelling) error {
	p.addedRaw.byText, p.addedNormal.byText = map[string]addedToken{}, map[string]addedToken{}
	for _, entry := range list.Array() {
		text, set := strings.Clone(entry.Get("content").Str), &p.addedRaw
		if entry.Get("normalized").Bool() {
			text, set = p.normalize(text), &p.addedNormal
		}
		meaning, _ := spelling.meaning(text)
		if err := t.define(entry.Get("id"), meaning); err != nil {
			return err
		}
		if text == "" {
			continue
		}
		set.byText[text] = addedToken{
			id: int(entry.Get("id").Int()), singleWord: entry.Get("single_word").Bool(),
			takesLeft: entry.Get("lstrip").Bool(), takesRight: entry.Get("rstrip").Bool(),
		}
		if at, found := slices.BinarySearch(set.lengths[text[0]], len(text)); !found {
			set.lengths[text[0]] = slices.Insert(set.lengths[text[0]], at, len(text))
		}
	}
	return nil
}

// split reports the added tokens of text, leftmost and then longest, and the plain text between them.
func (a *addedTokens) split(text string, added func(id int), plain func(string)) {
	done := 0
	for at := 0; at < len(text); {
		token, length := a.longest(text[at:])
		start, end := at, at+length
		at += max(1, length)
		if length == 0 || token.singleWord && touchesWord(text[:start], text[end:]) {
			continue
		}
		before := text[min(done, start):start]
		if token.takesLeft {
			before = strings.TrimRightFunc(before, unicode.IsSpace)
		}
		if before != "" {
			plain(before)
		}
		added(token.id)
		done = end
		if token.takesRight {
			done += span(text[end:], unicode.IsSpace)
		}
	}
	if done < len(text) {
		plain(text[done:])
	}
}

func (a *addedTokens) longest(text string) (token addedToken, length int) {
	for _, length := range slices.Backward(a.lengths[text[0]]) {
		if length <= len(text) {
			if token, ok := a.byText[text[:length]]; ok {
				return token, length
			}
		}
	}
	return addedToken{}, 0
}

func touchesWord(before, after string) bool {
	left, _ := utf8.DecodeLastRuneInString(before)
	right, _ := utf8.DecodeRuneInString(after)
	inWord := func(r rune) bool {
		return unicode.In(r, unicode.L, unicode.M, unicode.Nd, unicode.Nl, unicode.Pc, unicode.Join_Control)
	}
	return inWord(left) || inWord(right)
}
