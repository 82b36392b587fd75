package schema

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

const (
	// usualRepeats is the most that * and + add, unless a length demands more.
	usualRepeats   = 6
	longestPattern = 16 << 10
)

// Matching returns text that matches a regular expression.
func (m Maker) Matching(expression string) (string, error) {
	g := m.newGenerator()
	for range attempts {
		if text := g.matching(expression, usualRepeats); g.matches(expression, text) {
			return g.result(text, true)
		}
	}
	return g.result("", false)
}

// Searcher looks for a client's regular expressions in text, within one budget.
type Searcher struct{ g *generator }

// Searcher returns one with the budget of a choice.
func (m Maker) Searcher() Searcher { return Searcher{m.newGenerator()} }

// Finds is false from the first error on.
func (s Searcher) Finds(expression, text string) bool { return s.g.matches(expression, text) }

// Err says why a search could not be made.
func (s Searcher) Err() error { return s.g.fatal }

// pattern is a regular expression, ready both to write and to check text.
type pattern struct {
	tree     *syntax.Regexp
	compiled *regexp.Regexp
	size     int
}

// compile returns nil, and ends the search, if the expression cannot be used.
func (g *generator) compile(expression string) *pattern {
	if !g.spend(1 + len(expression)/bytesPerStep) {
		return nil
	}
	if known := g.patterns[expression]; known != nil {
		return known
	}
	if len(expression) > longestPattern {
		g.fail(errTooCostly)
		return nil
	}
	translated := translate(expression)
	tree, err := syntax.Parse(translated, syntax.Perl)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		g.fail(fmt.Errorf("the pattern %.80q is not supported: %s", expression, bad.Code))
		return nil
	}
	p := &pattern{tree: tree, size: programSize(tree)}
	if !g.spend(2*p.size + len(expression)) {
		return nil
	}
	p.compiled, err = regexp.Compile(translated)
	if err != nil {
		g.fail(errTooCostly)
		return nil
	}
	g.patterns[expression] = p
	return p
}

// translate rewrites ECMAScript's \uXXXX for Go, and drops look-arounds, which Go lacks.
func translate(expression string) string {
	var out strings.Builder
	inClass, skipping := false, 0
	for rest := expression; rest != ""; {
		piece, length := rest[:1], 1
		switch {
		case strings.HasPrefix(rest, `\u`) && len(rest) >= 6:
			piece, length = `\x{`+rest[2:6]+`}`, 6
		case piece == `\` && len(rest) > 1:
			piece, length = rest[:2], 2
		case piece == "[" || piece == "]":
			inClass = piece == "["
		case inClass:
		case piece == "(" && (skipping > 0 || opensLookAround(rest)):
			skipping++
		case piece == ")" && skipping > 0:
			piece, skipping = "", skipping-1
		}
		if skipping == 0 {
			out.WriteString(piece)
		}
		rest = rest[length:]
	}
	return out.String()
}

func opensLookAround(text string) bool {
	rest, ok := strings.CutPrefix(text, "(?")
	rest = strings.TrimPrefix(rest, "<")
	return ok && rest != "" && (rest[0] == '=' || rest[0] == '!')
}

// programSize estimates the instructions that an expression compiles to, before that is paid for.
func programSize(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += programSize(sub)
	}
	return min(budget, size*max(1, tree.Min, tree.Max))
}

func (g *generator) matches(expression, text string) bool {
	p := g.compile(expression)
	// Few of a program's instructions are live at once, so a step pays for many.
	const perStep = 64 * bytesPerStep
	return p != nil && g.spend(p.size*len(text)/perStep) && p.compiled.MatchString(text)
}

// matchingLength widens or narrows the repeats until the length is within bounds.
func (g *generator) matchingLength(expression string, low, high int) (text string) {
	repeats := usualRepeats
	for range 8 * attempts {
		text = g.matching(expression, repeats)
		switch length := utf8.RuneCountInString(text); {
		case length < low:
			repeats += max(1, (low-length)/2)
		case length > high:
			repeats = max(0, repeats-max(1, (length-high)/4))
		default:
			return text
		}
	}
	// A pattern that is not anchored still matches with more after it.
	return text + strings.Repeat("x", max(0, low-utf8.RuneCountInString(text)))
}

func (g *generator) matching(expression string, repeats int) string {
	var out strings.Builder
	if p := g.compile(expression); p != nil {
		g.spell(&out, p.tree, repeats)
	}
	return out.String()
}

func (g *generator) spell(out *strings.Builder, tree *syntax.Regexp, repeats int) {
	if !g.spend(1) {
		return
	}
	if g.hurries(out) && isOptional(tree) {
		return
	}
	subs, times := tree.Sub, 1
	// Near the top of the range, so that a long text is within reach, and never none unless repeats is 0.
	extra := repeats - g.rand.IntN(max(1, min(repeats, usualRepeats)))
	switch tree.Op {
	case syntax.OpLiteral:
		g.spend(len(tree.Rune) / bytesPerStep)
		out.WriteString(string(tree.Rune))
	case syntax.OpCharClass:
		out.WriteRune(g.character(tree.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		out.WriteRune(g.character([]rune{'a', 'z'}))
	case syntax.OpCapture:
		if g.rules[tree.Name] != nil {
			g.spellRule(out, tree.Name, repeats)
		}
	case syntax.OpAlternate:
		branch := pick(g.rand, subs)
		if g.hurries(out) {
			branch, _ = g.shallowest(subs)
		}
		subs = []*syntax.Regexp{branch}
	case syntax.OpQuest:
		times = g.rand.IntN(2)
	case syntax.OpStar:
		times = extra
	case syntax.OpPlus:
		times = max(1, extra)
	case syntax.OpRepeat:
		times = tree.Min + max(0, extra-1)
		if tree.Max >= 0 {
			times = min(times, tree.Max)
		}
	default:
	}
	for ; times > 0 && g.fatal == nil; times-- {
		for _, sub := range subs {
			g.spell(out, sub, repeats)
		}
	}
}

// character picks from a class, given as pairs of first and last characters, the plainest that it has.
func (g *generator) character(class []rune) rune {
	const plain = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	has := func(c rune) bool {
		for i := 0; i < len(class) && class[i] <= c; i += 2 {
			if c <= class[i+1] {
				return true
			}
		}
		return false
	}
	for range len(plain) {
		if c := rune(plain[g.rand.IntN(len(plain))]); has(c) {
			return c
		}
	}
	for c := ' '; c <= '~'; c++ {
		if has(c) {
			return c
		}
	}
	if len(class) == 0 {
		return ' '
	}
	return class[0]
}
