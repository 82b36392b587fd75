package schema

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/internal/random"
)

const jsonGrammar = `
root   ::= "[" items? "]" | "{" pair ("," pair)* "}"  # "a comment"
items  ::= a-value ("," a-value)*
pair   ::= text ":" a-value
a-value ::= root | root | text
  | "-"? [1-9] [0-9]{0, 2}
text   ::= "\"" ([^"\\\x00-\x1f] | "\\n")* "\""`

func TestASentenceFitsItsGrammar(t *testing.T) {
	for grammar, fits := range map[string]func(string) bool{
		jsonGrammar: func(text string) bool { return json.Valid([]byte(text)) },
		`root ::= "a.b" ("+" | "\u00e9"){2} "#" "" "\n"`:     regexp.MustCompile(`^a\.b[+é]{2}#\n$`).MatchString,
		`root ::= root root root | "(" root ")" | "x"`:       regexp.MustCompile(`^[x()]+$`).MatchString,
		"root ::= n | n \"+\" root\nn ::= [0-9]\nidle ::= n": regexp.MustCompile(`^\d(\+\d)*$`).MatchString,
	} {
		for seed := range uint64(50) {
			if text, err := (Maker{Rand: random.Rand(seed, "", 0)}).Sentence(grammar); err != nil || !fits(text) {
				t.Fatalf("%s\ngave %q, %v", grammar, text, err)
			}
		}
	}
}

func TestABadGrammarNamesItsFault(t *testing.T) {
	for grammar, want := range map[string]string{
		`"a"`:               "must begin with a rule",
		`start ::= "a"`:     `"root" is not defined`,
		`root ::= other`:    `"other" is not defined`,
		`root ::= "a`:       "stray",
		`root ::= ("a"`:     "cannot be read",
		`root ::= "a" root`: errNoFit.Error(),
		`root ::= a{999} a ::= b{999} b ::= "b"{999}`: errTooCostly.Error(),
	} {
		if _, err := (Maker{Rand: random.Rand(0, "", 0)}).Sentence(grammar); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", grammar, err, want)
		}
	}
}

func FuzzSentence(f *testing.F) {
	f.Add(jsonGrammar)
	f.Add(`root ::= root root | "a"+? [^a]`)
	f.Fuzz(func(t *testing.T, grammar string) {
		if text, err := (Maker{Rand: random.Rand(0, "", 0)}).Sentence(grammar); err != nil && text != "" {
			t.Errorf("both %q and %v", text, err)
		}
	})
}
