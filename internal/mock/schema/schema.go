// Package schema makes up JSON values that fit a JSON Schema, and text that fits a pattern or a grammar.
//
// It builds a candidate from the keywords that say what to build, and checks it against all of them,
// which settles those that only say what to avoid. Both draw on one budget, so any schema is answered or refused quickly.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tidwall/gjson"
)

const (
	maxBytes = 1 << 20
	// maxDepth bounds the nesting of a value, and the references followed without entering one.
	maxDepth = 256
	// budget is in steps: a schema or value visited, or bytesPerStep of text read or written.
	// It holds for one value, and sharedBudget for all of a request's choices together.
	budget       = 400_000
	sharedBudget = 20 * budget
	bytesPerStep = 16
	// Below leanDepth, or after leanValues values, nothing optional is added, so that recursion ends.
	leanDepth  = 5
	leanValues = 60
	attempts   = 8
)

var (
	errNoFit     = errors.New("no value that fits it was found")
	errTooCostly = errors.New("it is too complex, or asks for too large a value for this many choices")
)

// Maker makes the values of one of a request's choices.
type Maker struct {
	Rand *rand.Rand
	// Choices is how many the request has. 0 means 1.
	Choices int
}

// Value returns JSON text that fits the schema.
func (m Maker) Value(schema []byte) (string, error) { return m.newGenerator().run(schema) }

// Arguments is Value for a function's parameters, which are an object even where the schema is silent.
func (m Maker) Arguments(schema []byte) (string, error) {
	if len(schema) == 0 || string(schema) == "null" {
		return "{}", nil
	}
	g := m.newGenerator()
	g.onlyDeclared = true
	return g.run(schema)
}

// generator is the state of one search for a value.
type generator struct {
	rand *rand.Rand
	root *node
	// onlyDeclared leaves an object empty when its schema names no property.
	onlyDeclared bool
	stepsLeft    int
	values       int
	// fatal is why the search cannot go on, whatever else it might try.
	fatal    error
	patterns map[string]*pattern
	grammar
	// open holds the references that lean values are inside of. A smallest value never enters one twice.
	open []*node
}

func (m Maker) newGenerator() *generator {
	return &generator{rand: m.Rand, stepsLeft: min(budget, sharedBudget/max(1, m.Choices)), patterns: map[string]*pattern{}}
}

func (g *generator) run(schema []byte) (string, error) {
	if len(schema) > maxBytes {
		return "", fmt.Errorf("it has %d bytes, and the limit is %d", len(schema), maxBytes)
	}
	if !json.Valid(schema) {
		return "", errors.New("it is not valid JSON")
	}
	g.root = &node{Result: gjson.ParseBytes(schema), owner: g}
	if !g.root.IsObject() && !g.root.IsBool() {
		return "", errors.New("it must be an object")
	}
	return g.result(g.value([]*node{g.root}, place{}))
}

func (g *generator) result(text string, ok bool) (string, error) {
	switch {
	case g.fatal != nil:
		return "", g.fatal
	case !ok:
		return "", errNoFit
	default:
		return text, nil
	}
}

// spend takes steps from the budget, and reports whether the search may go on.
func (g *generator) spend(steps int) bool {
	g.stepsLeft = max(-1, g.stepsLeft-steps)
	if g.stepsLeft < 0 {
		g.fail(errTooCostly)
	}
	return g.fatal == nil
}

func (g *generator) fail(err error) {
	if g.fatal == nil {
		g.fatal = err
	}
}

// place is where in the whole a value goes.
type place struct {
	depth int
	lean  bool
	// retry counts the values that were turned down here, so that the next is drawn from a wider range.
	retry int
}

func (g *generator) inside(at place) place {
	return place{depth: at.depth + 1, lean: at.lean || at.depth+1 >= leanDepth || g.values > leanValues, retry: at.retry}
}

// value makes a value that fits all of the schemas.
func (g *generator) value(schemas []*node, at place) (string, bool) {
	g.values++
	if at.depth > maxDepth {
		return "", false
	}
	return g.choose(schemas, demands{}, schemas, at)
}

// choose adds more schemas to what is known, and then tries each branch of the next open choice.
func (g *generator) choose(wanted []*node, known demands, more []*node, at place) (string, bool) {
	known, ok := g.gather(known, more, at)
	if !ok {
		return "", false
	}
	if len(known.choices) == 0 {
		return g.attempt(wanted, known, at)
	}
	branches := known.choices[0]
	known.choices = known.choices[1:]
	for branch := range rotated(g.rand, branches) {
		if text, ok := g.choose(wanted, known, branch, at); ok || g.fatal != nil {
			return text, ok
		}
	}
	return "", false
}

// attempt builds candidates until one fits.
func (g *generator) attempt(wanted []*node, known demands, at place) (string, bool) {
	if at.lean {
		outer := g.open
		g.open = append(slices.Clip(outer), known.targets...)
		defer func() { g.open = outer }()
	}
	if listed, ok := known.listed(); ok {
		for candidate := range rotated(g.rand, listed) {
			if g.fitsAll(candidate, wanted, 0) {
				return candidate.Get("@ugly").Raw, true
			}
		}
		return "", false
	}
	for _, kind := range g.kinds(known, at) {
		for try := range attempts {
			// The last tries leave out what is optional, which may be what does not fit.
			text, ok := g.build(kind, known, place{at.depth, at.lean || try >= attempts-2, at.retry + try})
			if !ok || !g.spend(len(text)/bytesPerStep) {
				break
			}
			if g.fitsAll(&node{Result: gjson.Parse(text), owner: g}, wanted, 0) {
				return text, true
			}
		}
	}
	return "", false
}

func (g *generator) build(kind string, known demands, at place) (string, bool) {
	switch kind {
	case "object":
		return g.object(known, at)
	case "array":
		return g.array(known, at)
	case "string":
		text, ok := g.text(known, at)
		return quote(text), ok
	case "integer", "number":
		return g.number(known, kind == "integer", at)
	case "boolean":
		return pick(g.rand, []string{"true", "false"}), true
	default:
		return "null", true
	}
}
