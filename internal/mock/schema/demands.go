package schema

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

// unbounded stands for a length that has no upper limit.
const unbounded = 1 << 30

// demands is a set of schemas that one value has to fit, with $ref and allOf spread out.
type demands struct {
	schemas []*node
	// choices holds what is still to be decided: for each anyOf, oneOf or if, its branches, each a list of schemas.
	choices [][][]*node
	// targets holds the schemas that references led to.
	targets []*node
}

// gather adds schemas to a copy of known. It reports false if one of them allows nothing.
func (g *generator) gather(known demands, more []*node, at place) (demands, bool) {
	known = demands{slices.Clip(known.schemas), slices.Clip(known.choices), slices.Clip(known.targets)}
	for queue := slices.Clone(more); len(queue) > 0; queue = queue[1:] {
		schema := queue[0]
		if schema.is(gjson.False) || !g.spend(1+len(known.schemas)/bytesPerStep) {
			return known, false
		}
		if schema == nil || slices.Contains(known.schemas, schema) {
			continue
		}
		known.schemas = append(known.schemas, schema)
		queue = append(queue, schema.get("allOf").members()...)
		if ref := schema.get("$ref"); ref != nil {
			target := g.resolve(ref)
			if at.lean && slices.Contains(g.open, target) {
				return known, false
			}
			queue = append(queue, target)
			known.targets = append(known.targets, target)
		}
		for _, keyword := range []string{"anyOf", "oneOf"} {
			if branches := schema.get(keyword).members(); branches != nil && g.spend(len(branches)) {
				known.choices = append(known.choices, slices.Collect(slices.Chunk(branches, 1)))
			}
		}
		if condition := schema.get("if"); condition != nil {
			known.choices = append(known.choices, [][]*node{{condition, schema.get("then")}, {schema.get("else")}})
		}
	}
	return known, true
}

// all lists a keyword's value in each schema that has it.
func (d demands) all(keyword string) []*node {
	var found []*node
	for _, schema := range d.schemas {
		if value := schema.get(keyword); value != nil {
			found = append(found, value)
		}
	}
	return found
}

// lengths is the range that a pair of keywords, such as minItems and maxItems, leaves.
func (d demands) lengths(least, most string) (low, high int) {
	high = unbounded
	for _, schema := range d.schemas {
		low, high = max(low, schema.get(least).count(0)), min(high, schema.get(most).count(unbounded))
	}
	return low, high
}

// listed returns the candidates, if a schema lists them.
func (d demands) listed() ([]*node, bool) {
	if constants := d.all("const"); constants != nil {
		return constants[:1], true
	}
	if enums := d.all("enum"); enums != nil {
		return enums[0].members(), true
	}
	return nil, false
}

// kinds lists the types that every schema allows, in the order to try them.
func (g *generator) kinds(known demands, at place) []string {
	kinds := []string{"string", "number", "integer", "boolean", "object", "array", "null"}
	allowed := slices.Clone(kinds)
	declared := known.all("type")
	for _, types := range declared {
		for _, name := range types.list() {
			if !slices.Contains(kinds, name.Str) {
				g.fail(fmt.Errorf("%.40s is not a JSON type", name.Raw))
			}
		}
		allowed = slices.DeleteFunc(allowed, func(kind string) bool {
			return !slices.ContainsFunc(types.list(), func(name *node) bool {
				return name.Str == kind || name.Str == "number" && kind == "integer"
			})
		})
	}
	if declared == nil {
		first := known.impliedKind(at)
		return append([]string{first}, slices.DeleteFunc(allowed, func(kind string) bool { return kind == first })...)
	}
	return slices.Collect(rotated(g.rand, allowed))
}

// impliedKind is the type that the author of a schema without one seems to mean.
func (d demands) impliedKind(at place) string {
	has := func(keywords ...string) bool {
		return slices.ContainsFunc(keywords, func(keyword string) bool { return d.all(keyword) != nil })
	}
	switch {
	case has("properties", "required", "additionalProperties"):
		return "object"
	case has("items", "prefixItems", "minItems", "contains"):
		return "array"
	case has("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"):
		return "number"
	case at.depth > 0 || has("pattern", "format", "minLength", "maxLength"):
		return "string"
	default:
		return "object"
	}
}
