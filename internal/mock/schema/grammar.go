package schema

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

const (
	longestGrammar = 64 << 10
	rootRule       = "root"
	// endless is the height of what no finite text fits.
	endless = maxDepth
)

// grammarToken is a comment, a string, a class, a count, a rule's name with or without its ::=, or any one character.
var grammarToken = regexp.MustCompile(`#.*|"(?:[^"\\]|\\.)*"|\[(?:[^\]\\]|\\.)*\]|\{[\d,\s]+\}|([\w-]+)(\s*::=)?|\S`)

// escapeOrCharacter is one character of a grammar's string.
var escapeOrCharacter = regexp.MustCompile(`\\.|[^\\]`)

// grammar holds each rule as a regular expression, in which an empty named group stands for another rule.
type grammar struct {
	rules map[string]*syntax.Regexp
	// heights holds how deep each rule's shallowest text nests.
	heights map[string]int
	// nesting counts the rules that the text being written is inside of.
	nesting int
}

// Sentence returns text that fits a grammar in the EBNF of XGrammar and llama.cpp, from its rule "root".
func (m Maker) Sentence(ebnf string) (string, error) {
	if len(ebnf) > longestGrammar {
		return "", fmt.Errorf("it has %d bytes, and the limit is %d", len(ebnf), longestGrammar)
	}
	g := m.newGenerator()
	g.spend(len(ebnf))
	if err := g.readGrammar(ebnf); err != nil {
		return "", err
	}
	g.measureRules()
	if g.heights[rootRule] >= endless {
		return g.result("", false)
	}
	var out strings.Builder
	g.spellRule(&out, rootRule, usualRepeats)
	return g.result(out.String(), true)
}

func (g *generator) readGrammar(ebnf string) error {
	bodies, used := map[string][]string{}, []string{rootRule}
	var rule string
	for _, match := range grammarToken.FindAllStringSubmatch(ebnf, -1) {
		token, name := match[0], groupName(match[1])
		switch {
		case token[0] == '#':
			continue
		case match[2] != "":
			rule, bodies[name] = name, nil
			continue
		case rule == "":
			return errors.New("it must begin with a rule, such as root ::= \"yes\" | \"no\"")
		case name != "":
			token = "(?P<" + name + ">)"
			used = append(used, name)
		case token[0] == '"' && len(token) > 1:
			token = "(?:" + escapeOrCharacter.ReplaceAllStringFunc(token[1:len(token)-1], quoteUnlessEscaped) + ")"
		case token[0] == '{' && len(token) > 1:
			token = strings.Join(strings.Fields(token), "")
		case token == "(":
			token = "(?:"
		case len(token) == 1 && !strings.ContainsAny(token, "|)*+?."), token[0] >= 0x80:
			return fmt.Errorf("the rule %.40q has a stray %q", rule, token)
		}
		bodies[rule] = append(bodies[rule], token)
	}
	for _, name := range used {
		if _, defined := bodies[name]; !defined {
			return fmt.Errorf("the rule %.40q is not defined", name)
		}
	}
	g.grammar = grammar{rules: map[string]*syntax.Regexp{}, heights: map[string]int{}}
	for name, body := range bodies {
		tree, err := syntax.Parse(translate(strings.Join(body, "")), syntax.Perl)
		if bad, ok := errors.AsType[*syntax.Error](err); ok {
			return fmt.Errorf("the rule %.40q cannot be read: %s", name, bad.Code)
		}
		g.rules[name], g.heights[name] = tree, endless
	}
	return nil
}

// groupName spells a rule's name as a group's, which can have no dash.
func groupName(rule string) string { return strings.ReplaceAll(rule, "-", "__") }

func quoteUnlessEscaped(character string) string {
	if character[0] == '\\' {
		return character
	}
	return regexp.QuoteMeta(character)
}

func (g *generator) measureRules() {
	names := slices.Sorted(maps.Keys(g.rules))
	for lowered := true; lowered && g.fatal == nil; {
		lowered = false
		for _, name := range names {
			if height := g.height(g.rules[name]); height < g.heights[name] {
				g.heights[name], lowered = height, true
			}
		}
	}
}

func (g *generator) height(tree *syntax.Regexp) (height int) {
	switch {
	case !g.spend(1):
		return endless
	case tree.Op == syntax.OpCapture:
		return min(endless, 1+g.heights[tree.Name])
	case isOptional(tree):
		return 0
	case tree.Op == syntax.OpAlternate:
		_, height = g.shallowest(tree.Sub)
		return height
	}
	for _, sub := range tree.Sub {
		height = max(height, g.height(sub))
	}
	return height
}

func (g *generator) shallowest(branches []*syntax.Regexp) (best *syntax.Regexp, height int) {
	for _, branch := range branches {
		if own := g.height(branch); best == nil || own < height {
			best, height = branch, own
		}
	}
	return best, height
}

func (g *generator) spellRule(out *strings.Builder, name string, repeats int) {
	g.nesting++
	if g.nesting > maxDepth {
		g.fail(errNoFit)
	}
	g.spell(out, g.rules[name], repeats)
	g.nesting--
}

// hurries says that a grammar's text is to take the shortest way out, so that recursion ends.
func (g *generator) hurries(out *strings.Builder) bool {
	const leanNesting, leanBytes = 12, 200
	return g.rules != nil && (g.nesting > leanNesting || out.Len() > leanBytes)
}

func isOptional(tree *syntax.Regexp) bool {
	if tree.Op == syntax.OpRepeat {
		return tree.Min == 0
	}
	return tree.Op == syntax.OpStar || tree.Op == syntax.OpQuest
}
